"""Driving one stage's nodes over a stream of frames.

Every stream has exactly one slot per frame, which may hold `None`. So lining streams up takes no more than
a queue per input, and a late node merely lets its neighbours' queues grow for a while.
"""

import copy
import errno
from collections import deque
from collections.abc import Callable, Iterable, Mapping, Sequence
from time import thread_time
from typing import Any

import numpy as np

from watchgraph.core.errors import InputError, OutputError, WatchgraphError, describe
from watchgraph.core.fingerprint import digest
from watchgraph.core.node import Context, Memory, Node
from watchgraph.core.ports import Port
from watchgraph.core.recording import SourceFile, Span, Stamp
from watchgraph.graph.model import Link, Step
from watchgraph.plan.stages import Stage
from watchgraph.running.pulse import FRAME, STEP, Pulse, new_pulse

_MAX_LOADED = 256
_loaded: dict[str, Node] = {}


def loaded_node(step: Step) -> Node:
    """A fresh node that shares what `load` set up with the others of its kind in this process."""
    key = digest(step.type.use, id(step.type.load()), step.resolved, step.files_digest)
    if key not in _loaded:
        node = step.create()
        node.load()
        if len(_loaded) >= _MAX_LOADED:
            del _loaded[next(iter(_loaded))]
        _loaded[key] = node
    return copy.copy(_loaded[key])


def window_of(span: Span, reach: Memory) -> Span:
    return Span(span.start - reach.seconds - reach.sparse, span.end + reach.ahead)


def blame(step: Step, frame: int, what: str) -> str:
    return f"the node '{step.name}' ({step.type}) {what}" + f" at frame {frame}" * (frame >= 0)


def failure(step: Step, frame: int, error: BaseException, file: str = "") -> WatchgraphError:
    if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EROFS, errno.EFBIG):
        return OutputError(f"cannot write the results of '{step.name}': {error.strerror}")
    if isinstance(error, WatchgraphError):
        return type(error)(str(error))
    return InputError(f"{blame(step, frame, 'failed')}{f' of {file}' * bool(file)}: {describe(error)}")


class Inputs:
    """Turns the values on a node's links into the keyword arguments of one of its methods."""

    def __init__(self, step: Step, ports: Mapping[str, Port]) -> None:
        self.links: list[Link] = []
        self._ports: list[tuple[str, int, list[str] | None, bool]] = []
        self._unwired: dict[str, Any] = {}
        for name, port in ports.items():
            if wired := step.inputs.get(name):
                self._ports.append((name, len(self.links), list(wired) if port.many else None, port.optional))
                self.links += wired.values()
            else:
                self._unwired[name] = {} if port.many else None

    def arguments(self, values: Sequence[Any]) -> dict[str, Any] | None:
        """`values` are in the order of `links`. Gives `None` if a required input has no value."""
        given = self._unwired.copy()
        for name, first, labels, optional in self._ports:
            value = values[first]
            if labels:
                value = {label: v for label, v in zip(labels, values[first:], strict=False) if v is not None}
            if not optional and (not value if labels else value is None):
                return None
            given[name] = value
        return given

    @classmethod
    def of_video(
        cls, step: Step, ports: Mapping[str, Port], values: Mapping[Link, Any]
    ) -> dict[str, Any] | None:
        inputs = cls(step, ports)
        return inputs.arguments([values[link] for link in inputs.links])


class Running:
    """One node at work, with the queues into and out of it."""

    def __init__(self, step: Step, node: Node, window: Span) -> None:
        self.step, self.node, self.ports, self.window = step, node, step.ports, window
        self.stamps: deque[Stamp] = deque()
        self.inputs = Inputs(step, self.ports.process)
        self.queues: list[deque[Any]] = [deque() for _ in self.inputs.links]
        self.takers: dict[str, list[deque[Any]]] = {port: [] for port in self.ports.answers}
        self.seconds = 0.0
        self.file: SourceFile | None = None
        """Of the frame that the node was last given."""
        self._owed: deque[bool] = deque()
        """A late node's open slots: true for an answer it owes, false for a frame it was not given."""
        self._unchecked = set(self.ports.answers)
        self._missed_break = False

    def advance(self, pulse: Pulse) -> None:
        """Run on every frame whose inputs have all arrived."""
        stamps, queues, ports, (start, end, _) = self.stamps, self.queues, self.ports, self.window
        arguments, process, began = self.inputs.arguments, self.node.process, thread_time()
        while stamps and all(queues):
            at = stamps.popleft()
            given = arguments([*map(deque.popleft, queues)])
            if given is None or not start <= at.time < end:
                self._missed_break |= at.after_break
                if self._owed:
                    self._owed.append(False)
                else:
                    self._send(None)
                continue
            if ports.stamp:
                given[ports.stamp] = at._replace(after_break=True) if self._missed_break else at
            self._missed_break = False
            pulse[FRAME], self.file = at.frame, at.file
            if ports.late:
                self._owed.append(True)
                self._pay(process(**given) or ())
            else:
                self._send(process(**given))
        self.seconds += thread_time() - began

    def close(self) -> dict[Link, Any]:
        """Collect late answers and the values for the whole video."""
        began = thread_time()
        self._pay(self.node.flush())
        if self._owed:
            raise ValueError(
                f"{sum(self._owed)} frames got no answer; yield one for each, or None, by `flush`"
            )
        result = self.node.finish()
        values = {}
        for name, port in self.ports.results.items():
            value = getattr(result, name) if port.bundled and result is not None else result
            if value is not None and (fault := port.fault_in(value)):
                raise TypeError(fault)
            values[Link(self.step.name, name)] = value
        self.seconds += thread_time() - began
        return values

    def _pay(self, answers: Iterable[Any]) -> None:
        for answer in answers:
            if not self._owed:
                raise ValueError("it gave more answers than it was given frames")
            self._owed.popleft()
            self._send(answer)
            while self._owed and not self._owed[0]:
                self._owed.popleft()
                self._send(None)

    def _send(self, answer: Any) -> None:
        for name, port in self.ports.answers.items():
            value = getattr(answer, name) if port.bundled and answer is not None else answer
            if name in self._unchecked and value is not None:
                if fault := port.fault_in(value):
                    raise TypeError(fault)
                if not isinstance(value, np.ndarray) or value.any():
                    self._unchecked.remove(name)
            if type(value) is np.ndarray:
                # A node that drew on its input would blind the others that read it.
                value = value.view()
                value.flags.writeable = False
            for queue in self.takers[name]:
                queue.append(value)


class Runner:
    """Feed it frames with `push`, then `close` it. A node's error comes out naming the node and the frame."""

    def __init__(
        self,
        stage: Stage,
        context: Context,
        values: Mapping[Link, Any],
        pulse: Pulse | None = None,
        make: Callable[[Step], Node] = loaded_node,
    ) -> None:
        self.pulse = pulse = new_pulse() if pulse is None else pulse
        self.nodes: list[Running] = []
        self._stage, self._context, self._make = stage, context, make
        self._takers: dict[Link, list[deque[Any]]] = {link: [] for link in stage.imports}
        pulse[FRAME] = -1
        for number, step in enumerate(stage.steps):
            pulse[STEP], began = number, thread_time()
            running = Running(
                step, self._started(step, values), window_of(context.span, stage.reach[step.name])
            )
            running.seconds = thread_time() - began
            self._takers |= {Link(step.name, port): takers for port, takers in running.takers.items()}
            for link, queue in zip(running.inputs.links, running.queues, strict=True):
                self._takers[link].append(queue)
            self.nodes.append(running)
        self._driven = [
            (number, running)
            for number, running in enumerate(self.nodes)
            if running.ports.has_process and not running.step.memory.across_videos
        ]

    def _started(self, step: Step, values: Mapping[Link, Any]) -> Node:
        try:
            node = self._make(step)
            node.attach(self._context, step.name, self._stage.wanted[step.name])
            given = Inputs.of_video(step, step.ports.start, values)
            if given is None:
                raise ValueError("a value for the whole video that it needs is None")
            node.start(**given)
            if step.memory.across_videos and (given := Inputs.of_video(step, step.ports.process, values)):
                node.process(**given)
        except (Exception, SystemExit) as error:
            raise failure(step, -1, error) from error
        return node

    def renew(self, name: str, values: Mapping[Link, Any]) -> dict[Link, Any]:
        """Finish one node and give its values. A fresh one, started with `values`, takes the next frames."""
        running = next(running for running in self.nodes if running.step.name == name)
        try:
            finished = running.close()
        except (Exception, SystemExit) as error:
            raise failure(running.step, -1, error) from error
        running.node = self._started(running.step, values)
        return finished

    def listen(self, link: Link, queue: deque[Any]) -> None:
        self._takers[link].append(queue)

    def push(self, stamps: Sequence[Stamp], arrivals: Mapping[Link, Sequence[Any]]) -> None:
        """Some frames, with their values on the links that come from outside the stage."""
        for link, values in arrivals.items():
            for queue in self._takers[link]:
                queue += values
        pulse = self.pulse
        for number, running in self._driven:
            pulse[STEP] = number
            running.stamps += stamps
            try:
                running.advance(pulse)
            except (Exception, SystemExit) as error:
                file = running.file or stamps[0].file
                raise failure(running.step, int(pulse[FRAME]), error, file.name) from error

    def close(self) -> dict[Link, Any]:
        values: dict[Link, Any] = {}
        for number, running in enumerate(self.nodes):
            self.pulse[STEP] = number
            try:
                running.advance(self.pulse)
                self.pulse[FRAME] = -1
                values |= running.close()
            except (Exception, SystemExit) as error:
                raise failure(running.step, int(self.pulse[FRAME]), error) from error
        return values
