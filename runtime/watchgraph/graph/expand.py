"""Spelling a graph out: params, `--set`, `when`, `each`, and graphs used as nodes."""

import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple

from watchgraph.core.errors import UsageError, suggest
from watchgraph.graph.document import Document, Given, find_graph, names_graph

MAX_NODES = 500
MAX_NESTING = 8

_NAME = re.compile(r"[\w-]+(\.[\w-]+)*")
_CONDITIONAL = re.compile(r"(\S+) if ((?:not +)?\$\{.*)")
_YES = ("true", "yes", "on", "1")
_NO = ("", "false", "no", "off", "none", "0")


class Ref(NamedTuple):
    """A `from` as written, inside the graph whose nodes' names start with `scope`."""

    text: Given
    scope: str
    label: str | None = None


class Replacement(NamedTuple):
    refs: list[Ref]
    scope: str
    """It holds for the nodes whose names start with this. Others can still read the node that it replaces."""


@dataclass
class Draft:
    """A node that is yet to be checked."""

    place: Given
    use: Given
    settings: dict[str, Given]
    sources: dict[str | None, list[Ref]]
    """By input port; under `None` if the graph leaves the port to be told by type."""
    droppable: Collection[str] = ()
    """Settings written for the type that `--set` replaced."""


@dataclass
class Expansion:
    drafts: dict[str, Draft] = field(default_factory=dict)
    aliases: dict[str, list[Ref]] = field(default_factory=dict)
    """Names that stand for others: an inner graph's inputs and output, and the copies of an `each`."""
    replaced: dict[str, Replacement] = field(default_factory=dict)
    """The nodes of inner graphs in whose place an outer node was given."""
    left_out: set[str] = field(default_factory=set)
    entries: int = 0

    def add_graph(
        self, graph: Document, overrides: Mapping[str, Given], scope: str = "", depth: int = 0
    ) -> None:
        params = dict(graph.params)
        by_node: dict[str, dict[str, Given]] = {name: {} for name in graph.nodes}
        for key, given in overrides.items():
            owners = [name for name in graph.nodes if key.lower().startswith(f"{name.lower()}.")]
            if key.lower() in params:
                params[key.lower()] = _as_param(key, params[key.lower()], given)
            elif owners:
                owner = max(owners, key=len)
                by_node[owner][key[len(owner) + 1 :].lower()] = given
            elif "." in key:
                node = key.partition(".")[0]
                raise given.name_error(f"there is no node '{node}'. {suggest(node, graph.nodes, 'nodes')}")
            else:
                remedy = f"{suggest(key, params, 'params')} A node's setting is written NODE.SETTING."
                raise given.name_error(f"there is no param '{key}'. {remedy}")
        for name, place in graph.nodes.items():
            if not _NAME.fullmatch(name):
                raise place.error(f"'{name}' cannot name a node. Use letters, digits, _ and -.")
            written = place.entries(f"the node '{name}'", fold_case=True)
            droppable = written.keys() - by_node[name].keys() if "use" in by_node[name] else ()
            self._add_entry(name, place, written | by_node[name], params, scope, depth, droppable)

    def _add_entry(
        self,
        name: str,
        place: Given,
        keys: dict[str, Given],
        params: dict[str, Given],
        scope: str,
        depth: int,
        droppable: Collection[str],
    ) -> None:
        self.entries += 1
        if self.entries > MAX_NODES:
            raise place.error(f"a graph may have {MAX_NODES} nodes at most, with those of the graphs it uses")
        if scope + name in self.drafts or scope + name in self.aliases:
            raise place.error(f"the name '{scope + name}' is used twice. Rename one.")
        if "use" not in keys:
            raise place.error(f"the node '{name}' needs `use:` and a type. `watchgraph nodes` lists them.")
        if "each" in keys:
            each = keys.pop("each").with_params(params)
            copies = []
            for item in each.items():
                label = re.sub(r"[^\w-]+", "_", item.rpartition(":")[2]).strip("_")
                inner = params | {"item": replace(each, value=item)}
                self._add_entry(f"{name}.{label}", place, dict(keys), inner, scope, depth, droppable)
                copies.append(Ref(replace(place, value=f"{name}.{label}"), scope, label))
            self.aliases[scope + name] = copies
            return
        if "when" in keys and not _holds(keys.pop("when"), params):
            for given in keys.values():
                if given.overrides and not given.from_param:
                    raise given.error(
                        f"the node '{scope + name}' is left out by its `when`, so this has no effect"
                    )
            self.left_out.add(scope + name)
            return
        use = _use(keys.pop("use"), params)
        sources = _sources(keys.pop("from").with_params(params), scope) if "from" in keys else {}
        settings = {}
        for key, written in keys.items():
            if conditional := _CONDITIONAL.fullmatch(str(written.value)):
                if not _holds(replace(written, value=conditional[2]), params):
                    continue
                written = replace(written, value=conditional[1])
            given = written.with_params(params)
            if given.value is not None or not written.params_used():
                settings[key] = given
        draft = Draft(place, use, settings, sources, droppable)
        if isinstance(use.value, str) and names_graph(use.value):
            self._add_inner_graph(scope + name, draft, depth + 1)
        else:
            self.drafts[scope + name] = draft

    def _add_inner_graph(self, name: str, draft: Draft, depth: int) -> None:
        if depth > MAX_NESTING:
            raise draft.use.error(f"graphs are nested more than {MAX_NESTING} deep. Does one use itself?")
        try:
            path = find_graph(draft.use.value, draft.use.base)
        except UsageError as error:
            raise draft.use.error(f"{error} A node type is written family.method.") from None
        graph = Document.read(path)
        if None in draft.sources and not graph.inputs:
            raise draft.sources[None][0].text.error(
                f"the graph '{draft.use.value}' has no inputs. To replace one of its nodes with one of yours,"
                " write `from: {ITS_NODE: YOURS}`."
            )
        if graph.inputs and not draft.sources:
            raise draft.place.error(f"'{name}' needs `from:` for its inputs: {', '.join(graph.inputs)}")
        for position, port in enumerate(graph.inputs):
            unnamed = draft.sources.get(None, []) if position == 0 else []
            self.aliases[f"{name}.{port}"] = draft.sources.get(port, unnamed)
        if graph.output:
            params = graph.params | {key: draft.settings[key] for key in graph.params.keys() & draft.settings}
            self.aliases[name] = [Ref(graph.output.with_params(params), f"{name}.")]
        settings = {
            k: v
            for k, v in draft.settings.items()
            if k in graph.params or v.overrides or k not in draft.droppable
        }
        self.add_graph(graph, settings, f"{name}.", depth)
        for inner, refs in draft.sources.items():
            if inner is not None and inner not in graph.inputs:
                self._replace(f"{name}.", inner, refs, draft.use)

    def _replace(self, scope: str, inner: str, refs: list[Ref], graph: Given) -> None:
        names = [*self.drafts, *self.aliases, *sorted(self.left_out)]
        inside = {name.removeprefix(scope).lower(): name for name in names if name.startswith(scope)}
        if inner not in inside:
            remedy = suggest(inner, inside, "inputs and nodes")
            raise refs[0].text.error(f"the graph '{graph.value}' has no input or node '{inner}'. {remedy}")
        self.replaced[inside[inner]] = Replacement(refs, scope)


def _as_param(name: str, default: Given, given: Given) -> Given:
    if not isinstance(default.value, bool) or isinstance(given.value, bool):
        return given
    word = str(given.value).lower()
    if word not in _YES + _NO:
        raise given.error(f"'{name}' must be true or false, and is {given.value!r}")
    return replace(given, value=word in _YES)


def _holds(condition: Given, params: Mapping[str, Given]) -> bool:
    def filled(term: str) -> str:
        value = replace(condition, value=term.strip("'\"")).with_params(params).value
        return "" if value is None or value in ([], {}) else str(value).lower()

    text = str(condition.value).strip()
    if comparison := re.fullmatch(r"(\S+?) *([=!]=) *(\S+)", text):
        return (filled(comparison[1]) == filled(comparison[3])) == (comparison[2] == "==")
    single = re.fullmatch(r"(not +)?(\$\{\w+\}|\w+)", text, re.IGNORECASE)
    if not single or not (single[2].startswith("$") or single[2].lower() in _YES + _NO):
        raise condition.error(
            f"`when` cannot be {text!r}. Write ${{param}}, not ${{param}}, A == B or A != B."
        )
    return (filled(single[2]) in _NO) == bool(single[1])


def _use(written: Given, params: Mapping[str, Given]) -> Given:
    use = written.with_params(params)
    for given in (params[name] for name in written.params_used()):
        if isinstance(given.value, type) or re.search(r"\.py(:|$)|\.ya?ml$", str(given.value)):
            return given
        use = replace(use, where=given.where)
    if not isinstance(use.value, str | type | Path):
        raise use.error("`use` must name a node type, a graph, or a class as ./file.py:Class")
    return replace(use, value=str(use.value)) if isinstance(use.value, Path) else use


def _sources(given: Given, scope: str) -> dict[str | None, list[Ref]]:
    def refs(source: Given) -> list[Ref]:
        if isinstance(source.value, Mapping):
            return [Ref(text, scope, label) for label, text in source.entries("`from`").items()]
        return [Ref(replace(source, value=text), scope) for text in source.items()]

    named = given.entries("`from`", fold_case=True) if isinstance(given.value, Mapping) else {None: given}
    return {port: found for port, source in named.items() if (found := refs(source))}
