"""Driving one stage's nodes over a stream of frames.

Every stream has exactly one slot per frame, which may hold `None`. So lining streams up takes no more than
a queue per input, and a late node merely lets its neighbours' queues grow for a while.
"""

import copy
import errno
from collections import defaultdict, deque
from collections.abc import Callable, Iterable, Mapping, Sequence
from time import thread_time
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from watchgraph.core.errors import InputError, OutputError, WatchgraphError, describe
from watchgraph.core.fingerprint import digest
from watchgraph.core.node import Context, Memory, Node
from watchgraph.core.ports import Port
from watchgraph.core.recording import Recording, Span, Stamp
from watchgraph.graph.model import Link, Step
from watchgraph.media.reader import Reader
from watchgraph.plan.stages import Stage
from watchgraph.running.pulse import FRAME, NODE, Pulse, new_pulse
from watchgraph.running.tally import NodeLog, PortLog

Result = TypeVar("Result")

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


def window_of(span: Span, margin: Memory) -> Span:
    return Span(span.start - margin.seconds - margin.sparse, span.end + margin.ahead)


def blame(step: Step, frame: int, what: str) -> str:
    return f"the node '{step.name}' ({step.type}) {what}" + f" at frame {frame}" * (frame >= 0)


def failure(step: Step, at: Stamp | None, error: BaseException) -> WatchgraphError:
    if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EROFS, errno.EFBIG):
        return OutputError(f"cannot write the results of '{step.name}': {error.strerror}")
    if isinstance(error, WatchgraphError):
        return type(error)(str(error))
    culprit = f"{blame(step, at.frame, 'failed')} of {at.file.name}" if at else blame(step, -1, "failed")
    return InputError(f"{culprit}: {describe(error)}")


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

    def __init__(self, step: Step, context: Context, margin: Memory) -> None:
        self.step, self.ports, self.context = step, step.ports, context
        self.node: Node
        self.stamps: deque[Stamp] = deque()
        self.inputs = Inputs(step, self.ports.process)
        self.queues: list[deque[Any]] = [deque() for _ in self.inputs.links]
        self.takers: dict[str, list[deque[Any]]] = {port: [] for port in self.ports.answers}
        self.log = NodeLog(outputs={port: PortLog() for port in self.ports.outputs}, blind=context.blind)
        self.at: Stamp | None = None
        """The frame that the node is working on."""
        self._window = window_of(context.span, margin)
        self._owed: deque[bool | None] = deque()
        """A late node's open slots: whether the frame is the piece's own, or `None` if it was not given."""
        self._unchecked = set(self.ports.answers)
        self._last_arrays: dict[str, NDArray[Any]] = {}
        self._missed_break = False

    def advance(self, pulse: Pulse) -> None:
        """Run on every frame whose inputs have all arrived."""
        stamps, queues, ports, (start, end, _) = self.stamps, self.queues, self.ports, self._window
        arguments, process, span = self.inputs.arguments, self.node.process, self.context.span
        while stamps and all(queues):
            at = stamps.popleft()
            given = arguments([*map(deque.popleft, queues)])
            if given is None or not start <= at.time < end:
                self._missed_break |= at.after_break
                if self._owed:
                    self._owed.append(None)
                else:
                    self._send(None)
                continue
            if ports.stamp:
                given[ports.stamp] = at._replace(after_break=True) if self._missed_break else at
            self._missed_break, self.at, pulse[FRAME] = False, at, at.frame
            self.log.calls += (is_own := span.start <= at.time < span.end)
            if ports.late:
                self._owed.append(is_own)
                self._pay(process(**given) or ())
            else:
                self._send(process(**given), is_own)

    def close(self) -> dict[Link, Any]:
        """Collect late answers and the values for the whole video."""
        self.at = None
        self._pay(self.node.flush())
        if unanswered := len(self._owed) - self._owed.count(None):
            raise ValueError(f"{unanswered} frames got no answer; yield one for each, or None, by `flush`")
        result = self.node.finish()
        values = {}
        for name, port in self.ports.results.items():
            value = getattr(result, name) if port.bundled and result is not None else result
            if value is not None:
                if fault := port.fault_in(value):
                    raise TypeError(fault)
                self.log.outputs[name].count(value)
            values[Link(self.step.name, name)] = value
        return values

    def _pay(self, answers: Iterable[Any]) -> None:
        for answer in answers:
            if not self._owed:
                raise ValueError("it gave more answers than it was given frames")
            self._send(answer, bool(self._owed.popleft()))
            while self._owed and self._owed[0] is None:
                self._send(self._owed.popleft())

    def _send(self, answer: Any, is_own: bool = False) -> None:
        for name, port in self.ports.answers.items():
            value = getattr(answer, name) if port.bundled and answer is not None else answer
            if value is not None:
                if name in self._unchecked:
                    if fault := port.fault_in(value):
                        raise TypeError(fault)
                    if not isinstance(value, np.ndarray) or value.any():
                        self._unchecked.remove(name)
                if is_own:
                    self.log.outputs[name].count(value)
                if type(value) is np.ndarray:
                    value = self._protected(name, value)
            for queue in self.takers[name]:
                queue.append(value)

    def _protected(self, port: str, array: NDArray[Any]) -> NDArray[Any]:
        """From a reader that would draw on it, and from a maker that fills the same array for each frame."""
        last, self._last_arrays[port] = self._last_arrays.get(port, array), array
        array = array.copy() if array is last else array.view()
        array.flags.writeable = False
        return array


class Runner:
    """Feed it frames with `push`, then `close` it. A node's error comes out naming the node and the frame.

    `context` is one for all the nodes, or makes one for each. A node that takes videos in place of frames is
    given the one that `values` are of, if any, and others through `add_video`.
    """

    def __init__(
        self,
        stage: Stage,
        context: Context | Callable[[Step], Context],
        values: Mapping[Link, Any],
        pulse: Pulse | None = None,
        make: Callable[[Step], Node] = loaded_node,
    ) -> None:
        self.pulse = new_pulse() if pulse is None else pulse
        self.nodes: dict[str, Running] = {}
        self._stage, self._make = stage, make
        self._takers: defaultdict[Link, list[deque[Any]]] = defaultdict(list)
        for step in stage.steps:
            own = context if isinstance(context, Context) else context(step)
            running = self.nodes[step.name] = Running(step, own, stage.margins[step.name])
            self.call(running, self._start, running, values)
            self._takers |= {Link(step.name, port): takers for port, takers in running.takers.items()}
            for link, queue in zip(running.inputs.links, running.queues, strict=True):
                self._takers[link].append(queue)
        self._driven = [
            node for node in self.nodes.values() if node.ports.has_process and not node.ports.across_videos
        ]

    def listen(self, link: Link, queue: deque[Any]) -> None:
        self._takers[link].append(queue)

    def push(self, stamps: Sequence[Stamp], arrivals: Mapping[Link, Sequence[Any]]) -> None:
        """Some frames, with their values on the links that come from outside the stage."""
        for link, values in arrivals.items():
            for queue in self._takers[link]:
                queue += values
        for running in self._driven:
            running.stamps += stamps
            self.call(running, running.advance, self.pulse)

    def add_video(self, video: Recording, reader: Reader, values: Mapping[Link, Any]) -> None:
        for running in self.nodes.values():
            running.context.video, running.context.reader = video, reader
            self.call(running, _take_video, running, values)

    def renew(self, name: str, values: Mapping[Link, Any]) -> dict[Link, Any]:
        """Finish one node and give its values. A fresh one, started with `values`, takes the next frames."""
        running = self.nodes[name]
        finished = self.call(running, running.close)
        self.call(running, self._start, running, values)
        return finished

    def close(self) -> dict[Link, Any]:
        values: dict[Link, Any] = {}
        for running in self.nodes.values():
            self.call(running, running.advance, self.pulse)
            self.pulse[FRAME] = -1
            values |= self.call(running, running.close)
        return values

    def call(self, running: Running, method: Callable[..., Result], *args: Any) -> Result:
        """Do something in a node's name: it is charged the time, and blamed for an error."""
        self.pulse[NODE], began = running.step.name, thread_time()
        try:
            return method(*args)
        except (Exception, SystemExit) as error:
            raise failure(running.step, running.at, error) from error
        finally:
            running.log.seconds += thread_time() - began

    def _start(self, running: Running, values: Mapping[Link, Any]) -> None:
        step = running.step
        running.node = self._make(step)
        running.node.attach(running.context, step.name, self._stage.wanted[step.name])
        given = Inputs.of_video(step, step.ports.start, values)
        if given is None:
            raise ValueError("a value for the whole video that it needs is None")
        running.node.start(**given)
        if step.ports.across_videos and values:
            _take_video(running, values)


def _take_video(running: Running, values: Mapping[Link, Any]) -> None:
    if (given := Inputs.of_video(running.step, running.ports.process, values)) is not None:
        running.log.calls += 1
        running.node.process(**given)
