"""The last stage: publishing each video's files, feeding the whole-run nodes, and writing `run.json`."""

from collections.abc import Callable
from time import thread_time
from typing import Any

from watchgraph.core.errors import InputError, UsageError
from watchgraph.core.node import Context, Node
from watchgraph.core.recording import Recording
from watchgraph.core.status import RunStatus
from watchgraph.graph.model import Step
from watchgraph.plan.draw import svg
from watchgraph.plan.jobs import Job
from watchgraph.running.outcome import Outcome, failed_outcome
from watchgraph.running.pulse import new_pulse
from watchgraph.running.runner import Inputs, failure, loaded_node
from watchgraph.running.work import Work
from watchgraph.store.output import RUN_FILE, OutputFolder


class Gatherer:
    def __init__(
        self, work: Work, output: OutputFolder, status: RunStatus, elapsed: Callable[[], float]
    ) -> None:
        self.work, self.output, self.status, self.elapsed = work, output, status, elapsed
        self.context = Context(Recording(0, 0), output.scratch / "run", run=status)
        self.context.draw_graph = lambda: svg(work.plan, status.node_seconds)
        self.nodes: list[tuple[Step, Node]] = []
        status.node_seconds = dict.fromkeys(work.plan.graph.steps, 0.0)
        for step in work.plan.final.steps:
            node = self._call(step, loaded_node, step)
            node.attach(self.context, step.name)
            self._call(step, node.start)
            self.nodes.append((step, node))
        self._check_new_paths()

    def add(self, job: Job, outcome: Outcome) -> None:
        work = self.work
        try:
            values = {} if outcome.failed else work.values(job, work.plan.final)
        except InputError as error:
            outcome = failed_outcome(job.video, str(error))
        if not outcome.failed:
            self.context.video, self.context.reader = job.video, work.reader(job.video, new_pulse())
            for step, node in list(self.nodes):
                if (given := Inputs.of_video(step, step.ports.process, values)) is not None:
                    self._try(step, node, node.process, **given)
            self._check_new_paths()
            disposable = work.cache.root.is_relative_to(self.output.scratch)
            for key in job.stage_keys:
                self.output.publish(work.cache.entry(key) / "files", move=disposable)
        for name, seconds in outcome.seconds.items():
            self.status.node_seconds[name] += seconds
        self.status.videos += outcome.videos

    def finish(self) -> None:
        status = self.status
        self.context.reader = None
        status.wall_seconds = round(self.elapsed(), 3)
        for step, node in list(self.nodes):
            self._try(step, node, node.finish)
        self.context.folder.mkdir(exist_ok=True)
        status.files = sorted(file.name for file in self.context.folder.iterdir() if file.is_file())
        self.output.publish(self.context.folder, move=True, lasting=self.context.lasting)
        status.node_seconds = {name: round(seconds, 4) for name, seconds in status.node_seconds.items()}
        status.wall_seconds = round(self.elapsed(), 3)
        (self.context.folder / RUN_FILE).write_text(status.to_json())
        self.output.publish(self.context.folder, move=True)

    def _check_new_paths(self) -> None:
        """A user's file in the way is best met before the earlier results are cleared."""
        while self.context.unchecked:
            name = self.context.unchecked.pop().relative_to(self.context.folder).as_posix()
            if not (self.output.path / name).is_dir():
                self.output.check_free(name)

    def _try(self, step: Step, node: Node, method: Callable[..., Any], /, **kwargs: Any) -> None:
        """A node that fails is dropped and named in the status. The others' files are still published."""
        try:
            self._call(step, method, **kwargs)
        except (InputError, UsageError) as error:
            self.status.error = self.status.error or str(error)
            self.nodes.remove((step, node))

    def _call(self, step: Step, method: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
        began = thread_time()
        try:
            return method(*args, **kwargs)
        except (Exception, SystemExit) as error:
            raise failure(step, -1, error) from error
        finally:
            self.status.node_seconds[step.name] += thread_time() - began
