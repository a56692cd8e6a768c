"""One graph file: finding it, and reading its sections with the place of every value."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from watchgraph.core.errors import UsageError, suggest
from watchgraph.core.yamlfile import PARAM, read_yaml

GraphLike = str | Path | Mapping[str, Any]

GRAPH_FORMAT = 1
SECTIONS = ("format", "description", "params", "inputs", "output", "nodes")

_MAX_TEXT = 100_000


@dataclass(frozen=True)
class Given:
    """A value, where it was written, and the folder that a path in it starts from."""

    value: Any
    where: str
    base: Path = Path()
    overrides: bool = False
    """It was given for this very run, as with `--set`. Such a value is never passed over in silence."""
    from_param: bool = False
    name_where: str = ""
    """For messages: where its name was written, if not beside the value."""

    def error(self, message: str) -> UsageError:
        return UsageError(f"{self.where}: {message}")

    def name_error(self, message: str) -> UsageError:
        return UsageError(f"{self.name_where or self.where}: {message}")

    def entries(self, what: str, *, fold_case: bool = False) -> dict[str, "Given"]:
        """The value as a mapping."""
        if self.value is None:
            return {}
        if not isinstance(self.value, Mapping):
            raise self.error(f"{what} must be a mapping of `name: value`, with a space after each colon")
        lines = getattr(self.value, "lines", {})
        entries: dict[str, Given] = {}
        for key, value in self.value.items():
            where = f"{re.sub(r':[0-9]+$', '', self.where)}:{lines[key]}" if key in lines else self.where
            name = str(key).lower() if fold_case else str(key)
            if name in entries:
                raise UsageError(f"{where}: '{name}' is given twice. Keep one of them.")
            entries[name] = Given(value, where, self.base, self.overrides)
        return entries

    def items(self) -> list[str]:
        """The value as a list of names, which may be typed with commas."""
        listed = self.value if isinstance(self.value, list | tuple) else str(self.value or "").split(",")
        return [name for item in listed if (name := str(item).strip())]

    def with_params(self, params: Mapping[str, "Given"]) -> "Given":
        """A value that is just one param is that param, so its errors and paths lead to where it was set."""

        def lookup(name: str) -> Given:
            if name.lower() not in params:
                raise self.error(f"there is no param '{name}'. {suggest(name, params, 'params')}")
            return params[name.lower()]

        def as_text(match: re.Match[str]) -> str:
            value = lookup(match[1]).value
            return "" if value is None else str(value).lower() if isinstance(value, bool) else str(value)

        def fill(value: Any) -> Any:
            if isinstance(value, Mapping):
                return {key: fill(item) for key, item in value.items()}
            if isinstance(value, list):
                return [fill(item) for item in value]
            if not isinstance(value, str):
                return value
            if whole := PARAM.fullmatch(value):
                return lookup(whole[1]).value
            if sum(len(as_text(match)) for match in PARAM.finditer(value)) > _MAX_TEXT:
                raise self.error(f"this text is longer than {_MAX_TEXT:,} characters with its params")
            return PARAM.sub(as_text, value)

        if isinstance(self.value, str) and (whole := PARAM.fullmatch(self.value)):
            return replace(lookup(whole[1]), from_param=True, name_where=self.name_where or self.where)
        return replace(self, value=fill(self.value))

    def params_used(self) -> list[str]:
        return [name.lower() for name in PARAM.findall(self.value)] if isinstance(self.value, str) else []


@dataclass(frozen=True)
class Document:
    origin: Given
    description: str
    params: dict[str, Given]
    inputs: list[str]
    output: Given | None
    nodes: dict[str, Given]

    @classmethod
    def find(cls, graph: GraphLike) -> "Document":
        """From a shipped name, a file, or the mapping that a file would hold."""
        return (
            cls.of(Given(graph, "the graph")) if isinstance(graph, Mapping) else cls.read(find_graph(graph))
        )

    @classmethod
    def read(cls, path: Path) -> "Document":
        return cls.of(Given(read_yaml(path), f"{path}:1", path.resolve().parent))

    @classmethod
    def of(cls, origin: Given) -> "Document":
        sections = origin.entries("a graph", fold_case=True)
        empty = replace(origin, value=None)
        version = sections.get("format", empty)
        if version.value not in (None, GRAPH_FORMAT):
            raise version.error(f"this watchgraph reads graph format {GRAPH_FORMAT}. Upgrade it.")
        for name, section in sections.items():
            if name not in SECTIONS:
                raise section.error(f"a graph has no section '{name}'. {suggest(name, SECTIONS, 'sections')}")
        nodes = sections.get("nodes", empty).entries("`nodes`")
        if not nodes:
            raise origin.error("the graph has no `nodes`. `watchgraph show motion` prints one to start from.")
        return cls(
            origin,
            str(sections.get("description", empty).value or "").strip(),
            sections.get("params", empty).entries("`params`", fold_case=True),
            sections.get("inputs", empty).items(),
            sections.get("output"),
            nodes,
        )


def shipped_graphs() -> dict[str, Path]:
    spec = find_spec("watchgraph_graphs")
    folders = [Path(folder) for folder in (spec and spec.submodule_search_locations) or []]
    files = {
        path.relative_to(top).with_suffix("").as_posix(): path
        for top in folders
        for path in top.rglob("*.yaml")
    }
    return dict(sorted(files.items(), key=lambda item: ("/" in item[0], item[0])))


def names_graph(use: str) -> bool:
    """Node types have a dot or a colon; the names of shipped graphs have neither."""
    return use.lower().endswith((".yaml", ".yml")) or not {".", ":"} & set(use)


def find_graph(name: str | Path, base: Path = Path()) -> Path:
    shipped = shipped_graphs()
    if isinstance(name, str) and name.lower() in shipped:
        return shipped[name.lower()]
    path = base / Path(name).expanduser()
    if path.is_file():
        return path
    raise UsageError(f"there is no graph '{name}'. {suggest(str(name), shipped, 'shipped graphs')}")
