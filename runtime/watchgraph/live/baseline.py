"""A camera's baseline: the sums of all that it has seen, kept on disk, and what the graph makes of them."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from watchgraph.core.errors import WatchgraphError, describe
from watchgraph.core.node import Context
from watchgraph.core.recording import Recording
from watchgraph.graph.model import Graph, Link, Step
from watchgraph.live.files import replace_file
from watchgraph.live.plan import LivePlan
from watchgraph.plan.stages import stage_of
from watchgraph.running.runner import Runner, merged
from watchgraph.store.seal import Seal, pack


def values_without_frames(
    graph: Graph, steps: Iterable[Step], context: Context, values: Mapping[Link, Any]
) -> dict[Link, Any]:
    """`values`, and what each node gives when it is started and at once finished."""
    values = dict(values)
    for step in steps:
        values |= Runner(stage_of(graph, [step.name]), context, values).close()
    return values


def added_up(step: Step, video: Recording, pieces: Sequence[Any]) -> Any:
    pieces = [piece for piece in pieces if piece is not None]
    if len(pieces) < 2:
        return next(iter(pieces), None)
    return merged(step, video, pieces)


class LiveBaseline:
    def __init__(self, plan: LivePlan, path: Path, seal: Seal, say: Callable[[str], None]) -> None:
        self._plan, self._path, self._seal = plan, path, seal
        self._sums: dict[Link, Any] = {}
        self.values: dict[Link, Any] = {}
        """What the stream's nodes start with. It is another object whenever it has changed."""
        self.trouble = ""
        """Why the last values could not be brought up to date."""
        self._packed = b""
        try:
            self._sums = seal.open(path.read_bytes()) if path.exists() else {}
        except Exception as error:
            say(f"what was learned before cannot be read, and is learned anew: {describe(error)}")

    def learn(self, video: Recording, seen: Mapping[Link, Any]) -> None:
        steps = self._plan.graph.steps
        for link, value in seen.items():
            self._sums[link] = added_up(steps[link.node], video, [self._sums.get(link), value])
        replace_file(self._path, self._seal.close(pack("the baseline", self._sums)), durable=True)

    def update(self, video: Recording) -> None:
        try:
            self.calibrate(video)
        except WatchgraphError as error:
            self.trouble = str(error)

    def calibrate(self, video: Recording) -> None:
        plan, values = self._plan, dict[Link, Any]()
        names = {step.name for step in (*plan.learning, *plan.calibrating)}
        for step in (step for step in plan.graph.steps.values() if step.name in names):
            sums = {link: value for link, value in self._sums.items() if link.node == step.name}
            values |= sums or values_without_frames(plan.graph, [step], Context(video), values)
        taken = [link for step in plan.stream.steps for link in step.links if plan.graph.port(link).per_video]
        values = {link: values[link] for link in taken}
        self.trouble = ""
        if (packed := pack("the baseline", values)) != self._packed:
            self.values, self._packed = values, packed
