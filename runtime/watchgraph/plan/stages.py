"""Sorting a graph's nodes into stages: segments, then passes over their records, then the whole run."""

from collections import Counter
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from enum import IntEnum, auto
from functools import cached_property
from typing import NamedTuple

import networkx as nx

from watchgraph.core.errors import UsageError
from watchgraph.core.node import STATELESS, Memory, warm_up
from watchgraph.graph.model import Graph, Link, Step


class Kind(IntEnum):
    """How a stage is cut into pieces."""

    SEGMENTS = auto()
    """Side by side, from the footage. Only the first stage is of this kind."""
    IN_PIECES = auto()
    """Side by side, from records."""
    IN_ORDER = auto()
    PER_CAMERA = auto()
    PER_RUN = auto()


class _Turn(NamedTuple):
    """When a node runs. A value for the whole video is there from the round after its own."""

    round: int
    kind: Kind


_FIRST = _Turn(0, Kind.SEGMENTS)


@dataclass(frozen=True)
class Stage:
    """Nodes that run together over one stream of frames."""

    steps: tuple[Step, ...]
    exports: frozenset[Link]
    """The outputs that are read or kept outside it."""
    margins: dict[str, Memory]
    """Per node, how far outside its piece it must run, for its own sake and for that of those it feeds."""
    kind: Kind = Kind.IN_ORDER
    repeated: frozenset[str] = frozenset()
    """Nodes of the segments that run here again, since pixels are not stored."""

    @classmethod
    def of(
        cls, steps: Iterable[Step], exports: Iterable[Link], kind: Kind, repeated: Iterable[str] = ()
    ) -> "Stage":
        steps, margins = tuple(steps), dict[str, Memory]()
        for step in reversed(steps):
            fed = [margins[other.name] for other in steps if step.name in (link.node for link in other.links)]
            own, theirs = step.memory, _widest(fed)
            margins[step.name] = warm_up(
                own.seconds + theirs.seconds,
                sparse=max(own.sparse, theirs.sparse),
                ahead=own.ahead + theirs.ahead,
            )
        return cls(steps, frozenset(exports), margins, kind, frozenset(repeated))

    @cached_property
    def names(self) -> set[str]:
        return {step.name for step in self.steps}

    @cached_property
    def imports(self) -> list[Link]:
        return sorted({link for step in self.steps for link in step.links if link.node not in self.names})

    @cached_property
    def wanted(self) -> dict[str, frozenset[str]]:
        """Per node, the outputs that something reads."""
        read = self.exports.union(*(step.links for step in self.steps))
        return {name: frozenset(link.port for link in read if link.node == name) for name in self.names}

    @cached_property
    def margin(self) -> Memory:
        """How far outside a piece its frames must reach."""
        return _widest(self.margins.values())

    @cached_property
    def resources(self) -> dict[str, float]:
        total: Counter[str] = Counter()
        for step in self.steps:
            total.update(step.create().resources)
        return dict(total)


@dataclass(frozen=True)
class Plan:
    graph: Graph
    stages: tuple[Stage, ...]
    """The segments, then the passes."""
    final: Stage
    """The whole-run nodes."""
    number_of: dict[str, int]
    """Per node, its stage."""
    unsplit_by: tuple[str, ...]
    """The nodes that need a whole video's pixels, and so keep it in one segment."""

    def stage_names(self) -> dict[str, str]:
        """Per node, where it runs."""
        titles = {
            Kind.SEGMENTS: "per video, with pixels" if self.unsplit_by else "per segment",
            Kind.IN_PIECES: "per video, pass {}, in pieces",
            Kind.IN_ORDER: "per video, pass {}",
            Kind.PER_CAMERA: "per camera, pass {}",
            Kind.PER_RUN: "per run",
        }
        return {
            step.name: titles[stage.kind].format(number) + ", decoding again" * bool(stage.repeated)
            for number, stage in enumerate((*self.stages, self.final))
            for step in stage.steps
            if step.name not in stage.repeated
        }


def make_plan(graph: Graph) -> Plan:
    turns = _earliest_turns(graph)
    unsplit_by = _keep_pixels_together(graph, turns)
    order = sorted({turn for turn in turns.values() if turn.kind is not Kind.PER_RUN})
    number_of = {name: order.index(turn) if turn in order else len(order) for name, turn in turns.items()}
    stages = []
    for number, kind in enumerate([*(turn.kind for turn in order), Kind.PER_RUN]):
        own = [step for step in graph.steps.values() if number_of[step.name] == number]
        makers = {link.node for step in own for link in _pixel_links(graph, step)}
        repeated = {name for maker in makers if number_of[maker] < number for name in _lineage(graph, maker)}
        # With its inputs kept, a node that users tune runs again by itself.
        readers = [
            step
            for step in graph.steps.values()
            if number_of[step.name] > number or (step.tuned and kind is Kind.IN_ORDER)
        ]
        exports = {
            link
            for step in readers
            for link in step.links
            if number_of[link.node] == number and link not in _pixel_links(graph, step)
        }
        steps = [*(step for step in graph.steps.values() if step.name in repeated), *own]
        stages.append(Stage.of(steps, exports, kind, repeated))
    return Plan(graph, tuple(stages[:-1]), stages[-1], number_of, unsplit_by)


def stage_of(graph: Graph, names: Collection[str]) -> Stage:
    """A stage of any of a graph's nodes. It imports what they take from the others."""
    outside = (step for step in graph.steps.values() if step.name not in names)
    exports = (link for step in outside for link in step.links if link.node in names)
    return Stage.of((step for step in graph.steps.values() if step.name in names), exports, Kind.IN_ORDER)


def _widest(memories: Collection[Memory]) -> Memory:
    every = [STATELESS, *memories]
    return warm_up(
        max(m.seconds for m in every), sparse=max(m.sparse for m in every), ahead=max(m.ahead for m in every)
    )


def _earliest_turns(graph: Graph) -> dict[str, _Turn]:
    turns: dict[str, _Turn] = {}
    for name, step in graph.steps.items():
        if step.memory.across_videos != step.ports.across_videos:
            raise UsageError(f"{step.where}: '{name}' must see videos or frames whatever its settings")
        if step.memory.across_videos:
            made = max((turns[link.node] for link in step.links), default=_FIRST)
            kind = Kind.PER_RUN if step.memory.scope == "run" else Kind.PER_CAMERA
            turns[name] = _Turn(made.round + (made.kind is Kind.PER_CAMERA), kind)
            continue
        ready = (
            _Turn(turns[link.node].round + 1, Kind.IN_PIECES)
            if graph.port(link).per_video
            else turns[link.node]
            for link in step.links
        )
        turn = max(ready, default=_FIRST)
        turns[name] = turn if _can_split(step, turn) else _Turn(turn.round, Kind.IN_ORDER)
    return turns


def _can_split(step: Step, turn: _Turn) -> bool:
    ports = step.ports
    if step.memory.scope != "segment" or (ports.results and not ports.merges):
        return False
    # Pictures drawn in a pass cannot wait on disk, and a sink there may write one file for the video.
    return turn == _FIRST or not (ports.draws or (step.is_sink and not ports.merges))


def _pixel_links(graph: Graph, step: Step) -> list[Link]:
    return [link for link in step.links if graph.port(link).pixels and not graph.port(link).per_video]


def _lineage(graph: Graph, name: str) -> set[str]:
    return {name, *nx.ancestors(graph.network, name)}


def _keep_pixels_together(graph: Graph, turns: dict[str, _Turn]) -> tuple[str, ...]:
    """Move each node that takes pixels from the segments into them, with all that feeds it.

    One that waits for another pass anyway stays, if the pictures can be made again from single frames.
    """

    def is_simple(name: str) -> bool:
        step = graph.steps[name]
        return turns[name] == _FIRST and step.memory == STATELESS and not step.is_sink

    def is_cut_off(step: Step, link: Link) -> bool:
        waits = any(turns[other.node] != _FIRST or graph.port(other).per_video for other in step.links)
        again = waits and all(map(is_simple, _lineage(graph, link.node)))
        return turns[link.node] != turns[step.name] and not again

    moved: list[str] = []
    crossings = [(step, link) for step in graph.steps.values() for link in _pixel_links(graph, step)]
    while crossing := next((pair for pair in crossings if is_cut_off(*pair)), None):
        step, link = crossing
        if turns[step.name].round:
            raise UsageError(
                f"{step.where}: '{step.name}' waits for a value of the whole video, and by then the pixels of"
                f" '{link.node}' are gone. Take the source's frames, or read them through self.reader."
            )
        moved.append(step.name)
        turns.update(dict.fromkeys(_lineage(graph, step.name), _FIRST))
    return tuple(moved)
