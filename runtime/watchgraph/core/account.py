"""The account: what became of each moment of each camera, from a run's first to its last."""

import math
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Container, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta, tzinfo
from typing import Literal, NamedTuple

from watchgraph.core.recording import ROUNDING, Gap, SourceFile
from watchgraph.core.times import wall_seconds

State = Literal["analysed", "unreadable", "blind", "not recorded"]
STATES: tuple[State, ...] = ("analysed", "unreadable", "blind", "not recorded")


@dataclass
class VideoStatus:
    """What became of one input file or image folder."""

    name: str
    path: str
    folder: str
    status: Literal["complete", "partial", "failed"]
    camera: str = ""
    start_time: str | None = None
    start_time_from: str = ""
    recording: str = ""
    """The name of the first file of the recording that this one is part of."""
    width: int = 0
    height: int = 0
    duration_s: float = 0.0
    """The length of the part that was selected, which begins `begin_s` into the file."""
    frames: int = 0
    frames_analysed: int = 0
    frames_passed_over: int = 0
    """Not analysed because nothing moved."""
    gaps: list[Gap] = field(default_factory=list)
    pauses: list[Gap] = field(default_factory=list)
    """Where the file is whole but the recorder saved nothing. That is no error."""
    error: str | None = None
    begin_s: float = 0.0
    blind: list[Gap] = field(default_factory=list)
    """Where the frames were read but could not be judged, as when the camera is covered."""
    stream: int | None = None
    fps: float | None = None
    """`stream` and `fps` are those of the `SourceFile`, so that the footage can be read again."""

    @classmethod
    def of(cls, file: SourceFile, error: str | None = None) -> "VideoStatus":
        """What is known before the file is read."""
        begin = max(file.begin, file.offset)
        return cls(
            file.name,
            file.address,
            file.folder,
            "failed" if error else "complete",
            file.camera,
            file.start_time.isoformat() if file.start_time else None,
            file.start_time_from,
            duration_s=round(max(0.0, min(file.end, file.offset + file.duration) - begin), 3),
            error=error,
            begin_s=round(begin - file.offset, 3),
            stream=file.stream,
            fps=file.fps,
        )

    @property
    def read_s(self) -> float:
        lost = sum(gap.end_s - gap.start_s for gap in (*self.gaps, *self.pauses))
        return max(0.0, self.duration_s - lost)


@dataclass(frozen=True)
class Stretch:
    """A time in which a camera was in one state. It lies within one file, or between files."""

    camera: str
    state: State
    start_time: str | None
    end_time: str | None
    """ISO 8601, or `None` for footage with no clock."""
    video: str = ""
    """The file's name. It is empty between files."""
    start_s: float = 0.0
    end_s: float = 0.0
    """From the start of the file, or from 0 between files. An unreadable file may have no known length."""
    cause: str = ""

    @property
    def seconds(self) -> float:
        return self.end_s - self.start_s


class _Placed(NamedTuple):
    start: float
    end: float
    video: VideoStatus


def make_account(
    videos: Iterable[VideoStatus],
    since: datetime | None = None,
    until: datetime | None = None,
    cameras: Iterable[str] = (),
    zone: tzinfo | None = None,
    watching: Container[str] = (),
) -> list[Stretch]:
    """By camera and then by time. `since` and `until` were asked for, and `cameras` may have no footage.
    Cameras that a live run is still `watching` are accounted for only up to the end of their last file.

    Stretches overlap only where two files that claim the same time were both analysed.
    """
    videos = list(videos)
    timed = [(datetime.fromisoformat(video.start_time), video) for video in videos if video.start_time]
    clock = _Axis([time for time, _ in timed] or [time for time in (since, until) if time], zone)
    by_camera: dict[str, list[_Placed]] = defaultdict(list)
    for time, video in timed:
        start = clock.place(time) + video.begin_s
        by_camera[video.camera].append(_Placed(start, start + video.duration_s, video))
    placed = [file for files in by_camera.values() for file in files]
    first = clock.place(since) if since else min((file.start for file in placed), default=math.inf)
    last = clock.place(until) if until else max((file.end for file in placed), default=-math.inf)
    untimed = [stretch for video in videos if not video.start_time for stretch in _within(video)]
    absent = set(cameras) - {video.camera for video in videos}
    account = [
        stretch
        for camera in {*by_camera, *absent}
        for stretch in _of_camera(
            camera, by_camera[camera], first, -math.inf if camera in watching else last, clock
        )
    ]
    return sorted(account + untimed, key=lambda stretch: stretch.camera)


def totals(account: Iterable[Stretch]) -> dict[State, float]:
    """Seconds in each state."""
    seconds = dict.fromkeys(STATES, 0.0)
    for stretch in account:
        seconds[stretch.state] += stretch.seconds
    return seconds


class _Axis:
    """A common time axis in seconds: Unix time if every clock names its zone, or else wall-clock time."""

    def __init__(self, times: Sequence[datetime], zone: tzinfo | None) -> None:
        self._has_zone = bool(times) and all(time.tzinfo for time in times)
        self._zone = zone
        self._usual = times[0].tzinfo if self._has_zone else None

    def place(self, time: datetime) -> float:
        if not self._has_zone:
            return wall_seconds(time)
        return time.replace(tzinfo=time.tzinfo or self._zone or self._usual).timestamp()

    def text(self, place: float, beside: VideoStatus | None) -> str:
        own = (
            datetime.fromisoformat(beside.start_time).tzinfo if beside and beside.start_time else self._usual
        )
        if self._has_zone:
            return _iso(datetime.fromtimestamp(round(place, 3), self._zone or own))
        return _iso(datetime(1970, 1, 1, tzinfo=own) + timedelta(seconds=round(place, 3)))


def _iso(time: datetime) -> str:
    return time.isoformat(timespec="milliseconds" if time.microsecond else "seconds")


def _of_camera(
    camera: str, files: list[_Placed], first: float, last: float, clock: _Axis
) -> Iterator[Stretch]:
    def hole(start: float, end: float, beside: VideoStatus | None) -> Iterator[Stretch]:
        if end - start > ROUNDING:
            times = clock.text(start, beside), clock.text(end, beside)
            yield Stretch(
                camera, "not recorded", *times, end_s=round(end - start, 3), cause="there is no file"
            )

    files.sort(key=lambda file: file[:2])
    covered, video = first, None
    for (start, end, video), following in zip(
        files, [*(file.start for file in files[1:]), last], strict=False
    ):
        yield from hole(covered, start, video)
        zero = start - video.begin_s
        if video.status == "failed" and not video.duration_s:
            # Nothing tells its length, so it may hold all that no other file does.
            start = max(start, covered)
            end = max(start, min(following, last))
            video = replace(video, begin_s=start - zero, duration_s=end - start)
        for stretch in _within(video):
            times = clock.text(zero + stretch.start_s, video), clock.text(zero + stretch.end_s, video)
            yield replace(stretch, start_time=times[0], end_time=times[1])
        covered = max(covered, end)
    yield from hole(covered, last, video)


def _within(video: VideoStatus) -> Iterator[Stretch]:
    def stretch(state: State, start: float, end: float, cause: str) -> Stretch:
        return Stretch(video.camera, state, None, None, video.name, round(start, 3), round(end, 3), cause)

    begin, end = video.begin_s, video.begin_s + video.duration_s
    if video.status == "failed":
        yield stretch("unreadable", begin, end, video.error or "")
        return
    pieces = [stretch("analysed", begin, end, "")]
    # Each kind is painted over those before it.
    kinds: list[tuple[State, list[Gap]]]
    kinds = [("blind", video.blind), ("not recorded", video.pauses), ("unreadable", video.gaps)]
    for state, gaps in kinds:
        for gap in sorted(gaps):
            new = stretch(state, max(begin, gap.start_s), min(end, gap.end_s), gap.cause)
            if new.seconds > 0:
                first = bisect_right(pieces, new.start_s, key=lambda piece: piece.start_s) - 1
                last = bisect_left(pieces, new.end_s, key=lambda piece: piece.end_s)
                before = replace(pieces[first], end_s=new.start_s)
                pieces[first : last + 1] = before, new, replace(pieces[last], start_s=new.end_s)
    yield from (piece for piece in pieces if piece.seconds > 0)
