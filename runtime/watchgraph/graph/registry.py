"""Finding the class behind a `use:`.

An entry point in the group `watchgraph.nodes` names a node class, or a package in which each public module
holds one. Only the nodes that a graph uses are imported, so a broken plugin harms no other.
"""

import inspect
import pkgutil
import sys
from dataclasses import dataclass
from functools import cache
from importlib import import_module
from importlib.metadata import EntryPoint, entry_points
from pathlib import Path
from types import ModuleType

from watchgraph.core.errors import UsageError, describe, suggest
from watchgraph.core.node import Node, settings_model
from watchgraph.core.ports import ports_of
from watchgraph.core.startup import importing
from watchgraph.graph.nodefile import NodeFile


@dataclass(frozen=True)
class NodeType:
    """Names a node class in a form that can be sent to a worker."""

    use: str
    file: NodeFile | None = None
    given: type[Node] | None = None

    def __str__(self) -> str:
        return self.use.removeprefix(str(self.file.path.parent))[1:] if self.file else self.use

    @cache  # noqa: B019 (a class stays loaded for good anyway)
    def load(self) -> type[Node]:
        try:
            with importing():
                kind = self.given or self._find()
            ports_of(kind)
            settings_model(kind)
        except UsageError:
            raise
        except (Exception, SystemExit) as error:
            raise UsageError(f"the node type '{self.use}' is broken: {describe(error)}") from error
        return kind

    def _find(self) -> type[Node]:
        if self.file:
            nodes = _nodes_in(self.file.load())
            name = self.use.rpartition(":")[2]
            if name not in nodes:
                raise UsageError(f"{self.file.path} has no node '{name}'. {suggest(name, nodes, 'nodes')}")
            return nodes[name]
        family, _, method = self.use.partition(".")
        for entry in _entry_points():
            if entry.attr and entry.name == self.use:
                found = entry.load()
                if not (inspect.isclass(found) and issubclass(found, Node)):
                    raise TypeError(f"{entry.value} is no Node subclass")
                return found
            if not entry.attr and entry.name == family and method in _methods(entry):
                nodes = _nodes_in(import_module(f"{entry.module}.{method}"))
                if len(nodes) != 1:
                    raise TypeError(f"{entry.module}.{method} must define one public Node subclass")
                return nodes.popitem()[1]
        names, _ = node_names()
        near = [name for name in names if name.startswith(f"{family}.")] or names
        raise UsageError(f"there is no node type '{self.use}'. {suggest(self.use, near, 'node types')}")


def find_node(use: str | type[Node], base: Path = Path()) -> NodeType:
    if not isinstance(use, str):
        return NodeType(f"{use.__module__}.{use.__qualname__}", given=use)
    if use.endswith(".py"):
        raise UsageError(f"name the class too, as in {use}:MyNode")
    if ".py:" not in use:
        return NodeType(use.lower())
    path, _, name = use.rpartition(":")
    file = NodeFile.read((base / Path(path).expanduser()).resolve())
    return NodeType(f"{file.path}:{name}", file)


def node_names() -> tuple[list[str], list[str]]:
    """Every installed node type, and a line for each plugin that could not be listed."""
    names, broken = [], []
    for entry in _entry_points():
        try:
            names += [entry.name] if entry.attr else [f"{entry.name}.{method}" for method in _methods(entry)]
        except (Exception, SystemExit) as error:
            broken.append(f"the plugin '{entry.name}' ({entry.value}) is broken: {describe(error)}")
    return sorted(set(names)), broken


def installed_nodes() -> tuple[dict[str, type[Node]], list[str]]:
    """Every installed node class by type, and a line for each that is broken."""
    names, broken = node_names()
    nodes = {}
    for name in names:
        try:
            nodes[name] = NodeType(name).load()
        except UsageError as error:
            broken.append(str(error))
    return nodes, broken


@cache
def _entry_points() -> list[EntryPoint]:
    # The built-in ones come first, so that no plugin can stand in their way.
    found = entry_points(group="watchgraph.nodes")
    return sorted(found, key=lambda entry: (getattr(entry.dist, "name", "") != "watchgraph", entry.name))


def _methods(family: EntryPoint) -> list[str]:
    package = sys.modules.get(family.module) or family.load()
    return [module.name for module in pkgutil.iter_modules(package.__path__) if module.name[0] != "_"]


def _nodes_in(module: ModuleType) -> dict[str, type[Node]]:
    return {
        name: value
        for name, value in vars(module).items()
        if isinstance(value, type) and Node in value.__mro__ and value.__module__ == module.__name__
        if not name.startswith("_")
    }
