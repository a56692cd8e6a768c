"""Running one node by itself, and checking that it keeps the contract."""

import copy
import dataclasses
from collections import deque
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from types import SimpleNamespace
from typing import Any

import numpy as np

from watchgraph.core.errors import WatchgraphError
from watchgraph.core.node import STATELESS, Context, Node, settings_model
from watchgraph.core.pictures import Frame
from watchgraph.core.ports import Port, ports_of
from watchgraph.core.recording import Recording, SourceFile, Stamp
from watchgraph.graph.model import Link, Step
from watchgraph.graph.registry import find_node
from watchgraph.media.picture import ArrayFrame
from watchgraph.media.reader import Reader
from watchgraph.plan.stages import Kind, Stage
from watchgraph.running.runner import Runner
from watchgraph.store.seal import pack


@dataclass
class NodeRun:
    answers: list[Any]
    """One per frame."""
    result: Any
    """What `finish` returned."""
    files: dict[str, bytes]
    """What the node wrote, by path below the output folder."""
    blind: list[tuple[float, float, str]]
    """What it could not judge: from, to and why."""
    delay: float
    """The most seconds of footage that it was given after a frame without answering for it."""


def run_node(
    node: Node, *, video: Recording | None = None, stamps: Sequence[Stamp] | None = None, **inputs: Any
) -> NodeRun:
    """Drive a node with `node`'s settings as the engine would.

    Give a list with a value per frame for each input of `process` (a dict of such lists for an input that
    takes several nodes), and one value for each input of `start`. Arrays will do for a `Frame`. By default
    the video has the size of the first picture and 25 frames a second. The node has a reader if `video`
    names real files. Its errors come out as they were raised.
    """
    ports = ports_of(type(node))
    if unknown := inputs.keys() - ports.inputs.keys():
        raise TypeError(f"{type(node).__name__} has no input '{min(unknown)}'; it has {list(ports.inputs)}")
    if node.remembers().scope == "run":
        raise TypeError("test a whole-run node in a graph, with watchgraph.run")
    if missing := [name for name, port in ports.inputs.items() if name not in inputs and not port.optional]:
        raise TypeError(f"{type(node).__name__} needs the input '{missing[0]}'")
    video, stamps = _setting(node, video, stamps, inputs)
    wires = {name: inputs[name] if ports.inputs[name].many else {name: inputs[name]} for name in inputs}
    links = {name: {label: Link(name, label) for label in wired} for name, wired in wires.items()}
    values = {Link(name, label): value for name, wired in wires.items() for label, value in wired.items()}
    streams = {
        link: [_as_input(ports.process[link.node], value) for value in stream]
        for link, stream in values.items()
        if link.node in ports.process and not ports.across_videos
    }
    settings = {name: getattr(node, name) for name in settings_model(type(node)).model_fields}
    step = Step("node", "", find_node(type(node)), settings, {}, (), "", STATELESS, False, links)
    stage = Stage.of([step], (Link("node", port) for port in ports.outputs), Kind.IN_ORDER)
    answers: dict[str, deque[Any]] = {name: deque() for name in ports.answers}
    delay = 0.0
    with TemporaryDirectory() as folder:
        reader = Reader(video) if video.files[0].path != SourceFile().path else None
        try:
            fresh = copy.copy(node)
            fresh.load()
            context = Context(video, Path(folder), reader)
            runner = Runner(stage, context, values, make=lambda _: fresh)
            for name, taken in answers.items():
                runner.listen(Link("node", name), taken)
            for row, at in enumerate(stamps):
                runner.push([at], {link: [stream[row]] for link, stream in streams.items()})
                if (due := min(map(len, answers.values()), default=row + 1)) <= row:
                    delay = max(delay, at.time - stamps[due].time)
            results = {link.port: [value] for link, value in runner.close().items()}
        except WatchgraphError as error:
            raise error.__cause__ or error from None
        files = {
            p.relative_to(folder).as_posix(): p.read_bytes() for p in Path(folder).rglob("*") if p.is_file()
        }
    return NodeRun(
        _joined(ports.answers, answers) or [None] * len(stamps),
        next(iter(_joined(ports.results, results)), None),
        files,
        context.blind,
        delay,
    )


def check_node(
    node: Node,
    *,
    video: Recording | None = None,
    stamps: Sequence[Stamp] | None = None,
    tolerance: float = 0.02,
    **inputs: Any,
) -> NodeRun:
    """Run the node as `run_node` does, and raise `AssertionError` if it breaks the contract.

    It must answer every frame with its declared types, leave its inputs alone, repeat itself exactly, and
    give values that can be stored, no later than `answers_within` says. If it claims to be stateless, it must
    answer the same from a cold start at a later frame. If it claims a warm-up, then after that warm-up no
    more than `tolerance` of the numbers in its answers may differ by over a tenth. Give it more footage than
    the warm-up lasts.
    """
    ports, untouched = ports_of(type(node)), copy.deepcopy(inputs)
    video, stamps = _setting(node, video, stamps, inputs)
    first = run_node(node, video=video, stamps=stamps, **inputs)
    _require(not _difference(inputs, untouched), "it changed its inputs, which other nodes share")
    again = run_node(node, video=video, stamps=stamps, **inputs)
    _require(not _difference(first, again), "two runs differ: seed randomness, and set state up in `start`")
    for name, port in ports.answers.items():
        values = [getattr(answer, name, None) if port.bundled else answer for answer in first.answers]
        for fault in (port.fault_in(value) for value in values if value is not None):
            _require(fault is None, str(fault))
        if not port.pixels:
            pack(Link("node", name), values)
    if (claim := node.answers_within()) is not None:
        _require(
            first.delay <= claim + 1e-6,
            f"it claims to answer within {claim:g} s, but held an answer back for over {first.delay:g} s",
        )
    if ports.merges and first.result is not None:
        fresh = copy.copy(node)
        fresh.attach(Context(video))
        merged = fresh.merge_pieces([first.result])
        _require(not _difference(first.result, merged), "merging a video's only piece changes its value")
    memory = node.remembers()
    if memory.scope != "segment" or ports.results:
        return first
    lead = memory.seconds + memory.sparse
    cuts = [row for row in {1, len(stamps) // 3} if 0 < row < len(stamps)]
    cuts = [row for row in cuts if stamps[row].time + lead <= stamps[-1].time]
    _require(
        bool(cuts), f"it needs {memory}: give it more frames than that, so that the claim can be checked"
    )
    for cut in cuts:
        later = {
            name: _from(cut, value) if name in ports.process else value for name, value in inputs.items()
        }
        cold = run_node(node, video=video, stamps=stamps[cut:], **later)
        warm = next(row for row in range(cut, len(stamps)) if stamps[row].time >= stamps[cut].time + lead)
        differs = _difference(first.answers[warm:], cold.answers[warm - cut :], slack=0.1 if lead else 0.0)
        _require(
            differs <= (tolerance if lead else 0),
            f"it claims to be {memory}, but started at frame {cut}, {differs:.1%} of its answers differ",
        )
    return first


def _require(holds: bool, fault: str) -> None:
    if not holds:
        raise AssertionError(f"the node breaks the contract: {fault}")


def _setting(
    node: Node, video: Recording | None, stamps: Sequence[Stamp] | None, inputs: Mapping[str, Any]
) -> tuple[Recording, Sequence[Stamp]]:
    ports = ports_of(type(node))
    per_frame = [inputs[name] for name in ports.process if name in inputs and not ports.across_videos]
    streams = [
        stream for given in per_frame for stream in (given.values() if isinstance(given, dict) else [given])
    ]
    if video is None:
        firsts = (
            stream[0].gray(0) if isinstance(stream[0], Frame) else stream[0]
            for stream in streams
            if len(stream)
        )
        height, width = next(
            (p.shape[:2] for p in firsts if isinstance(p, np.ndarray) and p.ndim > 1), (240, 320)
        )
        video = Recording(width, height)
    if stamps is None:
        stamps = [
            Stamp(row, row / video.rate, False, video.files[0])
            for row in range(max(map(len, streams), default=0))
        ]
    return video, stamps


def _as_input(port: Port, value: Any) -> Any:
    return ArrayFrame(value) if port.types == (Frame,) and isinstance(value, np.ndarray) else value


def _from(row: int, stream: Any) -> Any:
    return (
        {label: values[row:] for label, values in stream.items()}
        if isinstance(stream, dict)
        else stream[row:]
    )


def _joined(ports: Mapping[str, Port], values: Mapping[str, Iterable[Any]]) -> list[Any]:
    """The node's own answers, from those of its ports."""
    if any(port.bundled for port in ports.values()):
        return [
            SimpleNamespace(**dict(zip(values, row, strict=True)))
            for row in zip(*values.values(), strict=True)
        ]
    return list(next(iter(values.values()), ()))


def _difference(a: Any, b: Any, slack: float = 0.0) -> float:
    """The share of `a` that differs from `b`: 0 for none, 1 for all."""
    if isinstance(a, Frame) and isinstance(b, Frame):
        return _difference(a.color(0), b.color(0))
    if isinstance(a, np.ndarray | float | np.number) and isinstance(b, np.ndarray | float | np.number):
        a, b = np.asarray(a), np.asarray(b)
        if a.shape != b.shape or not a.size:
            return float(a.shape != b.shape)
        same = np.isclose(a, b, rtol=slack, atol=0, equal_nan=True) if a.dtype.kind in "fiu" else a == b
        return 1.0 - float(np.mean(same))
    if type(a) is not type(b):
        return 1.0
    if isinstance(a, Mapping):
        return _difference(list(a.values()), list(b.values()), slack) if list(a) == list(b) else 1.0
    if isinstance(a, list | tuple):
        if len(a) != len(b):
            return 1.0
        return sum(_difference(x, y, slack) for x, y in zip(a, b, strict=True)) / max(1, len(a))
    if dataclasses.is_dataclass(a):
        names = [field.name for field in dataclasses.fields(a)]
        return _difference([getattr(a, name) for name in names], [getattr(b, name) for name in names], slack)
    return _difference(vars(a), vars(b), slack) if hasattr(a, "__dict__") and a is not b else float(a != b)
