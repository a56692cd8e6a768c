"""A checked graph."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import networkx as nx

from watchgraph.core.node import Memory, Node
from watchgraph.core.places import local_copy
from watchgraph.core.ports import Port, Ports, ports_of
from watchgraph.graph.document import GRAPH_FORMAT
from watchgraph.graph.registry import NodeType


class Link(NamedTuple):
    """One output of one node."""

    node: str
    port: str

    def __str__(self) -> str:
        return f"{self.node}.{self.port}"


@dataclass(frozen=True)
class Step:
    """A node of a graph, in a form that can be sent to a worker."""

    name: str
    where: str
    type: NodeType
    settings: dict[str, Any]
    """As given, with paths made absolute."""
    resolved: dict[str, Any]
    """Every setting, as JSON."""
    files: tuple[Path, ...]
    files_digest: str
    memory: Memory
    tuned: bool
    """A param of the graph sets one of its settings, so users will change it from run to run."""
    inputs: dict[str, dict[str, Link]]
    """By port, then by the name under which a port for several nodes sees each."""
    listings: dict[Path, dict[str, str]] = field(default_factory=dict)
    """Of those `files` that lie in a bucket. Each machine fetches its own copy."""

    @property
    def ports(self) -> Ports:
        return ports_of(self.type.load())

    @property
    def links(self) -> list[Link]:
        return [link for links in self.inputs.values() for link in links.values()]

    @property
    def is_sink(self) -> bool:
        return self.type.load().sink or not self.ports.outputs

    def create(self) -> Node:
        return self.type.load()(**fetched(self.settings, self.listings))


def fetched(settings: Any, listings: Mapping[Path, dict[str, str]]) -> Any:
    if not listings:
        return settings
    return map_paths(settings, lambda path: local_copy(path, listings[path]) if path in listings else path)


def map_paths(value: Any, change: Callable[[Path], Any]) -> Any:
    if isinstance(value, Path):
        return change(value)
    if isinstance(value, Mapping):
        return {key: map_paths(item, change) for key, item in value.items()}
    return [map_paths(item, change) for item in value] if isinstance(value, list | tuple) else value


def network_of(steps: Mapping[str, Step]) -> nx.DiGraph:
    """An edge leads from a node to each that reads it."""
    network = nx.DiGraph()
    network.add_nodes_from(steps)
    network.add_edges_from((link.node, name) for name, step in steps.items() for link in step.links)
    return network


@dataclass(frozen=True)
class Graph:
    description: str
    source: str
    steps: dict[str, Step]
    """Each comes after those that feed it."""
    unused: tuple[str, ...]
    """The nodes that were left out because they feed no sink."""

    @cached_property
    def network(self) -> nx.DiGraph:
        return network_of(self.steps)

    def port(self, link: Link) -> Port:
        return self.steps[link.node].ports.outputs[link.port]

    def resolved(self) -> dict[str, Any]:
        """As a graph file would hold it, with nothing left to params, defaults or other graphs."""
        nodes = {}
        for name, step in self.steps.items():
            sources = {
                port: {label: str(link) for label, link in links.items()}
                if step.ports.inputs[port].many
                else str(*links.values())
                for port, links in step.inputs.items()
            }
            nodes[name] = {"use": step.type.use, **({"from": sources} if sources else {}), **step.resolved}
        return {"format": GRAPH_FORMAT, "description": self.description, "nodes": nodes}
