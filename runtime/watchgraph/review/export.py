"""Handing over a stretch of one camera: the footage as it was recorded, and a note that vouches for it."""

import hashlib
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from importlib.metadata import version
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple
from zipfile import ZipFile

import av

from watchgraph.core.account import VideoStatus
from watchgraph.core.errors import InputError, OutputError, UsageError, suggest
from watchgraph.core.filters import folded
from watchgraph.core.moments import Moment, in_zone, resolve_moments, seconds_between
from watchgraph.core.recording import ROUNDING, Gap, SourceFile
from watchgraph.core.status import RunStatus
from watchgraph.core.times import length_text
from watchgraph.media.files import below, read_bytes
from watchgraph.media.scan import FileScan
from watchgraph.review.playback import frame_shown, scanned
from watchgraph.review.remux import Cut, write_cuts

_LONGEST_HELD = 3600.0
"""Seconds for which a picture is held over a hole. After a longer one a new file begins."""


@dataclass
class Export:
    videos: list[Path]
    note: Path
    holes: list[str]
    is_whole: bool
    """Whether all that was recorded of the stretch could be read."""


class _Source(NamedTuple):
    """Times count from the start of the stretch that was asked for."""

    video: VideoStatus
    start: float
    end: float
    zero: float
    cut: Cut | None = None
    images: tuple[str, ...] = ()


@dataclass
class _Stretch:
    camera: str
    start: datetime | float
    seconds: float
    sources: list[_Source] = field(default_factory=list)
    holes: list[Gap] = field(default_factory=list)
    is_whole: bool = True

    def text(self, time: float) -> str:
        if isinstance(self.start, datetime):
            return (self.start + timedelta(seconds=round(time, 3))).isoformat(" ", "milliseconds")
        return _position(self.start + time)

    def span_text(self, start: float, end: float) -> str:
        return f"{self.text(start)} to {self.text(end)}"

    def lose(self, start: float, end: float, cause: str) -> None:
        if (start := max(start, 0.0)) <= (end := min(end, self.seconds)):
            self.holes.append(Gap(start, end, cause))
            self.is_whole &= not cause.startswith("unreadable")


def export(run: RunStatus, camera: str, start: str, end: str, folder: Path) -> Export:
    """`start` and `end` are as typed. Footage with no clock goes by its file's name, and by offsets."""
    videos = _videos_of(run, camera)
    stretch, zeros = _asked_for(run, videos, start, end)
    _find_sources(stretch, sorted(zip(zeros, videos, strict=True), key=lambda pair: pair[0]), run)
    if not stretch.sources:
        causes = "; ".join(dict.fromkeys(hole.cause for hole in stretch.holes))
        problem = f"there is no footage of {stretch.camera} from {stretch.span_text(0, stretch.seconds)}"
        if not stretch.is_whole:
            raise InputError(f"{problem}: {causes}")
        last = max(zero + video.begin_s + video.duration_s for zero, video in zip(zeros, videos, strict=True))
        raise UsageError(f"{problem}. Its first and last moments are {stretch.span_text(min(zeros), last)}.")
    parts = _parts(stretch.sources)
    folder.mkdir(parents=True, exist_ok=True)
    stem = _free_stem(stretch, folder)
    with TemporaryDirectory(dir=folder, prefix=".export") as drafts:
        stems = [f"{stem}.part{number}" for number in range(1, len(parts) + 1)] if parts[1:] else [stem]
        files = [_write_part(Path(drafts), name, part) for name, part in zip(stems, parts, strict=True)]
        holes = [
            f"{stretch.span_text(*hole[:2])} ({length_text(hole[1] - hole[0])}): {hole.cause}"
            for hole in sorted(stretch.holes)
        ]
        note = Path(drafts, f"{stem}.txt")
        note.write_text("\n".join(_note(stretch, files, parts, holes)), "utf-8", "backslashreplace")
        *files, note = (file.replace(folder / file.name) for file in (*files, note))
    return Export(files, note, holes, stretch.is_whole)


def _videos_of(run: RunStatus, name: str) -> list[VideoStatus]:
    by_name: dict[str, list[VideoStatus]] = {}
    for video in run.videos:
        by_name.setdefault((video.camera or "camera") if video.start_time else video.name, []).append(video)
    if name in by_name:
        return by_name[name]
    alike = [videos for known, videos in by_name.items() if folded(known) == folded(name)]
    named = [[video] for video in run.videos if folded(name) in (folded(video.camera), folded(video.name))]
    if len(found := alike or named) == 1:
        return found[0]
    if found:
        raise UsageError(f"'{name}' has no clock, so name one of its files, such as '{found[0][0].name}'.")
    raise UsageError(f"there is no camera '{name}'. {suggest(name, list(by_name)[:50], 'cameras')}")


def _asked_for(
    run: RunStatus, videos: list[VideoStatus], start: str, end: str
) -> tuple[_Stretch, list[float]]:
    """The stretch, and where each video's first frame lies in it."""
    clocks = [datetime.fromisoformat(video.start_time) for video in videos if video.start_time]
    length = videos[-1].begin_s + videos[-1].duration_s
    first, last = (clocks[0], clocks[-1] + timedelta(seconds=length)) if clocks else (None, None)
    zone = run.site.tzinfo
    moments = resolve_moments(start, end, first, last, length=length * (len(videos) == 1), zone=zone)

    def placed(moment: Moment) -> datetime | float:
        if not isinstance(moment, datetime):
            if len(videos) > 1:
                raise UsageError(
                    f"this camera has several files, so give clock times, as in '{first:%Y-%m-%d %H:%M}'."
                )
            return first + timedelta(seconds=moment or 0) if first else moment or 0.0
        if not clocks:
            raise UsageError(f"{videos[0].name} has no clock, so give offsets into it, as in 90 or 1:30.")
        nearest = min(clocks, key=lambda clock: abs(seconds_between(clock, moment)))
        return in_zone(moment, zone or nearest.tzinfo)

    since, until = map(placed, moments)
    if isinstance(since, datetime) and isinstance(until, datetime):
        stretch = _Stretch(videos[0].camera or "camera", since, seconds_between(since, until))
        return stretch, [seconds_between(since, clock) for clock in clocks]
    assert isinstance(since, float) and isinstance(until, float)
    return _Stretch(videos[0].name, since, until - since), [-since]


def _find_sources(stretch: _Stretch, videos: list[tuple[float, VideoStatus]], run: RunStatus) -> None:
    reached = 0.0
    for (zero, video), following in zip(
        videos, [*(zero for zero, _ in videos[1:]), stretch.seconds], strict=True
    ):
        ends = zero + video.begin_s + video.duration_s
        # A file may hold more than the run read of it.
        if zero >= stretch.seconds or max(ends, following) <= reached:
            continue
        try:
            file, scan = scanned(video, run.site)
            # Where files overlap, what the one before has shown is not repeated.
            begin = reached - zero if reached - zero > ROUNDING or not stretch.sources else 0.0
            source = _source(video, file, scan, zero, begin, stretch.seconds - zero)
        except InputError as error:
            ends = ends if video.duration_s else following
            if ends > reached:
                _note_hole(stretch, reached, zero)
                stretch.lose(max(zero, reached), ends, f"unreadable: {error}")
                reached = ends
            continue
        losses = [(gap, "unreadable") for gap in {*scan.gaps, *video.gaps}] + [
            (g, "not recorded") for g in scan.pauses
        ]
        losses = [
            (gap, state)
            for gap, state in losses
            if zero + gap.end_s > reached and zero + gap.start_s < stretch.seconds
        ]
        if source or losses:
            _note_hole(stretch, reached, zero)
        for gap, state in losses:
            stretch.lose(zero + gap.start_s, zero + gap.end_s, f"{state}: {video.name}: {gap.cause}")
            reached = max(reached, zero + gap.end_s)
        if source:
            stretch.sources.append(source)
            reached = max(reached, source.end)
    _note_hole(stretch, reached, stretch.seconds)


def _note_hole(stretch: _Stretch, start: float, end: float) -> None:
    if end - start > ROUNDING:
        stretch.lose(start, end, "not recorded: the run knows of no file for this time")


def _source(
    video: VideoStatus, file: SourceFile, scan: FileScan, zero: float, start: float, end: float
) -> _Source | None:
    if scan.packets:
        cut = Cut.of(file, scan, start, end)
        return _Source(video, zero + cut.start, zero + cut.end, zero, cut) if cut else None
    first, stop = frame_shown(scan, start), int(scan.times.searchsorted(end))
    if first >= stop or start >= scan.duration:
        return None
    ends = scan.times[stop] if stop < len(scan.times) else scan.duration
    images = tuple(below(file.address, name) for name in scan.images[first:stop])
    return _Source(video, zero + float(scan.times[first]), zero + float(ends), zero, images=images)


def _parts(sources: list[_Source]) -> list[list[_Source]]:
    """The sources of each file to write. Each lies where the clock puts it, or else after the one before."""
    parts: list[list[_Source]] = []
    for source in sources:
        cut, before = source.cut, parts and parts[-1][-1].cut
        if (
            cut
            and before
            and cut.layout == before.layout
            and source.start - parts[-1][-1].end < _LONGEST_HELD
        ):
            cut.position = max(source.start - parts[-1][0].start, before.position + before.end - before.start)
            parts[-1].append(source)
        else:
            parts.append([source])
    return parts


def _free_stem(stretch: _Stretch, folder: Path) -> str:
    """An earlier export may have been handed over, so none is replaced."""
    start = stretch.start
    when = f"{start:%Y-%m-%d_%H-%M-%S}" if isinstance(start, datetime) else f"from-{start:.0f}s"
    name = re.sub(r"[^\w-]+", "-", stretch.camera).strip("-")[-40:]
    stems = (f"{name}_{when}_{stretch.seconds:.0f}s" + f"_{number}" * (number > 1) for number in count(1))
    return next(stem for stem in stems if not any(folder.glob(f"{stem}.*")))


def _write_part(folder: Path, stem: str, sources: list[_Source]) -> Path:
    if not (cuts := [source.cut for source in sources if source.cut]):
        with ZipFile(folder / f"{stem}.zip", "w") as archive:
            for image in sources[0].images:
                archive.writestr(Path(image).name, read_bytes(image))
        return folder / f"{stem}.zip"
    # MOV and NUT hold the few codecs that the others refuse.
    for suffix in dict.fromkeys([cuts[0].suffix, ".mkv", ".mov", ".nut"]):
        with suppress(ValueError, av.error.NotImplementedError, av.error.PatchWelcomeError):
            write_cuts(folder / f"{stem}{suffix}", cuts)
            return folder / f"{stem}{suffix}"
    raise OutputError(f"{sources[0].video.name} cannot be cut without re-encoding. Hand over the whole file.")


def _position(seconds: float) -> str:
    minutes, thousandths = divmod(round(abs(seconds) * 1000), 60_000)
    return f"{minutes // 60}:{minutes % 60:02}:{thousandths / 1000:06.3f}"


def _note(
    stretch: _Stretch, files: list[Path], parts: list[list[_Source]], holes: list[str]
) -> Iterator[str]:
    yield f"Camera:     {stretch.camera}"
    yield f"Asked for:  {stretch.span_text(0, stretch.seconds)}"
    now = datetime.now().astimezone()
    yield f"Exported:   {now:%Y-%m-%d %H:%M:%S%z} by watchgraph {version('watchgraph')}"
    if origin := stretch.sources[0].video.start_time_from:
        yield f"Clock:      the recorder's, from: {origin}"
    yield "\nNothing was re-encoded. A cut begins at a keyframe, so it may hold more than was asked for."
    for file, sources in zip(files, parts, strict=True):
        with file.open("rb") as content:
            digest = hashlib.file_digest(content, "sha256").hexdigest()
        yield f"\nFile:       {file.name}"
        yield f"SHA-256:    {digest}"
        yield f"True times: {stretch.span_text(sources[0].start, sources[-1].end)}"
        yield f"Sound:      {'yes' if sources[0].cut and sources[0].cut.has_sound else 'none was recorded'}"
        for video, start, end, zero, cut, _ in sources:
            yield f"Source:     {video.path}"
            yield f"            its {_position(start - zero)} to {_position(end - zero)}" + (
                f", from {_position(cut.position)} of this file" if cut else ""
            )
            if isinstance(stretch.start, datetime):
                yield f"            {stretch.span_text(start, end)}"
    yield "\nHoles:      " + ("through each, the picture stands still or is damaged" if holes else "none")
    yield from (f"            {hole}" for hole in holes)
    yield ""
