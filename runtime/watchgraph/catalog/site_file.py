"""Reading a site file, and the settings that it gives a camera's graph."""

import os
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any
from zoneinfo import available_timezones

from watchgraph.catalog.patterns import NO_CLOCK, compile_pattern
from watchgraph.core.errors import UsageError, suggest
from watchgraph.core.shapes import parse_line, parse_zones
from watchgraph.core.site import Corners, Site, SiteCamera
from watchgraph.core.yamlfile import read_yaml
from watchgraph.graph.document import Document, Given, GraphLike, shipped_graphs

SiteLike = Site | str | os.PathLike[str] | Mapping[str, Any] | None

_SECTIONS = ("timezone", "set", "cameras", "rules", "notify")
_CAMERA_KEYS = ("files", "stream", "time_pattern", "aspect", "set", "zones", "lines")


def load_site(site: SiteLike) -> Site:
    """Check a site file, or the mapping that one would hold."""
    if site is None or isinstance(site, Site):
        return site or Site()
    if isinstance(site, Mapping):
        return _site(Given(site, "the site"))
    path = Path(site).expanduser()
    return site_of(read_yaml(path), path)


def site_of(content: Any, path: Path) -> Site:
    """Check the parsed YAML that the file at `path` holds, or is about to."""
    return replace(_site(Given(content, f"{path}:1", path.resolve().parent)), path=path.resolve())


def overrides_for(
    site: Site, camera: str | None, graph: GraphLike, typed: Mapping[str, Any] | None = None
) -> dict[str, Any]:
    """The `set` of `load_graph` for a camera: the site's, then the camera's own, then what was `typed`.

    One site file serves every graph, so what only other shipped graphs take is left out.
    """
    own = site.camera(camera or "")
    folder = site.path.parent if site.path else Path()
    overrides: dict[str, Any] = {}
    for keys, settings in ((("set",), site.set), (("cameras", camera or "", "set"), own.set)):
        for name, value in settings.items():
            if not _is_for_other_graphs(name, graph):
                overrides[name] = Given(value, site.where(*keys, name), folder, overrides=True)
    for name, value in (typed or {}).items():
        overrides.pop(name.lower(), None)
        overrides[name] = value
    return overrides


def _is_for_other_graphs(name: str, graph: GraphLike) -> bool:
    def takes(other: GraphLike) -> bool:
        document = Document.find(other)
        node, dot, _ = name.partition(".")
        return node in map(str.lower, document.nodes if dot else document.params)

    return not takes(graph) and any(takes(other) for other in shipped_graphs() if "/" not in other)


def _site(origin: Given) -> Site:
    sections = _known(origin, "a site file", _SECTIONS)
    cameras = _named(sections["cameras"], "camera")
    rules = _named(sections["rules"], "rule")
    return Site(
        _timezone(sections["timezone"]),
        _settings(sections["set"], {}),
        {name: _camera(name, given) for name, given in cameras.items()},
        {
            name: {
                key: word.value for key, word in rule.entries(f"the rule '{name}'", fold_case=True).items()
            }
            for name, rule in rules.items()
        },
        _texts(sections["notify"], "`notify`"),
        places={(): origin.where} | dict(_places(origin, ())),
    )


def _places(given: Given, keys: tuple[str, ...]) -> Iterator[tuple[tuple[str, ...], str]]:
    for name, entry in given.entries("").items() if isinstance(given.value, Mapping) else ():
        for spelling in {name, name.lower()}:
            yield (*keys, spelling), entry.where
            if len(keys) < 3:
                yield from _places(entry, (*keys, spelling))


def _known(given: Given, what: str, keys: Sequence[str]) -> dict[str, Given]:
    """An entry for each of `keys`, empty where none was given."""
    entries = dict.fromkeys(keys, replace(given, value=None))
    for name, entry in given.entries(what, fold_case=True).items():
        # What follows the colon may be a password.
        word, colon, _ = name.partition(":")
        if colon:
            raise entry.error(f"put a space after '{word}:'.")
        if (key := re.sub("[- ]", "_", name)) not in keys:
            raise entry.error(f"{what} has no key '{name}'. {suggest(name, keys, 'keys')}")
        entries[key] = entry
    return entries


def _named(given: Given, what: str) -> dict[str, Given]:
    entries, seen = given.entries(f"`{what}s`"), set()
    for name, entry in entries.items():
        if not name.strip() or not name.isprintable() or re.search(r":\S", name):
            raise entry.error(f"write each {what} as `name: ...`, with a space after the colon.")
        if name.casefold() in seen:
            raise entry.error(f"there is already a {what} called '{name}'. Rename one of them.")
        seen.add(name.casefold())
    return entries


def _camera(name: str, given: Given) -> SiteCamera:
    keys = _known(given, f"the camera '{name}'", _CAMERA_KEYS)
    zones, lines = _shapes(keys["zones"], "zone", _zone), _shapes(keys["lines"], "line", _line)
    if not isinstance(keys["stream"].value, str | None):
        raise keys["stream"].error("`stream` must be one address. Put it in quotes.")
    return SiteCamera(
        [pattern.replace("\\", "/") for pattern in _texts(keys["files"], "`files`")],
        (keys["stream"].value or "").strip(),
        _time_pattern(keys["time_pattern"]),
        _aspect(keys["aspect"]),
        _settings(keys["set"], zones),
        zones,
        lines,
    )


def _texts(given: Given, what: str) -> tuple[str, ...]:
    listed = given.value if isinstance(given.value, list | tuple) else [given.value]
    if not all(isinstance(item, str | int | None) for item in listed):
        raise given.error(f"{what} must be a text or a list of texts. Put each in quotes.")
    return tuple(text for item in listed if item is not None and (text := str(item).strip()))


def _timezone(given: Given) -> str | None:
    if given.value is None:
        return None
    typed = str(given.value).strip().replace(" ", "_")
    names = {name.lower(): name for name in available_timezones()}
    if typed.lower() in names:
        return names[typed.lower()]
    by_city = [name for lower, name in sorted(names.items()) if lower.endswith(f"/{typed.lower()}")]
    remedy = f"Did you mean '{by_city[0]}'?" if by_city else suggest(typed, names.values(), "zones")
    if not remedy.startswith("Did"):
        remedy = "Name a region and a city, such as Europe/London, or UTC."
    raise given.error(f"there is no time zone '{given.value}'. {remedy}")


def _time_pattern(given: Given) -> str | None:
    if given.value is None:
        return None
    pattern = str(given.value)
    if pattern.lower() == NO_CLOCK:
        return NO_CLOCK
    try:
        compile_pattern(pattern)
    except UsageError as error:
        raise given.error(str(error)) from None
    return pattern


def _aspect(given: Given) -> float | None:
    if given.value is None:
        return None
    found = re.fullmatch(r"(\d+(?:\.\d+)?)(?: *[:/x] *(\d+(?:\.\d+)?))?", str(given.value).strip().lower())
    width, height = (float(found[1]), float(found[2] or 1)) if found else (0, 1)
    if not height or not 0.1 <= width / height <= 10:
        raise given.error(
            f"the aspect '{given.value}' is no shape of a picture. Give its true width and height, as in 4:3."
        )
    return width / height


def _settings(given: Given, zones: Mapping[str, Corners]) -> dict[str, Any]:
    def resolved(name: str, entry: Given) -> Any:
        if name in ("watch", "ignore") and entry.items() and set(entry.items()) <= set(zones):
            return [zones[zone] for zone in entry.items()]
        # A detector may be a path or a model's name, so its node cannot tell where a path starts.
        if name == "detector" and isinstance(entry.value, str) and os.path.exists(entry.base / entry.value):
            return os.path.abspath(entry.base / entry.value)
        return entry.value

    return {name: resolved(name, entry) for name, entry in given.entries("`set`", fold_case=True).items()}


def _zone(given: Given) -> Corners:
    zones = parse_zones(given.value)
    if len(zones) != 1 or zones[0][0]:
        raise UsageError("give each name one zone, as in [[0.1, 0.5], [0.6, 0.5], [0.4, 1]].")
    return zones[0][1].tolist()


def _line(given: Given) -> Corners:
    return parse_line(given.value).tolist()


def _shapes(given: Given, kind: str, parse: Callable[[Given], Corners]) -> dict[str, Corners]:
    shapes = {}
    for name, shape in _named(given, kind).items():
        points = shape.value if isinstance(shape.value, list) else []
        try:
            # With decimal commas, [0,1, 0,5] would read as two more points.
            if any(isinstance(point, list) and len(point) != 2 for point in points):
                raise UsageError("each point is two numbers, as in [0.1, 0.5].")
            shapes[name] = parse(shape)
        except UsageError as error:
            raise shape.error(f"'{name}': {error}") from None
    return shapes
