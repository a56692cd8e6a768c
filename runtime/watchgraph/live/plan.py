"""Sorting a graph's nodes for footage that never ends.

Nodes that answer frame by frame run on the stream. The others run once for each saved file, over what the
first have answered, as if the file were a video. A value for the whole video reaches the stream only if it
adds up over time: that is the baseline.
"""

import math
from dataclasses import dataclass, replace
from typing import NamedTuple

from watchgraph.core.errors import UsageError
from watchgraph.core.events import EventChanges, Events
from watchgraph.core.ports import Port
from watchgraph.graph.model import Graph, Link, Step
from watchgraph.plan.stages import Stage, stage_of


class EventNode(NamedTuple):
    changes: Link
    events: Link
    """A file's value for this is collected from the changes, since the node runs on past the file's end."""
    alerts: bool
    joins: bool
    """Its events that overlap another node's become part of those."""


@dataclass(frozen=True)
class LivePlan:
    graph: Graph
    stream: Stage
    per_file: tuple[Step, ...]
    learning: tuple[Step, ...]
    """Those on the stream whose values add up to what the baseline is made from."""
    calibrating: tuple[Step, ...]
    """Those that make the baseline from the sums."""
    event_nodes: tuple[EventNode, ...]
    reported: tuple[Link, ...]
    """The events that the sinks take. Each of them is an alert."""
    held_up_by: str
    """Why some nodes that answer frame by frame run for each file instead, if any do."""

    @property
    def recorded(self) -> list[Link]:
        """What leaves the stream for the nodes that run later."""
        on_stream = {step.name for step in self.stream.steps}
        later = [*self.per_file, *(s for s in self.graph.steps.values() if s.memory.scope == "run")]
        return sorted({link for step in later for link in step.links if link.node in on_stream})


def for_stream(graph: Graph) -> Graph:
    """With the settings that its nodes want on a stream, where the user has given no others."""
    steps = {}
    for name, step in graph.steps.items():
        asked = step.type.load().live_settings
        wanted = {setting: value for setting, value in asked.items() if setting not in step.settings}
        steps[name] = replace(step, settings=step.settings | wanted, resolved=step.resolved | wanted)
    return replace(graph, steps=steps)


def make_live_plan(graph: Graph) -> LivePlan:
    """Raises `UsageError`, naming the node that prevents it, for a graph that cannot run live."""
    obstacles = _obstacles(graph)
    steps = [step for step in graph.steps.values() if step.memory.scope != "run"]
    streaming = {step.name for step in steps if step.name not in obstacles and _needs_stream(graph, step)}
    baseline = _baseline_nodes(graph, streaming)
    learning = [step for step in steps if step.name in baseline and _takes_frames(step)]
    streaming |= {step.name for step in learning}

    reported = {
        link
        for step in graph.steps.values()
        for link in step.inputs.get("events", {}).values()
        if step.is_sink and _is(graph.port(link), Events)
    }
    alerting = {name for link in reported for name in _origins(graph, link)}
    joining = {
        name
        for step in steps
        for port in step.ports.start.values()
        for link in step.inputs.get(port.name, {}).values()
        if _merges(step) and not port.many and _is(port, Events)
        for name in _origins(graph, link)
    }
    for step in steps:
        takes_pixels = any(
            graph.port(link).pixels and link.node in streaming for link in _streams(graph, step)
        )
        is_needed = takes_pixels or (step.name in alerting and _takes_frames(step))
        if is_needed and step.name in obstacles:
            raise UsageError(f"this graph cannot run live: {obstacles[step.name]}.")

    later = {name for name in graph.steps if name not in streaming | baseline}
    for name, step in reversed(graph.steps.items()):
        if name in later:
            later |= {link.node for link in step.links} - streaming
    return LivePlan(
        graph,
        stage_of(graph, streaming),
        tuple(step for step in steps if step.name in later),
        tuple(learning),
        tuple(step for step in steps if step.name in baseline - streaming),
        tuple(
            EventNode(*outputs, step.name in alerting, step.name in joining)
            for step in steps
            if step.name in streaming and (outputs := _event_outputs(step))
        ),
        tuple(sorted(reported)),
        next((obstacles[s.name] for s in steps if s.name in obstacles and _needs_stream(graph, s)), ""),
    )


def verdict(graph: Graph) -> str:
    """For `check`."""
    try:
        plan = make_live_plan(for_stream(graph))
    except UsageError as error:
        return str(error).replace("this graph", "It", 1)
    sentences = ["It can run live."]
    if not plan.reported:
        sentences.append("No sink takes events, so the only alerts are for a camera that fails.")
    alerting = {name for link in plan.reported for name in _origins(plan.graph, link)}
    for name in sorted(alerting - {node.events.node for node in plan.event_nodes}):
        sentences.append(f"'{name}' gives no EventChanges, so its alerts wait until each saved file ends.")
    if plan.held_up_by:
        sentences.append(f"Some nodes run once for each saved file, since {plan.held_up_by}.")
    return " ".join(sentences)


def _obstacles(graph: Graph) -> dict[str, str]:
    """The nodes that could neither run on the stream nor make the baseline, each with the reason."""
    obstacles: dict[str, str] = {}
    for name, step in graph.steps.items():
        for link in step.links:
            giver = graph.steps[link.node]
            if link.node in obstacles:
                obstacles.setdefault(name, obstacles[link.node])
            elif graph.port(link).per_video and _takes_frames(giver) and not giver.ports.merges:
                obstacles.setdefault(
                    name,
                    f"'{name}' waits for what '{link.node}' ({giver.type}) gives at the end of the video,"
                    " and that does not add up over time (it has no `merge_pieces`)",
                )
        if step.ports.answers and step.create().answers_within() == math.inf:
            obstacles.setdefault(name, f"'{name}' ({step.type}) answers only at the end of the video")
    return obstacles


def _needs_stream(graph: Graph, step: Step) -> bool:
    ports = [graph.port(link) for link in _streams(graph, step)]
    if step.name == graph.source or any(_is(port, EventChanges) for port in ports):
        return True
    # Pictures that are drawn on frames from the reader can wait for the file, and so can their takers.
    pixels = (link for link in _streams(graph, step) if graph.port(link).pixels)
    if (link := next(pixels, None)) is not None:
        return _needs_stream(graph, graph.steps[link.node])
    return bool(step.ports.answers) and not step.ports.draws


def _baseline_nodes(graph: Graph, streaming: set[str]) -> set[str]:
    baseline: set[str] = set()
    for name, step in reversed(graph.steps.items()):
        if name in streaming or name in baseline:
            baseline |= {link.node for link in step.links if graph.port(link).per_video}
    return baseline


def _origins(graph: Graph, link: Link) -> set[str]:
    """The nodes that raise the events which `link` carries.

    A node that takes any number of lists is trusted to pass them all on. Any other may leave some out.
    """
    step = graph.steps[link.node]
    merged = [link for link in step.links if _merges(step) and _is(graph.port(link), Events)]
    return set().union(*(_origins(graph, link) for link in merged)) or {step.name}


def _merges(step: Step) -> bool:
    return any(port.many and _is(port, Events) for port in step.ports.start.values())


def _event_outputs(step: Step) -> tuple[Link, Link] | None:
    changes = [name for name, port in step.ports.answers.items() if _is(port, EventChanges)]
    events = [name for name, port in step.ports.results.items() if _is(port, Events)]
    return (Link(step.name, changes[0]), Link(step.name, events[0])) if changes and events else None


def _streams(graph: Graph, step: Step) -> list[Link]:
    return [link for link in step.links if not graph.port(link).per_video]


def _takes_frames(step: Step) -> bool:
    return step.ports.has_process and not step.memory.across_videos


def _is(port: Port, kind: type) -> bool:
    return port.types == (kind,)
