"""Driving one stage's nodes over a stream of frames.

Every stream has exactly one slot per frame, which may hold `None`. So lining streams up takes no more than
a queue per input, and a late node merely lets its neighbours' queues grow for a while.
"""

import copy
import errno
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, MutableSequence, Sequence
from itertools import compress, islice, repeat
from time import thread_time
from types import NoneType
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
Queue = MutableSequence[Any]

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


def merged(step: Step, video: Recording, pieces: list[Any]) -> Any:
    """A node's value for the whole video, from those that it gave for the pieces."""
    try:
        node = step.create()
        node.attach(Context(video), step.name)
        return node.merge_pieces(pieces)
    except Exception as error:
        raise failure(step, None, error) from error


class Inputs:
    """Turns the values on a node's links into the arguments of one of its methods."""

    def __init__(self, step: Step, ports: Mapping[str, Port]) -> None:
        self._ports = [(name, port, step.inputs.get(name, {})) for name, port in ports.items()]
        self.links = [link for *_, wired in self._ports for link in wired.values()]

    def of_calls(self, values: Mapping[Link, list[Any]], count: int) -> tuple[dict[str, Any], set[int]]:
        """Each port's argument in `count` calls, and the calls for which a required input has no value."""
        columns, lacking = {}, set[int]()
        for name, port, wired in self._ports:
            if port.many:
                column: list[Any] = [{} for _ in range(count)]
                for label, link in wired.items():
                    for given, value in zip(column, values[link], strict=True):
                        if value is not None:
                            given[label] = value
            else:
                column = values[next(iter(wired.values()))] if wired else [None] * count
            if wired and not port.optional:
                lacking.update([n for n, v in enumerate(column) if v is None or (port.many and not v)])
            columns[name] = column
        return columns, lacking

    @classmethod
    def of_video(
        cls, step: Step, ports: Mapping[str, Port], values: Mapping[Link, Any]
    ) -> dict[str, Any] | None:
        inputs = cls(step, ports)
        columns, lacking = inputs.of_calls({link: [values[link]] for link in inputs.links}, 1)
        return None if lacking else {name: column[0] for name, column in columns.items()}


class _Outlet:
    """One output of a node: its answers are checked, counted and handed to those that take them."""

    def __init__(self, port: Port) -> None:
        self.port, self.log = port, PortLog()
        self.takers: list[Queue] = []
        self.answers: list[Any] = []
        self._checked: set[type] = {NoneType}
        self._last_array: NDArray[Any] | None = None
        self._arrays_checked = False

    def add(self, answer: Any) -> None:
        value = getattr(answer, self.port.name) if self.port.bundled and answer is not None else answer
        self.answers.append(value if type(value) in self._checked else self._checked_value(value))

    def _checked_value(self, value: Any) -> Any:
        is_array = type(value) is np.ndarray
        if not (is_array and self._arrays_checked) and (fault := self.port.fault_in(value)):
            raise TypeError(fault)
        if not is_array:
            self._checked.add(type(value))
            return value
        # A black mask does not show whether the node marks things with 255.
        self._arrays_checked = self._arrays_checked or value.any()
        # The node may fill the same array for each frame, and a taker must not draw on it.
        is_reused, self._last_array = self._last_array is None or value is self._last_array, value
        value = value.copy() if is_reused else value.view()
        value.flags.writeable = False
        return value

    def send(self, slots: list[bool | None]) -> None:
        answers, self.answers = self.answers, []
        if len(answers) < len(slots):
            given = iter(answers)
            answers = [None if slot is None else next(given) for slot in slots]
        self.log.count(compress(answers, slots))
        for queue in self.takers:
            queue.extend(answers)


class Running:
    """One node at work, with the queues into and out of it."""

    def __init__(self, step: Step, context: Context, margin: Memory) -> None:
        self.step, self.ports, self.context = step, step.ports, context
        self.node: Node
        self.stamps: list[Stamp] = []
        self.inputs = Inputs(step, self.ports.process)
        self.queues: dict[Link, list[Any]] = {link: [] for link in self.inputs.links}
        self.outlets = [_Outlet(port) for port in self.ports.answers.values()]
        logs = {outlet.port.name: outlet.log for outlet in self.outlets}
        self.log = NodeLog(
            outputs=logs | {name: PortLog() for name in self.ports.results}, blind=context.blind
        )
        self.at: Stamp | None = None
        """The frame that the node is working on."""
        self._window = window_of(context.span, margin)
        self._slots: list[bool | None] = []
        """Per frame not yet sent on: whether it is the piece's own, or `None` if the node was not called."""
        self._owed = 0
        self._missed_break = False

    def advance(self, pulse: Pulse) -> None:
        """Run on every frame whose inputs have all arrived."""
        if count := min(map(len, (self.stamps, *self.queues.values()))):
            values = {link: _take(queue, count) for link, queue in self.queues.items()}
            self._send(self._answers(_take(self.stamps, count), *self.inputs.of_calls(values, count), pulse))

    def close(self) -> dict[Link, Any]:
        """Collect late answers and the values for the whole video."""
        self.at = None
        self._send(self.node.flush())
        if self._owed:
            raise ValueError(f"{self._owed} frames got no answer; yield one for each, or None, by `flush`")
        result = self.node.finish()
        values = {}
        for name, port in self.ports.results.items():
            value = getattr(result, name) if port.bundled and result is not None else result
            if value is not None and (fault := port.fault_in(value)):
                raise TypeError(fault)
            self.log.outputs[name].count([value])
            values[Link(self.step.name, name)] = value
        return values

    def _answers(
        self, stamps: list[Stamp], columns: dict[str, Any], lacking: set[int], pulse: Pulse
    ) -> Iterator[Any]:
        ports, (start, end, _), (own_start, own_end, _) = self.ports, self._window, self.context.span
        slots = [own_start <= at.time < own_end if start <= at.time < end else None for at in stamps]
        for number in lacking:
            slots[number] = None
        self._slots += slots
        self._owed += len(slots) - slots.count(None)
        self.log.calls += slots.count(True)
        if self._missed_break or None in slots:
            self._carry_breaks(stamps, slots)
        process, late = self.node.process, ports.late
        given = [stamps if name == ports.stamp else columns[name] for name in ports.parameters]
        for at, slot, row in zip(
            stamps, slots, zip(*given, strict=True) if given else repeat(()), strict=False
        ):
            if slot is not None:
                self.at, pulse[FRAME] = at, at.frame
                if ports.by_position:
                    answer = process(*row)
                else:
                    answer = process(**dict(zip(ports.parameters, row, strict=True)))
                if late:
                    yield from answer or ()
                else:
                    yield answer

    def _carry_breaks(self, stamps: list[Stamp], slots: list[bool | None]) -> None:
        """A break at a frame that the node is not given shows at the next one that it is."""
        for number, slot in enumerate(slots):
            if slot is None:
                self._missed_break |= stamps[number].after_break
            elif self._missed_break:
                stamps[number], self._missed_break = stamps[number]._replace(after_break=True), False

    def _send(self, answers: Iterable[Any]) -> None:
        count = 0
        for answer in answers:
            count += 1
            for outlet in self.outlets:
                outlet.add(answer)
        ready = len(self._slots)
        if (owed := self._owed - count) < 0:
            raise ValueError("it gave more answers than it was given frames")
        if owed:
            called = (number for number, slot in enumerate(self._slots) if slot is not None)
            ready = next(islice(called, count, None))
        slots, self._owed = _take(self._slots, ready), owed
        for outlet in self.outlets:
            outlet.send(slots)


def _take(queue: list[Any], count: int) -> list[Any]:
    taken, queue[:count] = queue[:count], []
    return taken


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
        self._takers: defaultdict[Link, list[Queue]] = defaultdict(list)
        for step in stage.steps:
            own = context if isinstance(context, Context) else context(step)
            running = self.nodes[step.name] = Running(step, own, stage.margins[step.name])
            self.call(running, self._start, running, values)
            self._takers |= {Link(step.name, outlet.port.name): outlet.takers for outlet in running.outlets}
            for link, queue in running.queues.items():
                self.listen(link, queue)
        self._driven = [
            node for node in self.nodes.values() if node.ports.has_process and not node.ports.across_videos
        ]

    def listen(self, link: Link, queue: Queue) -> None:
        self._takers[link].append(queue)

    def push(self, stamps: Sequence[Stamp], arrivals: Mapping[Link, Sequence[Any]]) -> None:
        """Some frames, with their values on the links that come from outside the stage."""
        for link, values in arrivals.items():
            for queue in self._takers[link]:
                queue.extend(values)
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
