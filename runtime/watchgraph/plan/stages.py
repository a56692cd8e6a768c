"""Sorting a graph's nodes into stages: per segment, then passes per video, then per run.

A node's level says how late it runs. At even levels a video is done in pieces, side by side, and at odd ones
in one go. Level 0 is the only one with the source's pixels, and its pieces are the segments.
"""

from collections.abc import Collection
from dataclasses import dataclass, replace
from functools import cached_property

from watchgraph.core.errors import UsageError
from watchgraph.core.fingerprint import digest, engine_digest
from watchgraph.core.node import STATELESS, Memory, warm_up
from watchgraph.core.ports import Port
from watchgraph.graph.model import Graph, Link, Step

SEGMENT = 0


@dataclass(frozen=True)
class Stage:
    """Nodes that run together over one stream of frames."""

    steps: tuple[Step, ...]
    wanted: dict[str, frozenset[str]]
    """Per node, the outputs that something reads."""
    imports: dict[Link, int]
    """The outputs of earlier stages that this one reads, each with that stage's number."""
    exports: frozenset[Link]
    reach: dict[str, Memory]
    """Per node, how far outside its segment it must run, for its own sake and for that of those it feeds."""
    resources: dict[str, float]
    in_pieces: bool = False

    @property
    def widest(self) -> Memory:
        """How far outside a piece its frames must reach."""
        every = self.reach.values()
        return warm_up(
            max(m.seconds for m in every),
            sparse=max(m.sparse for m in every),
            ahead=max(m.ahead for m in every),
        )


@dataclass(frozen=True)
class Plan:
    graph: Graph
    stages: tuple[Stage, ...]
    """The segment stage, then the passes over a video's records."""
    final: Stage
    """The whole-run nodes."""
    unsplit_by: tuple[str, ...]
    """The nodes that need a whole video's pixels, and so keep it in one segment."""

    @cached_property
    def keys(self) -> list[str]:
        """Per stage, a digest of all that its results depend on but the footage."""
        keys: list[str] = []
        for stage in self.stages:
            steps = [
                (
                    step.name,
                    step.type.code_digest(),
                    step.resolved,
                    step.inputs,
                    step.files_digest,
                    sorted(stage.wanted[step.name]),
                )
                for step in stage.steps
            ]
            earlier = [keys[number] for number in sorted(set(stage.imports.values()))]
            keys.append(digest(engine_digest(), steps, sorted(stage.exports), stage.in_pieces, earlier))
        return keys

    def stage_names(self) -> dict[str, str]:
        """Per node, where it runs."""
        first = "per video, with pixels" if self.unsplit_by else "per segment"
        passes = (
            f"per video, pass {number}" + ", in pieces" * stage.in_pieces
            for number, stage in enumerate(self.stages[1:], start=1)
        )
        titles = [first, *passes, "per run"]
        stages = (*self.stages, self.final)
        return {step.name: title for title, stage in zip(titles, stages, strict=True) for step in stage.steps}


def make_plan(graph: Graph) -> Plan:
    levels = _earliest_levels(graph)
    unsplit_by = _keep_pixels_together(graph, levels)
    numbers = {level: number for number, level in enumerate(sorted(set(levels.values())))}
    stage_of = {name: numbers[levels[name]] if name in levels else len(numbers) for name in graph.steps}
    stages = (_stage(graph, stage_of, number, level % 2 == 0) for level, number in numbers.items())
    return Plan(graph, tuple(stages), _stage(graph, stage_of, len(numbers), False), unsplit_by)


def _earliest_levels(graph: Graph) -> dict[str, int]:
    levels: dict[str, int] = {}
    for name, step in graph.steps.items():
        if step.memory.scope == "run":
            continue
        level = max(
            (_ready_at(step, graph.port(link), levels[link.node]) for link in step.links), default=SEGMENT
        )
        levels[name] = level if _can_split(step, level) else level | 1
    return levels


def _ready_at(step: Step, output: Port, level: int) -> int:
    """The first level at which `step` may take an output that is made at `level`."""
    # In a pass of its own, a tuned node finds the work of the late nodes before it in the cache.
    waits = output.per_video or (step.tuned and level > 1 and not output.pixels)
    return level // 2 * 2 + 2 if waits else level


def _can_split(step: Step, level: int) -> bool:
    ports = step.ports
    if step.memory.scope != "segment" or (ports.results and not ports.merges):
        return False
    # Pictures drawn in a late pass cannot wait on disk, and a sink there may write one file for the video.
    return level == SEGMENT or not (ports.draws or (step.is_sink and not ports.merges))


def _keep_pixels_together(graph: Graph, levels: dict[str, int]) -> tuple[str, ...]:
    """Move each node that takes pixels from the segment stage into it, with all that feeds it."""
    moved: list[str] = []

    def move(name: str) -> None:
        if levels[name] != SEGMENT:
            levels[name] = SEGMENT
            for link in graph.steps[name].links:
                move(link.node)

    while True:
        crossings = (
            (step, link)
            for step in graph.steps.values()
            for link in step.links
            if graph.port(link).pixels and not graph.port(link).per_video
            if levels[link.node] != levels[step.name]
        )
        step, link = next(crossings, (None, None))
        if step is None or link is None:
            return tuple(moved)
        if levels[step.name] > 1:
            raise UsageError(
                f"{step.where}: '{step.name}' waits for a value of the whole video, and by then the pixels of"
                f" '{link.node}' are gone. Read the frames that it needs through self.reader."
            )
        moved.append(step.name)
        move(step.name)


def stage_of(graph: Graph, names: Collection[str]) -> Stage:
    """A stage of any of a graph's nodes. It imports what they take from the others."""
    stage = _stage(graph, {name: 1 if name in names else 2 for name in graph.steps}, 1, False)
    return replace(
        stage, imports={link: 0 for s in stage.steps for link in s.links if link.node not in names}
    )


def _stage(graph: Graph, stage_of: dict[str, int], number: int, in_pieces: bool) -> Stage:
    steps = tuple(step for step in graph.steps.values() if stage_of[step.name] == number)
    readers = [(link, step.name) for step in graph.steps.values() for link in step.links]
    reach: dict[str, Memory] = {}
    resources: dict[str, float] = {}
    for step in reversed(steps):
        fed = [reach[reader] for link, reader in readers if link.node == step.name and reader in reach]
        own, fed = step.memory, fed or [STATELESS]
        reach[step.name] = warm_up(
            own.seconds + max(memory.seconds for memory in fed),
            sparse=max(own.sparse, *(memory.sparse for memory in fed)),
            ahead=own.ahead + max(memory.ahead for memory in fed),
        )
        for resource, amount in step.type.load().resources.items():
            resources[resource] = resources.get(resource, 0.0) + amount
    return Stage(
        steps,
        wanted={s.name: frozenset(link.port for link, _ in readers if link.node == s.name) for s in steps},
        imports={
            link: stage_of[link.node] for s in steps for link in s.links if stage_of[link.node] < number
        },
        exports=frozenset(
            link for link, reader in readers if stage_of[link.node] == number < stage_of[reader]
        ),
        reach=reach,
        resources=resources,
        in_pieces=in_pieces,
    )
