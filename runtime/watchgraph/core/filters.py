"""The filters of `find` and `count`, which are also the keys of a rule."""

import re
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from datetime import datetime
from difflib import get_close_matches
from typing import Any, NamedTuple
from unicodedata import normalize

from watchgraph.core.errors import UsageError, suggest
from watchgraph.core.labels import COCO_NAMES, COLORS, LABELS, label_of
from watchgraph.core.moments import parse_moment, seconds_between
from watchgraph.core.shapes import Points, parse_line, parse_zones
from watchgraph.core.site import Site

WORDS = ("camera", "label", "color", "in", "for", "cross", "direction", "hours", "from", "to")
DIRECTIONS = ("forward", "backward")
DAY = 86400

_TIME_OF_DAY = r"(\d\d?)(?:[:.h]?(\d\d)(?::(\d\d))?)? ?(?:([ap])\.?m\.?)?"
_NUMBER = r"\d+(?:\.\d*)?|\.\d+"
_UNITS = ("h|hours?", "m|mins?|minutes?", "s|secs?|seconds?|$")
_LENGTH = "".join(rf"(?:({_NUMBER}) ?(?:{unit}) ?)?" for unit in _UNITS)


def folded(name: str) -> str:
    """The form in which typed names are compared: any letter case and Unicode spelling will do."""
    return normalize("NFKC", name).casefold().strip()


class NamedShape(NamedTuple):
    """A zone or a line, on each camera that has it."""

    name: str
    """Empty if it was given as numbers."""
    shapes: list[tuple[str, Points]]
    """With its camera, which is empty for all."""

    def on(self, camera: str) -> list[Points]:
        return [points for name, points in self.shapes if not name or folded(name) == folded(camera)]


@dataclass(frozen=True)
class Filter:
    """Which objects are wanted. All that is given must hold, and of several names any one."""

    cameras: tuple[str, ...] = ()
    labels: tuple[str, ...] = ()
    colors: tuple[str, ...] = ()
    zone: NamedShape | None = None
    seconds: float = 0.0
    line: NamedShape | None = None
    direction: str = ""
    hours: tuple[int, int] | None = None
    """The second of the day at which they begin, and how many seconds they last."""
    start: datetime | float | None = None
    end: datetime | float | None = None
    """Clock times, or seconds into a video."""

    @classmethod
    def of(cls, words: Mapping[str, Any], site: Site | None = None) -> "Filter":
        """From `WORDS` and their values as typed. In Python `in`, `for` and `from` end in `_`."""
        given = {_word(word): value for word, value in words.items() if value is not None}
        _refuse_empty([word for word, value in given.items() if not str(value).strip("[]() ")])
        if "direction" in given and "cross" not in given:
            raise UsageError("'direction' is that in which a line is crossed, so it needs 'cross'.")
        start, end = (parse_moment(f"'{w}'", str(given[w])) if w in given else None for w in ("from", "to"))
        colors = [name.replace("grey", "gray") for name in _names(given.get("color"))]
        return cls(
            tuple(map(str, _listed(given.get("camera")))),
            _names(given.get("label")),
            tuple(_one_of(name, COLORS, "color") for name in colors),
            _place(given["in"], "zone", site) if "in" in given else None,
            _seconds(given.get("for", 0)),
            _place(given["cross"], "line", site) if "cross" in given else None,
            _one_of(folded(str(given["direction"])), DIRECTIONS, "direction") if "direction" in given else "",
            _hours(str(given["hours"])) if "hours" in given else None,
            start,
            end,
        )

    @property
    def has_places(self) -> bool:
        return bool(self.zone or self.line)

    @property
    def needs_clock(self) -> bool:
        return bool(self.hours) or isinstance(self.start, datetime) or isinstance(self.end, datetime)

    @property
    def needs_detector(self) -> bool:
        return bool(self.labels) and "unknown" not in self.labels

    def covers(self, camera: str) -> bool:
        """A camera that lacks the zone or the line is not asked."""
        named = not self.cameras or folded(camera) in map(folded, self.cameras)
        return named and all(place.on(camera) for place in (self.zone, self.line) if place)

    def suits(self, among: Callable[[str, Collection[str]], Any]) -> Any:
        """Whether labels and colours fit. `among` says if an attribute, by name, is one of some values."""
        labelled = not self.labels or among("label", self.labels) | among("class_name", self.labels)
        return labelled & (not self.colors or among("color", self.colors) | among("lower_color", self.colors))

    def check_cameras(self, cameras: Collection[str]) -> None:
        drawn = [
            name for place in (self.zone, self.line) if place and not place.name for name, _ in place.shapes
        ]
        for name in (*self.cameras, *filter(None, drawn)):
            if folded(name) not in map(folded, cameras):
                raise UsageError(
                    f"there is no camera '{name}'. {suggest(name, filter(None, cameras), 'cameras')}"
                )
        if cameras and not any(map(self.covers, cameras)):
            places = " and ".join(
                f"'{place.name}'" for place in (self.zone, self.line) if place and place.name
            )
            raise UsageError(f"none of these cameras has {places or 'that zone'}.")

    def strange_labels(self, class_names: Collection[str]) -> set[str]:
        return set(self.labels).difference(LABELS, COCO_NAMES, map(folded, class_names))

    def check_labels(self, class_names: Collection[str] | None = None) -> None:
        """Without the detector's `class_names`, only what looks like a slip can be refused."""
        known = [*LABELS, *COCO_NAMES, *(class_names or ())]
        for name in self.strange_labels(class_names or ()):
            meant = [label_of(name)] if label_of(name) in ("person", "bicycle") else []
            meant = meant or get_close_matches(name, known, n=1, cutoff=0.75)
            if meant or class_names is not None:
                remedy = f"Did you mean '{meant[0]}'?" if meant else suggest(name, LABELS, "labels")
                raise UsageError(f"there is no label or class '{name}'. {remedy}")


def parse_rule(words: Any, site: Site | None = None) -> Filter:
    if not isinstance(words, Mapping):
        raise UsageError("a rule is a mapping, as in {label: person, in: step, for: 60}.")
    _refuse_empty([word for word, value in words.items() if value is None])
    rule = Filter.of(words, site)
    rule.check_labels()
    if isinstance(rule.start, float) or isinstance(rule.end, float):
        raise UsageError("'from' and 'to' of a rule need a date. For the same times each day, use 'hours'.")
    if rule.start and rule.end and seconds_between(rule.start, rule.end) <= 0:
        raise UsageError("'to' must be later than 'from'.")
    return rule


def check_rules(site: Site, cameras: Collection[str] = ()) -> list[str]:
    """Refuse a rule that no camera could raise. Returns a line for each that these `cameras` cannot."""
    idle = []
    for name, words in site.rules.items():
        try:
            rule = parse_rule(words, site)
            rule.check_cameras({*site.cameras, *cameras})
        except UsageError as error:
            raise site.error(f"the rule '{name}': {error}", "rules", name) from None
        if cameras and not any(map(rule.covers, cameras)):
            idle.append(f"The rule '{name}' was not applied: none of its cameras has footage here.")
    return idle


def rules_for(site: Site, camera: str) -> dict[str, dict[str, Any]]:
    """A camera's rules, worded so that they need no site file."""
    rules = {}
    for name, words in site.rules.items():
        rule = parse_rule(words, site)
        if rule.covers(camera):
            rules[name] = {_word(word): value for word, value in words.items() if _word(word) != "camera"}
            for word, place in (("in", rule.zone), ("cross", rule.line)):
                if place and place.name:
                    rules[name][word] = f"{place.name}={place.on(camera)[0].tolist()}"
    return rules


def _refuse_empty(words: list[str]) -> None:
    if words:
        raise UsageError(f"'{words[0]}' is empty. Give it a value, or leave it out.")


def _word(word: Any) -> str:
    plain = folded(str(word)).rstrip("_").replace("colour", "color")
    if plain not in WORDS:
        raise UsageError(f"'{word}' is no filter. {suggest(plain, WORDS, 'filters')}")
    return plain


def _listed(value: Any) -> list[Any]:
    return [] if value is None else list(value) if isinstance(value, list | tuple | set) else [value]


def _names(value: Any) -> tuple[str, ...]:
    return tuple(folded(name) for item in _listed(value) for name in str(item).split(",") if name.strip())


def _one_of(name: str, choices: Collection[str], what: str) -> str:
    if name not in choices:
        raise UsageError(f"there is no {what} '{name}'. {suggest(name, choices, f'{what}s')}")
    return name


def _place(value: Any, kind: str, site: Site | None) -> NamedShape:
    """A name from the site file, numbers, or `NAME=NUMBERS`."""
    name = ""
    if isinstance(value, str | int):
        cameras = site.cameras.items() if site else {}.items()
        drawn = [(camera, *shape) for camera, own in cameras for shape in getattr(own, f"{kind}s").items()]
        if named := [entry for entry in drawn if folded(entry[1]) == folded(str(value))]:
            shapes = [(camera, _shapes(list(points), kind)[0][1]) for camera, _, points in named]
            return NamedShape(named[0][1], shapes)
        if not re.search(r"\d\W*[, ]\W*\d", str(value)):
            remedy = suggest(str(value), [name for _, name, _ in drawn], f"{kind}s in the site file")
            raise UsageError(f"there is no {kind} '{value}'. {remedy} Numbers will do too.")
        name, _, value = str(value).rpartition("=")
    value = value.tolist() if hasattr(value, "tolist") else list(value) if isinstance(value, tuple) else value
    return NamedShape(name, _shapes(value, kind))


def _shapes(value: Any, kind: str) -> list[tuple[str, Points]]:
    return parse_zones(value) if kind == "zone" else [("", parse_line(value))]


def _seconds(value: Any) -> float:
    found = re.fullmatch(_LENGTH, folded(str(value)))
    if not found:
        raise UsageError(f"'for' is a length of time, as in 60, 90s or 5min, and '{value}' is none.")
    return sum(float(part or 0) * unit for part, unit in zip(found.groups(), (3600, 60, 1), strict=True))


def _hours(text: str) -> tuple[int, int]:
    fault = UsageError(f"'hours' are two different times of day, as in 22:00-06:00, and '{text}' is not.")
    found = re.fullmatch(rf"{_TIME_OF_DAY} *(?:[-\u2010-\u2015\u2212]|to) *{_TIME_OF_DAY}", folded(text))
    if not found or bool(found[4]) != bool(found[8]):
        raise fault
    ends = []
    for *parts, half in (found.groups()[:4], found.groups()[4:]):
        hour, minute, second = (int(part or 0) for part in parts)
        if hour > (12 if half else 24) or max(minute, second) > (59 if hour < 24 else 0):
            raise fault
        ends.append((hour % 12 + 12 * (half == "p") if half else hour) * 3600 + minute * 60 + second)
    length = DAY if ends == [0, DAY] else (ends[1] - ends[0]) % DAY
    if not length:
        raise fault
    return ends[0], length
