"""A node's ports, read from the annotations of its methods."""

import inspect
import re
from collections.abc import Callable, Generator, Iterable, Iterator
from dataclasses import dataclass
from types import NoneType, UnionType
from typing import Any, Union, get_args, get_origin, get_type_hints

import numpy as np

from watchgraph.core.node import Memory, Node, Outputs, Source, per_class, settings_model
from watchgraph.core.pictures import Color, Frame, Gray, Mask, holds_pixels
from watchgraph.core.recording import Stamp


@dataclass(frozen=True)
class Port:
    name: str
    types: tuple[Any, ...]
    per_video: bool = False
    optional: bool = False
    many: bool = False
    """Takes any number of nodes, as a dict by name."""
    bundled: bool = False
    """A field of an `Outputs`."""

    @property
    def pixels(self) -> bool:
        return any(map(holds_pixels, self.types))

    @property
    def type_name(self) -> str:
        return " | ".join(map(_name_of, self.types)) + (" per video" if self.per_video else "")

    def __str__(self) -> str:
        return f"{self.name}: {self.type_name}{', several' * self.many}{', optional' * self.optional}"

    def accepts(self, output: "Port") -> bool:
        return self.per_video == output.per_video and all(
            any(_is_kind(given, wanted) for wanted in self.types) for given in output.types
        )

    def fault_in(self, value: Any) -> str | None:
        """Why `value` cannot leave through this port, if it cannot."""
        if any(_is_value(value, kind) for kind in self.types):
            odd = value[(value != 0) & (value != 255)] if self.types == (Mask,) and value.any() else []
            return f"its mask holds the value {odd[0]}, where only 0 and 255 may be" if len(odd) else None
        found = (
            f"a {value.dtype} array of shape {value.shape}"
            if type(value) is np.ndarray
            else type(value).__name__
        )
        rule = " (pictures are uint8 arrays; a mask holds 0 and 255)" * self.pixels
        return f"it gave {found} where it declares {self.type_name}{rule}"


@dataclass(frozen=True)
class Ports:
    start: dict[str, Port]
    process: dict[str, Port]
    answers: dict[str, Port]
    results: dict[str, Port]
    parameters: tuple[str, ...] = ()
    """Of `process`, in order."""
    stamp: str | None = None
    """The one that takes the `Stamp`."""
    by_position: bool = False
    """`process` takes its parameters by position too, which is quicker than by name."""
    late: bool = False
    has_process: bool = False
    merges: bool = False
    """The results of a video's pieces can be made one."""
    across_videos: bool = False
    """`process` is called once per video, with values for the whole of it."""

    @property
    def draws(self) -> bool:
        return any(port.pixels for port in self.answers.values())

    @property
    def inputs(self) -> dict[str, Port]:
        return self.process | self.start

    @property
    def outputs(self) -> dict[str, Port]:
        return self.answers | self.results


@per_class
def ports_of(kind: type[Node]) -> Ports:
    """Raises `TypeError` for a declaration that the engine could not run."""
    if issubclass(kind, Source):
        return Ports({}, {}, {"frame": Port("frame", (Frame,))}, {})
    if kind.__init__ is not Node.__init__:
        raise TypeError("a node has no __init__: set state up in `start`, or videos would share it")
    memory = _usual_memory(kind)
    scope = memory.scope
    start, _ = _signature(kind, kind.start)
    process, answer = _signature(kind, kind.process)
    _, result = _signature(kind, kind.finish)
    stamp = next((name for name, hint in process.items() if hint is Stamp), None)
    late = get_origin(answer) in (Iterator, Iterable, Generator)
    ports = Ports(
        start={name: _input(name, hint, True) for name, hint in start.items()},
        process={
            name: _input(name, hint, memory.across_videos) for name, hint in process.items() if name != stamp
        },
        answers=_outputs(get_args(answer)[0] if late else answer, per_video=False),
        results=_outputs(result, per_video=True),
        parameters=tuple(process),
        stamp=stamp,
        by_position=len(process) == len(inspect.getfullargspec(kind.process).args) - 1,
        late=late,
        has_process=kind.process is not Node.process,
        merges=kind.merge_pieces is not Node.merge_pieces,
        across_videos=memory.across_videos,
    )
    if ports.merges and any(port.bundled for port in ports.results.values()):
        raise TypeError("a node with `merge_pieces` returns one value from `finish`, not `Outputs`")
    if scope == "camera" and (ports.start or ports.answers or stamp or not ports.results):
        raise TypeError("a whole-camera node takes per-video values in `process`, and answers from `finish`")
    if scope == "run" and (ports.start or ports.outputs or stamp):
        raise TypeError("a whole-run node takes per-video values in `process` alone, and has no outputs")
    if shared := (ports.start.keys() & ports.process.keys()) | (ports.answers.keys() & ports.results.keys()):
        raise TypeError(f"two ports are named '{min(shared)}'")
    return ports


def _usual_memory(kind: type[Node]) -> Memory:
    """What the node remembers with its default settings. Some settings have no default."""
    node = object.__new__(kind)
    vars(node).update(settings_model(kind).model_construct())
    try:
        return node.remembers()
    except Exception:
        return kind.memory


def _signature(kind: type[Node], method: Callable[..., Any]) -> tuple[dict[str, Any], Any]:
    if method is getattr(Node, method.__name__, None):
        return {}, NoneType
    hints = get_type_hints(method)
    names = list(inspect.signature(method).parameters)[1:]
    if bare := [name for name in names if name not in hints]:
        raise TypeError(f"give '{bare[0]}' of {kind.__name__}.{method.__name__} a type: ports come from them")
    return {name: hints[name] for name in names}, hints.get("return", NoneType)


def _members(hint: Any) -> tuple[Any, ...]:
    return get_args(hint) if get_origin(hint) in (Union, UnionType) else (hint,)


def _present(hint: Any) -> tuple[Any, ...]:
    return tuple(member for member in _members(hint) if member is not NoneType)


def _input(name: str, hint: Any, per_video: bool) -> Port:
    types = _present(hint)
    many = len(types) == 1 and get_origin(types[0]) is dict and get_args(types[0])[0] is str
    if many:
        types = _present(get_args(types[0])[1])
    return Port(name, types, per_video, optional=NoneType in _members(hint), many=many)


def _outputs(hint: Any, per_video: bool) -> dict[str, Port]:
    types = _present(hint)
    if not types:
        return {}
    if inspect.isclass(types[0]) and get_origin(types[0]) is None and issubclass(types[0], Outputs):
        fields = get_type_hints(types[0]).items()
        return {name: Port(name, _present(field), per_video, bundled=True) for name, field in fields}
    name = re.sub(r"(?<=[a-z])(?=[A-Z])", "_", getattr(types[0], "__name__", "value")).lower()
    return {name: Port(name, types, per_video)}


def _name_of(kind: Any) -> str:
    return str(kind) if get_args(kind) else getattr(kind, "__name__", str(kind))


def _is_kind(given: Any, wanted: Any) -> bool:
    if wanted is Any or given is Any or given == wanted:
        return True
    return isinstance(given, type) and isinstance(wanted, type) and issubclass(given, wanted)


def _is_value(value: Any, kind: Any) -> bool:
    if kind in (Gray, Mask, Color):
        channels = (3,) if kind is Color else ()
        is_picture = isinstance(value, np.ndarray) and value.dtype == np.uint8 and value.ndim >= 2
        return is_picture and value.shape[2:] == channels
    if kind in (int, float, bool):
        return isinstance(value, int | float | np.number | np.bool_)
    return kind is Any or not isinstance(kind, type) or isinstance(value, kind)
