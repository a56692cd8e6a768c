"""What is known of footage before it is decoded."""

import math
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from typing import NamedTuple

ROUNDING = 0.999
"""Names give whole seconds, so files that are less than one apart follow each other."""


@dataclass(frozen=True)
class SourceFile:
    """One input file or image folder. Its `repr` is part of every cache key."""

    path: Path = Path()
    name: str = "video"
    """Its path below the input, unique in the run."""
    folder: str = "video"
    """Where its results go, below the output folder."""
    version: str = ""
    """Changes whenever the content does."""
    camera: str = ""
    start_time: datetime | None = None
    """The clock time of its first frame."""
    start_time_from: str = ""
    fps: float | None = None
    """The user's rate for footage without timestamps."""
    duration: float = 0.0
    """Seconds, as the header claims: good for planning, but reading may find more or less."""
    offset: float = 0.0
    """The recording's time at the file's first frame."""
    begin: float = 0.0
    end: float = math.inf
    """The file is read from `begin` to before `end` of the recording's time: overlaps count once."""
    after_break: bool = False
    """The picture may jump from the file before to this one, as when some seconds are missing."""
    url: str = ""
    """Set for footage that is not on this machine, as in `s3://bucket/key`. `path` is then `/bucket/key`."""
    size: int | None = None
    """Bytes, if they were known when it was listed."""
    stream: int | None = None
    """The index of its video stream, where the file holds several cameras."""
    is_images: bool = False
    snapshots: tuple[tuple[str, float], ...] = field(default=(), repr=False, compare=False)
    """For images named by their times: each name, with its seconds from the first. `version` covers them."""

    @property
    def address(self) -> str:
        """Where it is, as fsspec takes it."""
        return self.url or str(self.path)


@dataclass(frozen=True)
class Recording:
    """One file, or consecutive files of one camera, analysed as one video."""

    width: int
    height: int
    """Pixels of the source as a player shows it: the coordinate system of every box."""
    rate: float = 25.0
    """Nominal frames a second. Take times from stamps, never from this."""
    files: tuple[SourceFile, ...] = (SourceFile(),)

    @property
    def name(self) -> str:
        return self.files[0].name

    @property
    def camera(self) -> str:
        return self.files[0].camera


class Stamp(NamedTuple):
    """Where a frame stands in its recording."""

    frame: int
    """The frame's number in its file, from 0, counting the frames that are not analysed too."""
    time: float
    """Seconds by timestamps: from the first frame of a single file, and in joined files from 1 January on
    the camera's clock."""
    after_break: bool = False
    """The picture may have jumped since the last frame, so a difference from it is no motion."""
    file: SourceFile = SourceFile()
    sparse: bool = False
    """It is one of the few frames of a sparse warm-up."""


class Span(NamedTuple):
    """From `start` to before `end`, in a recording's time."""

    start: float = 0.0
    end: float = math.inf
    sparse: bool = False
    """A few cheap frames (keyframes) will do."""


class Gap(NamedTuple):
    """A stretch of a file that was not analysed and why, in seconds from the file's first frame."""

    start_s: float
    end_s: float
    cause: str
