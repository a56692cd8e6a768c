"""Sorting a graph's nodes into stages: per segment, then passes per video, then per run."""

from dataclasses import dataclass
from functools import cached_property

from watchgraph.errors import UsageError
from watchgraph.fingerprint import digest, engine_digest
from watchgraph.graph.model import Graph, Link, Step
from watchgraph.node import STATELESS, Memory, warm_up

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


@dataclass(frozen=True)
class Plan:
    graph: Graph
    stages: tuple[Stage, ...]
    """The segment stage, then the passes over a video's records."""
    final: Stage
    """The whole-run nodes."""
    unsplit_by: tuple[str, ...]
    """The nodes that need a whole video's pixels, and so keep it in one segment."""

    @property
    def reach(self) -> Memory:
        return self.stages[SEGMENT].reach[self.graph.source]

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
            keys.append(digest(engine_digest(), steps, sorted(stage.exports), earlier))
        return keys

    def stage_names(self) -> dict[str, str]:
        """Per node, where it runs."""
        first = "per video, with pixels" if self.unsplit_by else "per segment"
        titles = [first, *(f"per video, pass {number}" for number in range(1, len(self.stages))), "per run"]
        stages = (*self.stages, self.final)
        return {step.name: title for title, stage in zip(titles, stages, strict=True) for step in stage.steps}


def make_plan(graph: Graph) -> Plan:
    levels = _earliest_levels(graph)
    unsplit_by = _keep_pixels_together(graph, levels)
    numbers = {level: number for number, level in enumerate(sorted(set(levels.values())))}
    stage_of = {name: numbers[levels[name]] if name in levels else len(numbers) for name in graph.steps}
    *stages, final = (_stage(graph, stage_of, number) for number in range(len(numbers) + 1))
    return Plan(graph, tuple(stages), final, unsplit_by)


def _earliest_levels(graph: Graph) -> dict[str, int]:
    levels: dict[str, int] = {}
    for name, step in graph.steps.items():
        if step.memory.scope == "run":
            continue
        splits = step.memory.scope == "segment" and not step.ports.results
        waits = [levels[link.node] + graph.port(link).per_video for link in step.links]
        if step.tuned:
            # In a pass of its own, a change to it finds the work of the late nodes before it in the cache.
            records = (link for link in step.links if not graph.port(link).pixels)
            waits += [levels[link.node] + 1 for link in records if levels[link.node] > 1]
        levels[name] = max([SEGMENT if splits else 1, *waits])
    return levels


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


def _stage(graph: Graph, stage_of: dict[str, int], number: int) -> Stage:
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
    if graph.source in reach:
        # Nodes that take only a stamp are driven by the source without being wired to it.
        every = reach.values()
        reach[graph.source] = warm_up(
            max(m.seconds for m in every),
            sparse=max(m.sparse for m in every),
            ahead=max(m.ahead for m in every),
        )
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
    )
