"""The one YAML loader: safe, bounded, and it remembers lines.

Only null, true, false and plain decimal numbers have a type. Anything else (`no`, `22:00`, `007`) stays
text until a setting's own type says what it is.
"""

import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import yaml

from watchgraph.core.errors import UsageError

MAX_BYTES = 256 * 1024
MAX_VALUES = 100_000
MAX_DEPTH = 30

_WORDS = {"": None, "~": None, "null": None, "true": True, "false": False}
_INTEGER = re.compile(r"[-+]?(0|[1-9][0-9]{0,17})")
_DECIMAL = re.compile(r"[-+]?((0|[1-9][0-9]*)?\.[0-9]+|[0-9]+\.|[0-9]+\.?[0-9]*(?=[eE]))([eE][-+]?[0-9]+)?")
PARAM = re.compile(r"\$\{(\w+)\}")
# Inside {...} YAML would take the braces of an unquoted ${param} for its own, so they hide while it parses.
_SHOW_BRACES = str.maketrans("\ue000\ue001", "{}")


class LinedMapping(dict[str, Any]):
    """A mapping that knows the line of each key."""

    def __init__(self) -> None:
        self.lines: dict[str, int] = {}


def read_yaml(path: Path) -> Any:
    try:
        with path.open("rb") as file:
            content = file.read(MAX_BYTES + 1)
        if len(content) > MAX_BYTES:
            raise UsageError(f"{path} is larger than the limit for YAML files ({MAX_BYTES // 1024} kB)")
        # Text pasted from a web page holds no-break spaces that look like the usual ones.
        text = content.decode("utf-8-sig").replace("\xa0", " ")
    except OSError as error:
        raise UsageError(f"cannot read {path}: {error.strerror}") from error
    except UnicodeDecodeError as error:
        line = content.count(b"\n", 0, error.start) + 1
        raise UsageError(f"{path}:{line}: this is not UTF-8 text. Save the file as UTF-8.") from error
    return parse_yaml(text, str(path))


def parse_overrides(assignments: Iterable[str]) -> dict[str, Any]:
    """`NAME=VALUE` as typed after `--set`. Only a list, a mapping or quoted text is read as YAML."""
    overrides = {}
    for assignment in assignments:
        name, equals, text = (part.strip() for part in assignment.partition("="))
        if not name or not equals:
            raise UsageError(f"--set {assignment}: write it as NAME=VALUE")
        is_yaml = text.startswith(("[", "{", '"', "'"))
        overrides[name] = parse_yaml(text, f"--set {name}") if is_yaml else _scalar(text)
    return overrides


def parse_yaml(text: str, origin: str) -> Any:
    try:
        root = yaml.compose(PARAM.sub("$\ue000\\1\ue001", text), yaml.SafeLoader)
    except RecursionError:
        raise UsageError(f"{origin}: values are nested more than {MAX_DEPTH} deep") from None
    except yaml.MarkedYAMLError as error:
        mark = error.problem_mark or error.context_mark
        line = mark.line + 1 if mark else 1
        tab = "\t" in "".join(text.splitlines()[line - 1 : line])
        cause = "YAML allows no tabs here. Use spaces." if tab else f"this is not valid YAML: {error.problem}"
        raise UsageError(f"{origin}:{line}: {cause}") from error
    except (yaml.YAMLError, ValueError) as error:
        raise UsageError(f"{origin}: this is not valid YAML: {str(error).splitlines()[0]}") from error
    return None if root is None else _Builder(origin).build(root, 0)


def _scalar(text: str) -> Any:
    if text.lower() in _WORDS:
        return _WORDS[text.lower()]
    return int(text) if _INTEGER.fullmatch(text) else float(text) if _DECIMAL.fullmatch(text) else text


class _Builder:
    def __init__(self, origin: str) -> None:
        self.origin = origin
        self.values = 0

    def build(self, node: yaml.Node, depth: int) -> Any:
        self.values += 1
        if self.values > MAX_VALUES:
            raise self.error(node, f"there are more than {MAX_VALUES:,} values once aliases are spelt out")
        if depth > MAX_DEPTH:
            raise self.error(node, f"values are nested more than {MAX_DEPTH} deep")
        if not re.fullmatch(r"tag:yaml\.org,2002:\w+", node.tag):
            raise self.error(node, f"tags such as {node.tag} are not read. Remove it, or quote the value.")
        if isinstance(node, yaml.ScalarNode):
            text = node.value.translate(_SHOW_BRACES)
            return text if node.style else _scalar(text)
        if isinstance(node, yaml.SequenceNode):
            return [self.build(item, depth + 1) for item in node.value]
        table, merged = LinedMapping(), []
        for key, item in node.value:
            if not isinstance(key, yaml.ScalarNode):
                raise self.error(key, "a key must be plain text")
            value = self.build(item, depth + 1)
            if key.value == "<<":
                merged += value if isinstance(value, list) else [value]
            elif key.value in table:
                first = table.lines[key.value]
                raise self.error(key, f"'{key.value}' is already given on line {first}. Keep one of them.")
            else:
                table[key.value], table.lines[key.value] = value, key.start_mark.line + 1
        for other in merged:
            if not isinstance(other, LinedMapping):
                raise self.error(node, "only a mapping can be merged with <<")
            for name in [name for name in other if name not in table]:
                table[name], table.lines[name] = other[name], other.lines[name]
        return table

    def error(self, node: yaml.Node, cause: str) -> UsageError:
        return UsageError(f"{self.origin}:{node.start_mark.line + 1}: {cause}")
