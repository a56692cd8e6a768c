"""Editing a site file. Only one entry is written or removed: all other text stays as the user typed it."""

import io
import re
import shutil
import sys
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from pathlib import Path, PurePosixPath
from tempfile import TemporaryDirectory
from typing import Any

from ruamel.yaml import YAML, YAMLError
from ruamel.yaml.nodes import MappingNode, Node, ScalarNode

from watchgraph.catalog.site_file import load_site, site_of
from watchgraph.core.account import VideoStatus
from watchgraph.core.errors import UsageError
from watchgraph.core.filters import check_rules
from watchgraph.core.site import Site, SiteCamera
from watchgraph.core.yamlfile import parse_yaml

Keys = Sequence[str]
_INDENT = 2


def _pattern_of(video: VideoStatus) -> str:
    return "**" if video.start_time else video.name


def claimed_by(site: Site, video: VideoStatus) -> str:
    """The camera that `camera_for` has made for footage that had none, if it has."""
    return next((name for name, camera in site.cameras.items() if _pattern_of(video) in camera.files), "")


def camera_for(
    site: Site, video: VideoStatus, videos: list[VideoStatus], entries: dict[tuple[str, ...], Any]
) -> str:
    """A site file knows only cameras, so footage that has none is given one, which is added to `entries`."""
    if camera := video.camera or claimed_by(site, video):
        return camera
    if video.start_time and any(other.camera or not other.start_time for other in videos):
        raise UsageError(
            "this camera has no name. Give it one in the site file, with `files`, and run again."
        )
    camera = "camera" if video.start_time else PurePosixPath(video.name).stem
    camera = video.name if camera in site.cameras else camera
    entries["cameras", camera, "files"] = _pattern_of(video)
    return camera


def save_entries(path: Path, entries: Mapping[tuple[str, ...], Any], cameras: Sequence[str]) -> Site:
    """Set each entry, such as `("rules", "loitering")`, or remove it if its value is None.

    Or else raise, and leave the file as it is.
    """
    path = path.resolve()
    before = load_site(path) if path.exists() else Site()
    by_hand = UsageError(f"{path} is laid out in a way that cannot be changed safely. Edit it by hand.")
    try:
        old = path.read_bytes().decode() if path.exists() else ""
        mark, text = old[: old.startswith("\ufeff")], old.removeprefix("\ufeff").replace("\r\n", "\n")
        text += "\n" * (text[-1:] not in ("", "\n"))
        for keys, value in entries.items():
            text = _without_entry(text, keys) if value is None else _with_entry(text, keys, value)
    except (YAMLError, UnicodeDecodeError):
        # ruamel's message quotes the line, which may hold a password.
        raise by_hand from None
    after = site_of(parse_yaml(text, str(path)), path)
    try:
        check_rules(after, cameras)
    except UsageError as error:
        if None in entries.values():
            raise UsageError(f"without it a rule would fail, so delete that rule first. {error}") from None
        raise
    # An alias would carry the change to other cameras.
    if _other_than(before, entries) != _other_than(after, entries):
        raise by_hand
    with TemporaryDirectory(dir=path.parent, prefix=".site") as folder:
        draft = Path(folder, path.name)
        draft.write_text(mark + text, encoding="utf-8", newline="\r\n" if "\r\n" in old else "\n")
        if path.exists():
            shutil.copymode(path, draft)
        draft.replace(path)
    return after


def _other_than(site: Site, entries: Mapping[tuple[str, ...], Any]) -> dict[str, Any]:
    content: dict[str, Any] = asdict(site) | {"path": None, "places": None}
    for *parents, last in entries:
        inner: Any = content
        for depth, key in enumerate(parents):
            inner = inner.setdefault(key, asdict(SiteCamera()) if depth == 1 else {})
        inner.pop(last, None)
    return content


def _composed(text: str) -> Any:
    # A site file may hold ${NAME} where YAML takes braces for its own.
    return YAML().compose(re.sub(r"\$\{([^{}]*)\}", r"$_\1_", text))


def _pairs_called(node: Node | None, name: str) -> list[tuple[Any, Any]]:
    pairs = node.value if isinstance(node, MappingNode) else []
    return [pair for pair in pairs if str(pair[0].value).casefold() == name.casefold()]


def _comments_in(text: str, column: int) -> str:
    return "".join(f"{' ' * column}{line}\n" for line in re.findall(r"(?<=\s)#.*", text))


def _without_entry(text: str, keys: Keys) -> str:
    """Its comments stay."""
    node = _composed(text)
    for name in keys:
        if not (found := _pairs_called(node, name)):
            raise UsageError(f"the site file has no '{keys[-1]}' of its own. Reload the page.")
        parent, (key, node) = node, found[0]
    start, end, column = key.start_mark.index, max(key.end_mark.index, _end_of(node)), key.start_mark.column
    after = _next_line(text, end)
    if not parent.flow_style:
        return text[: start - column] + _comments_in(text[start:after], column) + text[after:]
    rest = re.sub(r"^((?:\s|#.*\n)*),[ \t]*", r"\1", text[end:])
    return text[:start] + _comments_in(text[start:end], 1) + rest


def _with_entry(text: str, keys: Keys, value: Any) -> str:
    node, column = _composed(text), -_INDENT
    if node is None:
        return text + _block(keys, value, 0)
    key = None
    while keys and isinstance(node, MappingNode):
        if not (found := _pairs_called(node, keys[0])):
            if node.flow_style:
                after = text.index("{", node.start_mark.index) + 1
                return text[:after] + _flow(keys, value) + ", " * bool(node.value) + text[after:]
            after = _next_line(text, _end_of(node))
            return text[:after] + _block(keys, value, node.value[0][0].start_mark.column) + text[after:]
        (key, node), keys, in_flow = found[0], keys[1:], node.flow_style
        column = key.start_mark.column
    if key is None:
        return text + _block(keys, value, 0)
    # The key is there: its value is empty, or is the one to replace.
    start = text.index(":", key.end_mark.index) + 1
    end = max(start, _end_of(node)) if node.value != "" else start
    comments = _comments_in(text[start:end], column)
    after = _next_line(text, end)
    if keys and not in_flow:
        return (
            text[:start] + text[end:after] + comments + _block(keys, value, column + _INDENT) + text[after:]
        )
    new = f"{{{_flow(keys, value)}}}" if keys else _inline(value)
    return f"{text[:start]} {new}{text[end:after]}{comments}{text[after:]}"


def _end_of(node: Node) -> int:
    """Where its own text ends. A block's mark lies past the comments that follow it."""
    if isinstance(node, ScalarNode) or node.flow_style:  # type: ignore[attr-defined]
        return node.end_mark.index
    if not isinstance(node, MappingNode):
        return _end_of(node.value[-1])
    key, value = node.value[-1]
    return key.end_mark.index if value.value == "" else max(key.end_mark.index, _end_of(value))


def _next_line(text: str, index: int) -> int:
    return text.index("\n", index - 1) + 1


def _inline(value: Any) -> str:
    yaml, text = YAML(typ="safe", pure=True), io.StringIO()
    yaml.default_flow_style, yaml.width, yaml.sort_base_mapping_type_on_output = True, sys.maxsize, False  # type: ignore[assignment]
    # Within brackets a text is quoted so that it may stand anywhere.
    is_text = isinstance(value, str)
    yaml.dump([value] if is_text else value, text)
    return text.getvalue().strip()[1:-1] if is_text else text.getvalue().strip()


def _flow(keys: Keys, value: Any) -> str:
    return f"{_inline(keys[0])}: " + (f"{{{_flow(keys[1:], value)}}}" if keys[1:] else _inline(value))


def _block(keys: Keys, value: Any, column: int) -> str:
    below = f"\n{_block(keys[1:], value, column + _INDENT)}" if keys[1:] else f" {_inline(value)}\n"
    return f"{' ' * column}{_inline(keys[0])}:{below}"
