"""The last stage: feeding the whole-run nodes, and writing `run.json`."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from time import thread_time
from typing import Any

from watchgraph.core.errors import InputError, UsageError
from watchgraph.core.node import Context, Node
from watchgraph.core.recording import Recording
from watchgraph.core.status import RunStatus
from watchgraph.graph.model import Link, Step
from watchgraph.media.reader import Reader
from watchgraph.plan.draw import svg
from watchgraph.plan.stages import Plan
from watchgraph.running.runner import Inputs, failure, loaded_node
from watchgraph.store.output import RUN_FILE


class WholeRun:
    """The whole-run nodes of all the cameras' plans, one of each name. They write into `folder`."""

    def __init__(self, plans: Sequence[Plan], folder: Path, status: RunStatus) -> None:
        self.status = status
        self.context = Context(Recording(0, 0), folder, run=status)
        self.context.draw_graph = lambda: svg(plans[0], status.node_seconds)
        self.calls: Counter[str] = Counter()
        self.nodes: dict[str, tuple[Step, Node]] = {}
        status.node_seconds = {name: 0.0 for plan in plans for name in plan.graph.steps} | status.node_seconds
        for step in (step for plan in plans for step in plan.final.steps):
            if step.name not in self.nodes:
                node = self._call(step, loaded_node, step)
                node.attach(self.context, step.name)
                self._call(step, node.start)
                self.nodes[step.name] = step, node
            elif (self.nodes[step.name][0].type, self.nodes[step.name][0].resolved) != (
                step.type,
                step.resolved,
            ):
                raise UsageError(f"'{step.name}' serves the whole run, so it cannot be set for one camera")

    def add(self, plan: Plan, video: Recording, values: Mapping[Link, Any], reader: Reader | None) -> None:
        self.context.video, self.context.reader = video, reader
        for step in (step for step in plan.final.steps if step.name in self.nodes):
            if (given := Inputs.of_video(step, step.ports.process, values)) is not None:
                self.calls[step.name] += 1
                self._try(step, self.nodes[step.name][1].process, **given)

    def finish(self, elapsed: Callable[[], float] = float) -> None:
        """Draw up the account, finish the nodes, and write `run.json` beside their files."""
        status, folder = self.status, self.context.folder
        self.context.reader = None
        status.wall_seconds = round(elapsed(), 3)
        status.draw_up_account()
        self.finish_nodes()
        folder.mkdir(exist_ok=True)
        status.files = sorted(file.name for file in folder.iterdir() if file.is_file())
        status.node_seconds = {name: round(seconds, 4) for name, seconds in status.node_seconds.items()}
        status.wall_seconds = round(elapsed(), 3)
        (folder / RUN_FILE).write_text(status.to_json())

    def finish_nodes(self) -> None:
        for step, node in list(self.nodes.values()):
            self._try(step, node.finish)

    def _try(self, step: Step, method: Callable[..., Any], /, **kwargs: Any) -> None:
        """A node that fails is dropped and named in the status. The others' files are still published."""
        try:
            self._call(step, method, **kwargs)
        except (InputError, UsageError) as error:
            self.status.error = self.status.error or str(error)
            del self.nodes[step.name]

    def _call(self, step: Step, method: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
        began = thread_time()
        try:
            return method(*args, **kwargs)
        except (Exception, SystemExit) as error:
            raise failure(step, None, error) from error
        finally:
            self.status.node_seconds[step.name] += thread_time() - began
