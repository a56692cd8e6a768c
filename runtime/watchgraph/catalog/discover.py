"""From the paths that a user gives to recordings."""

import math
import os
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from pathlib import Path
from typing import Any

from watchgraph.catalog.cameras import cameras_of, without_counters
from watchgraph.catalog.clock import BY_PATTERN, NO_CLOCK, clock_of, without_serials
from watchgraph.catalog.header import Header, read_header, shown_size
from watchgraph.catalog.join import join, not_recorded, start_of
from watchgraph.catalog.selection import select
from watchgraph.catalog.walk import find_all, named
from watchgraph.core.errors import InputError, UsageError
from watchgraph.core.moments import Moment, parse_moment, seconds_between
from watchgraph.core.recording import Recording, SourceFile
from watchgraph.core.site import Site
from watchgraph.core.status import Coverage, NotRecorded, RunStatus, VideoStatus
from watchgraph.media.picture import Size
from watchgraph.media.timeline import MAX_RATE

_LOOK_BACK = 12
"""Files in a row that end before `--from`, after which no earlier one is opened."""
_EPOCH = datetime(1970, 1, 1)


@dataclass
class Footage:
    recordings: list[Recording] = field(default_factory=list)
    failed: list[tuple[SourceFile, str]] = field(default_factory=list)
    """Each with its cause, in one line."""
    not_recorded: list[NotRecorded] = field(default_factory=list)
    coverage: Coverage = field(default_factory=Coverage)
    notes: list[str] = field(default_factory=list)
    """For the closing summary."""
    site: Site = field(default_factory=Site)

    def status(self, **more: Any) -> RunStatus:
        """That of a run on this footage, before any is read."""
        failed = [VideoStatus.of(file, cause) for file, cause in self.failed]
        return RunStatus(videos=failed, notes=[*self.notes], site=self.site, coverage=self.coverage, **more)


def find_footage(
    inputs: Sequence[str | os.PathLike[str]],
    *,
    fps: float | None = None,
    start: str | None = None,
    end: str | None = None,
    time_pattern: str | None = None,
    site: Site | None = None,
) -> Footage:
    """The recordings in `inputs`, cut to `start` and `end`, which are `--from` and `--to` as typed."""
    if fps is not None and not 1e-4 <= fps <= MAX_RATE:
        raise UsageError(f"--fps must be from 0.0001 to {MAX_RATE:g}, not {fps:g}.")
    limits = parse_moment("--from", start), parse_moment("--to", end)
    since, until = (limit if isinstance(limit, datetime) else None for limit in limits)
    if (since and until and seconds_between(since, until) <= 0) or _offsets_cross(*limits):
        raise UsageError(f"--to '{end}' is not after --from '{start}'.")
    footage = Footage(site=site or Site())
    files = _list_files([Path(path) for path in inputs], fps, time_pattern, footage)
    if (since or until) and not any(file.start_time for file in files):
        raise UsageError(
            "No path tells a clock time, so --from and --to must be offsets, such as 90 or 1:30."
            " Or say how the time is written with --time-pattern."
        )

    if sum(file.start_time is not None for file in files) > 1:
        for typed, limit in zip((start, end), limits, strict=True):
            if isinstance(limit, float) and ":" in str(typed):
                raise UsageError(
                    f"'{typed}' may be a time of day or an offset. Add the date, as in '2027-01-05 22:00',"
                    " or write an offset as 90s or 1h30m."
                )

    by_camera: dict[str, list[SourceFile]] = defaultdict(list)
    for file in files:
        if file.start_time:
            by_camera[file.camera].append(file)
        elif since or until:
            footage.failed.append((file, "its path tells no clock time, so --from and --to cannot place it"))
        elif header := _header(file, footage):
            footage.recordings += _recording([header], footage, {})
    for camera, timed in by_camera.items():
        timed.sort(key=lambda file: (_sort_time(start_of(file)), len(file.name)))
        headers = _headers_within(timed, since, until, footage)
        footage.not_recorded += not_recorded(camera, [header.file for header in headers], since, until)
        sizes: dict[Size, Size] = {}
        for chain in join(headers):
            footage.recordings += _recording(chain, footage, sizes)

    if any(isinstance(limit, float) for limit in limits) and len(footage.recordings) > 1:
        raise UsageError(
            f"--from and --to take offsets for one video only, and there are {len(footage.recordings)}."
            " Give clock times, as in '2027-01-05 22:00'."
        )
    whole = footage.recordings
    footage.recordings = [part for recording in whole if (part := select(recording, *limits))]
    if not footage.recordings and (whole or not footage.failed):
        raise UsageError(f"--from and --to select no footage: {_extent(files, whole, since or until)}.")
    order = {file.name: place for place, file in enumerate(files)}
    footage.recordings.sort(key=lambda recording: order[recording.name])
    return footage


def _offsets_cross(start: Moment, end: Moment) -> bool:
    return isinstance(end, float) and end <= (start if isinstance(start, float) else 0)


def _list_files(
    inputs: Sequence[Path], fps: float | None, pattern: str | None, footage: Footage
) -> list[SourceFile]:
    """With names, cameras and clock times. A few files are opened where a number is in doubt."""
    found = find_all(inputs)
    if not found:
        raise UsageError("Give a video, a folder of videos or a folder of images.")
    stems = [item.path if item.path.is_dir() else item.path.with_suffix("") for item in found]
    clocks = [clock_of(stem, pattern) for stem in stems]
    if pattern not in (None, "", NO_CLOCK) and not any(
        clock and BY_PATTERN in clock.source for clock in clocks
    ):
        raise UsageError(f"The time pattern '{pattern}' fits no path, such as {found[0].path}.")
    listed = [replace(file, fps=fps) for file in named(found)]

    def duration(place: int) -> float:
        header = _header(listed[place], Footage())
        return header.file.duration if header else 0.0

    top = _common_folder({item.top for item in found})
    clocks = without_serials(clocks, duration)
    cameras = without_counters(cameras_of(stems, clocks, top), clocks, top, duration)
    files = []
    for item, file, clock, camera in zip(found, listed, clocks, cameras, strict=True):
        file = replace(file, camera=camera)
        if clock:
            file = replace(file, start_time=clock.time, start_time_from=clock.source)
        if item.error:
            footage.failed.append((file, item.error))
        else:
            files.append(file)
    return files


def _common_folder(folders: set[Path]) -> Path:
    return Path(os.path.commonpath(folders)) if len({folder.anchor for folder in folders}) == 1 else Path()


def _sort_time(time: datetime) -> float:
    return time.timestamp() if time.tzinfo else (time - _EPOCH).total_seconds()


def _header(file: SourceFile, footage: Footage) -> Header | None:
    try:
        return read_header(file)
    except InputError as error:
        footage.failed.append((file, str(error)))
        return None


def _headers_within(
    files: Sequence[SourceFile], since: datetime | None, until: datetime | None, footage: Footage
) -> list[Header]:
    """Open only the files that may reach into the selection."""
    files = [file for file in files if not until or seconds_between(start_of(file), until) > 0]
    leads = [seconds_between(start_of(file), since) if since else -math.inf for file in files]
    headers, misses = [], 0
    for place in reversed(range(len(files))):
        # An unreadable file is of concern if the selection begins before the next file does.
        matters = leads[place] <= 0 or place + 1 == len(files) or leads[place + 1] < 0
        header = _header(files[place], footage if matters else Footage())
        if header and header.file.duration > leads[place]:
            headers.append(header)
            misses = 0
        elif leads[place] > 0 and (misses := misses + 1) == _LOOK_BACK:
            break
    return headers[::-1]


def _recording(chain: Sequence[Header], footage: Footage, sizes: dict[Size, Size]) -> Iterator[Recording]:
    """The chain from its first file that can be decoded. `sizes` keeps the camera's, by stored size."""
    for place, header in enumerate(chain):
        try:
            known = sizes if header.is_plain else {}
            width, height = known[header.stored] = known.get(header.stored) or shown_size(header.file)
        except InputError as error:
            footage.failed.append((header.file, str(error)))
        else:
            yield Recording(width, height, header.rate, tuple(header.file for header in chain[place:]))
            return


def _extent(files: Sequence[SourceFile], recordings: Sequence[Recording], clock: datetime | None) -> str:
    if not clock:
        last = recordings[0].files[-1]
        return f"the video lasts {last.offset + last.duration:.1f} s, and a clock time needs its date"
    starts = sorted((file.start_time for file in files if file.start_time), key=_sort_time)
    return f"the files begin from {starts[0]:%Y-%m-%d %H:%M:%S} to {starts[-1]:%Y-%m-%d %H:%M:%S}"


def source_of(video: VideoStatus, site: Site | None = None) -> SourceFile:
    """The whole file of a finished run's video, to read it again. Raises `InputError` if it is gone."""
    start = datetime.fromisoformat(video.start_time) if video.start_time else None
    file = SourceFile(Path(video.path), video.name, video.folder, "", video.camera, start, fps=video.fps)
    return read_header(file).file
