"""The node contract."""

import inspect
import os
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path
from typing import (
    TYPE_CHECKING,
    Any,
    ClassVar,
    Literal,
    TypeVar,
    cast,
    dataclass_transform,
    get_origin,
    get_type_hints,
)

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, create_model

from watchgraph.core.fingerprint import digest
from watchgraph.core.pictures import Frame
from watchgraph.core.recording import Recording, SourceFile, Span, Stamp
from watchgraph.core.status import RunStatus

if TYPE_CHECKING:
    from watchgraph.media.reader import Reader

Function = TypeVar("Function", bound=Callable[..., Any])
Made = TypeVar("Made")


@dataclass(frozen=True)
class Memory:
    """How much of the footage a node's answer depends on. The planner splits videos by it."""

    scope: Literal["segment", "video", "camera", "run"]
    seconds: float = 0.0
    sparse: float = 0.0
    ahead: float = 0.0

    @property
    def across_videos(self) -> bool:
        """The node's `process` is called once per video, not once per frame."""
        return self.scope in ("camera", "run")

    def __str__(self) -> str:
        if self.scope != "segment":
            return f"the whole {self.scope}"
        return "stateless" if self == STATELESS else f"a warm-up of {self.seconds + self.sparse:g} s"


STATELESS = Memory("segment")
WHOLE_VIDEO = Memory("video")
WHOLE_CAMERA = Memory("camera")
WHOLE_RUN = Memory("run")


def warm_up(seconds: float, *, sparse: float = 0.0, ahead: float = 0.0) -> Memory:
    """The node needs the last `seconds`, a few frames of the `sparse` seconds before, and `ahead` to come."""
    return Memory("segment", seconds, sparse, ahead)


def per_class(function: Function) -> Function:
    """`functools.cache`, whose own annotations take a node's class for unhashable."""
    return cast(Function, cache(function))


@dataclass_transform()
class Outputs:
    """Base of a return type with several ports: each annotated field is one."""

    def __init_subclass__(cls) -> None:
        dataclass(cls)


@dataclass
class Context:
    """What the engine lends a node for one piece of work."""

    video: Recording
    folder: Path = Path()
    reader: "Reader | None" = None
    run: RunStatus = field(default_factory=RunStatus)
    draw_graph: Callable[[], str] = str
    lasting: set[Path] = field(default_factory=set)
    span: Span = field(default_factory=Span)
    unchecked: list[Path] = field(default_factory=list)
    """The paths that whole-run nodes asked for since the engine last looked for files in their way."""
    blind: list[tuple[float, float, str]] = field(default_factory=list)
    """What nodes could not judge: from, to (in the recording's time) and why."""
    keep: Callable[[Path, str, Callable[[Path], Any]], Any] = lambda path, _key, write: write(path)
    """Has a file written, or takes it from the cache."""


@dataclass_transform(kw_only_default=True, field_specifiers=(Field,))
class _Settings:
    def __init__(self, **settings: Any) -> None:
        self.__dict__.update(settings_model(type(self))(**settings))
        self.check()

    def check(self) -> None:
        """Raise `ValueError` or `UsageError` for settings that cannot work. Runs before any frame is read."""


class Node(_Settings):
    """One step of a graph.

    Annotated class attributes are its settings, unless their names start with `_`. A `Path` setting names
    a file that the node reads. Ports come from the annotations of three methods:

    - `process` takes one frame's values and returns its answer, or `None` for none. A parameter of type
      `Stamp` is told which frame it is. Annotated `-> Iterator[X]`, the node answers late: it yields one
      answer per call, in order, whenever it can, and the rest from `flush`.
    - `finish` returns a value for the whole video.
    - `start` takes such values. The node then runs in a later pass, over records read back from disk. If
      its memory is bounded, that pass is done in pieces, side by side.

    An input typed `X | None` may be left unwired or have no value, one typed `dict[str, X]` takes any
    number of nodes by name, and a return type derived from `Outputs` has several ports. A node is not
    called for a frame on which a required input has no value. Inputs are shared and answers are kept, so
    change neither afterwards.

    For a whole-camera or whole-run node, `process` is called once per video and takes what other nodes'
    `finish` returned. What a whole-camera node's `finish` returns is a value for each video of the camera.
    """

    memory: ClassVar[Memory] = WHOLE_VIDEO
    resources: ClassVar[Mapping[str, float]] = {}
    """Ray resources that the node needs besides a core, such as `{"GPU": 0.25}`. `check` may set it."""
    sink: ClassVar[bool] = False
    """Run the node though nothing reads its outputs. A node without outputs is a sink anyway."""
    appends_files: ClassVar[bool] = False
    """A whole-run node that adds to the files already in its folder. A live run gives it only new videos."""
    live_settings: ClassVar[Mapping[str, Any]] = {}
    """Settings that take the place of the defaults on a live stream, where an answer cannot wait."""

    if TYPE_CHECKING:
        _context: Context = Field(init=False)
        _name: str = Field(init=False)
        _wanted: frozenset[str] | None = Field(init=False)
    _name = "node"
    _wanted = None

    def remembers(self) -> Memory:
        """Override this in place of `memory` when it depends on the settings."""
        return self.memory

    def answers_within(self) -> float | None:
        """The delay: the most seconds of footage that arrive after a frame before its answer is given.

        `math.inf` is for a node that answers only at the end, and `None` says that the delay is not known.
        A node that raises events gives the time from an event's first frame to its opening.
        """
        if not inspect.isgeneratorfunction(self.process) and type(self).flush is Node.flush:
            return 0.0
        return self.remembers().ahead or None

    def check_footage(self, videos: Sequence[Recording]) -> None:
        """Raise `UsageError` if the settings cannot serve these videos. Runs before any frame is read."""

    def load(self) -> None:
        """Set up once per worker. Videos share what is kept here, so only read it afterwards."""

    def start(self, *args: Any, **kwargs: Any) -> None:
        """Set up for a video or a piece of one."""

    def process(self, *args: Any, **kwargs: Any) -> Any:
        """Answer for one frame."""

    def flush(self) -> Iterator[Any]:
        """Yield the answers that a late node still owes."""
        return iter(())

    def finish(self) -> Any:
        """Close files, and return the value for the whole video if there is one."""

    def merge_pieces(self, values: list[Any]) -> Any:
        """Make the value for the whole video from those that `finish` returned for its pieces, in order.

        Without this, a node that returns a value runs over the whole video, whatever its memory. It is called
        on a fresh node, without `load` or `start`, and pieces that returned `None` are left out.
        """

    def owns(self, time: float) -> bool:
        """Whether the frame or event at a time is this piece's own, and not another piece's."""
        return self._context.span.start <= time < self._context.span.end

    def mark_blind(self, start: float, end: float, cause: str) -> None:
        """Say that the footage from `start` to `end` was read but could not be judged, so it is not quiet."""
        span = self._context.span
        if (start := max(start, span.start)) < (end := min(end, span.end)):
            blind = self._context.blind
            if blind and blind[-1][2] == cause and blind[-1][0] <= start <= blind[-1][1] + 1e-3:
                start, earlier_end, _ = blind.pop()
                end = max(end, earlier_end)
            blind.append((start, end, cause))

    def unmark_blind(self, cause: str) -> None:
        """Take back the marks with this cause. Those that a live run has already written stay."""
        self._context.blind[:] = [mark for mark in self._context.blind if mark[2] != cause]

    @property
    def video(self) -> Recording:
        return self._context.video

    @property
    def reader(self) -> "Reader":
        """A seeking reader of the video. In a segment it sees the files that the node's memory reaches."""
        if self._context.reader is None:
            raise RuntimeError("there is no video to read here")
        return self._context.reader

    @property
    def run(self) -> RunStatus:
        """For a whole-run node: how the run went. It is complete by `finish`."""
        return self._context.run

    @property
    def node_name(self) -> str:
        return self._name

    def setting_path(self, setting: str) -> str:
        """How `--set` names a setting, for an error's message. Unlike `node_name`, it is in no cache key."""
        return f"{self._name}.{setting}"

    def graph_svg(self) -> str:
        """For a whole-run node: a picture of the graph, with the time spent in each node."""
        return self._context.draw_graph()

    def wants(self, port: str) -> bool:
        """Whether anything reads this output. If not, it may be `None`."""
        return self._wanted is None or port in self._wanted

    def output_path(self, name: str, file: SourceFile | None = None, *, lasting: bool = False) -> Path:
        """Where to write `name`: in the results of one input `file`, or else at the top of the output.

        The engine moves it into the output folder once the work is whole. The next run into that folder
        removes it, unless a whole-run node marks it as `lasting`: then it stays until it is written again.
        """
        path = self._context.folder.joinpath(file.folder if file else "", name)
        if not os.path.isdir(folder := os.path.dirname(path)):
            os.makedirs(folder, exist_ok=True)
        if lasting:
            self._context.lasting.add(path)
        if self.remembers().scope == "run":
            self._context.unchecked.append(path)
        return path

    def cached_output(
        self, name: str, file: SourceFile, span: Span, depends_on: object, write: Callable[[Path], Made]
    ) -> Made:
        """Have `write` make the file at `output_path(name, file)`, unless the cache holds the same one.

        This is for a file that costs decoding, such as a clip. It may depend only on the node's settings, the
        footage in `span`, and the `repr` of `depends_on`. What `write` returns is kept with it.
        """
        parts = [
            replace(part, begin=max(part.begin, span.start), end=min(part.end, span.end), after_break=False)
            for part in self.video.files
            if part.begin < span.end and span.start < part.end
        ]
        with np.printoptions(threshold=sys.maxsize, floatmode="unique"):
            key = digest(replace(self.video, files=tuple(parts)), span, depends_on)
        return self._context.keep(self.output_path(name, file), key, write)

    def attach(self, context: Context, name: str = "node", wanted: frozenset[str] | None = None) -> None:
        """Called by the engine before `start`."""
        self._context, self._name, self._wanted = context, name, wanted


class Source(Node):
    """The node that a graph's frames come from."""

    memory = STATELESS

    def segment_seconds(self) -> float:
        """The length of one piece of parallel work. With 0, a video is never split."""
        return 120.0

    def frames(self, span: Span) -> Iterator[tuple[Stamp, Frame]]:
        """The frames to analyse in `span`. Which ones must not depend on where spans begin and end."""
        raise NotImplementedError


@per_class
def settings_model(kind: type) -> type[BaseModel]:
    """A node class's settings. Nodes are no models themselves, whose attributes are slow to write."""
    hints = get_type_hints(kind, include_extras=True)
    declared: dict[str, Any] = {
        name: (hint, getattr(kind, name, ...))
        for name, hint in hints.items()
        if not name.startswith("_") and get_origin(hint) is not ClassVar
    }
    if taken := [name for name in declared if hasattr(Node, name) or name in ("use", "when", "each")]:
        raise TypeError(f"{kind.__name__} cannot have a setting named '{taken[0]}': the name is taken")
    config = ConfigDict(extra="forbid", allow_inf_nan=False, coerce_numbers_to_str=True)
    return create_model(kind.__name__, __config__=config, **declared)
