"""From the paths that a user gives to recordings."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta
from statistics import median_low
from typing import Any

from watchgraph.catalog.assign import camera_for
from watchgraph.catalog.clock import BY_PATTERN
from watchgraph.catalog.header import Header, SeveralStreamsError, prefetch_headers, read_header, shown_size
from watchgraph.catalog.join import join, start_of
from watchgraph.catalog.listing import Listing, list_files
from watchgraph.catalog.memo import Memo
from watchgraph.catalog.notes import ambiguity, notes_on
from watchgraph.catalog.patterns import NO_CLOCK
from watchgraph.catalog.selection import select
from watchgraph.catalog.site_check import check_shapes, spans_cameras, unseen_cameras
from watchgraph.catalog.walk import file_at
from watchgraph.core.errors import InputError, UsageError
from watchgraph.core.moments import (
    Moment,
    is_time_of_day,
    looks_like_clock,
    resolve_moments,
    seconds_between,
    sort_key,
)
from watchgraph.core.places import PathText
from watchgraph.core.recording import Recording, SourceFile
from watchgraph.core.site import Site
from watchgraph.core.status import Coverage, RunStatus, VideoStatus
from watchgraph.media.files import entry_at
from watchgraph.media.picture import Size
from watchgraph.media.timeline import MAX_RATE

_LOOK_BACK = 12
"""Files in a row that end before `--from`, after which no earlier one is opened."""
_FETCHED_AT_ONCE = 24

Failures = list[tuple[SourceFile, str]]
"""Each file with its cause, in one line."""


@dataclass
class Footage:
    recordings: list[Recording] = field(default_factory=list)
    failed: Failures = field(default_factory=list)
    coverage: Coverage = field(default_factory=Coverage)
    notes: list[str] = field(default_factory=list)
    """For the closing summary."""
    site: Site = field(default_factory=Site)

    def status(self, **more: Any) -> RunStatus:
        """The status of a run on this footage, before any of it is read."""
        failed = [VideoStatus.of(file, cause) for file, cause in self.failed]
        return RunStatus(videos=failed, notes=[*self.notes], site=self.site, coverage=self.coverage, **more)


def find_footage(
    inputs: Sequence[PathText],
    *,
    fps: float | None = None,
    start: str | None = None,
    end: str | None = None,
    time_pattern: str | None = None,
    site: Site | None = None,
    memo: Memo = None,
) -> Footage:
    """The recordings in `inputs`, cut to `start` and `end`, which are `--from` and `--to` as typed."""
    if fps is not None and not 1e-4 <= fps <= MAX_RATE:
        raise UsageError(f"--fps must be from 0.0001 to {MAX_RATE:g}, not {fps:g}.")
    if not inputs:
        raise UsageError("Give a video, a folder of videos or a folder of images.")
    site, memo = site or Site(), {} if memo is None else memo
    listing = list_files(inputs, site, fps=fps, time_pattern=time_pattern, memo=memo)
    if listing.walk.empty:
        raise UsageError(f"The folder {listing.walk.empty[0]} holds no videos and no images.")
    limits = _limits(listing, start, end, site, memo)
    since, until = (limit if isinstance(limit, datetime) else None for limit in limits)
    failed = [pair for pair in listing.failed if _begins_before(pair[0], until)]
    footage = Footage(failed=failed, site=site)
    whole = [*_recordings(listing.files, since, until, footage, memo)]
    if (
        any(isinstance(limit, float) for limit in limits)
        and len({video.files[0].address for video in whole}) > 1
    ):
        raise UsageError(
            f"--from and --to take offsets for one video only, and there are {len(whole)}."
            " Give clock times, as in '2027-01-05 22:00'."
        )
    footage.recordings = [part for recording in whole if (part := select(recording, *limits))]
    if not footage.recordings and (whole or not footage.failed):
        raise UsageError(
            f"--from and --to select no footage: {_extent(listing.files, whole, since or until)}."
        )
    order = {file.address: place for place, file in reversed([*enumerate(listing.files)])}
    footage.recordings.sort(key=lambda recording: order[recording.files[0].address])

    files = [*listing.files, *(file for file, _ in footage.failed), *(video.files[0] for video in whole)]
    unseen = unseen_cameras(site, {file.camera for file in files})
    footage.notes = [*notes_on(listing, whole, unseen)]
    expected = {file.camera for file in listing.files if file.start_time} if since or until else set()
    footage.coverage = Coverage(
        since.isoformat() if since else None,
        until.isoformat() if until else None,
        sorted(expected.union(unseen if spans_cameras(site, files) else ())),
    )
    check_shapes(site, footage.recordings)
    return footage


def read_headers(file: SourceFile, failed: Failures, site: Site, memo: Memo = None) -> list[Header]:
    """A header for each camera in the file. What cannot be read is added to `failed`."""
    try:
        return [read_header(file, memo)]
    except SeveralStreamsError as several:
        streams = [_stream(file, nth, *stream, site) for nth, stream in enumerate(several.streams, 1)]
        if len(streams) > 1 and not file.camera:
            streams[0] = replace(streams[0], camera="stream1")
        return [header for stream in streams for header in read_headers(stream, failed, site, memo)]
    except InputError as error:
        failed.append((file, str(error)))
        return []


def source_of(video: VideoStatus, site: Site | None = None) -> SourceFile:
    """The whole file of a finished run's video, to read it again. Raises `InputError` if it is gone."""
    start = datetime.fromisoformat(video.start_time) if video.start_time else None
    file = file_at(video.path)
    try:
        is_folder = entry_at(file.address).is_folder
    except OSError as error:
        raise InputError(f"cannot be opened: {error.strerror}") from error
    if is_folder:
        pattern = video.start_time_from.partition(f"{BY_PATTERN} ")[2] or (None if start else NO_CLOCK)
        zone = Site(site.timezone) if site else None
        series = list_files([file.address], zone, fps=video.fps, time_pattern=pattern).files
        own = [each for each in series if each.address == file.address and each.start_time == start]
        part = video.name.partition("#")[2]
        file = next((each for each in own if each.name.endswith(part)), replace(file, is_images=True))
    file = replace(file, name=video.name, folder=video.folder, camera=video.camera, start_time=start)
    return read_header(replace(file, stream=video.stream, fps=video.fps)).file


def _stream(file: SourceFile, nth: int, index: int, lag: float, site: Site) -> SourceFile:
    """The first stream goes by the file's own name and camera."""
    if nth == 1:
        return replace(file, stream=index)
    name = f"{file.name}#{nth}"
    camera = camera_for(name, site, "#") or (f"{file.camera}#{nth}" if file.camera else f"stream{nth}")
    start = file.start_time and file.start_time + timedelta(seconds=round(lag, 3))
    return replace(
        file, name=name, folder=f"{file.folder}#{nth}", camera=camera, start_time=start, stream=index
    )


def _limits(
    listing: Listing, start: str | None, end: str | None, site: Site, memo: Memo
) -> tuple[Moment, Moment]:
    timed = sorted((file for file in listing.files if file.start_time), key=_by_start)
    first, last, length = None, None, 0.0
    if timed and (is_time_of_day(start) or is_time_of_day(end)):
        newest = {file.camera: file for file in timed}.values()
        ends = [
            (start_of(h.file), h.file.duration) for file in newest for h in read_headers(file, [], site, memo)
        ]
        first = start_of(timed[0])
        last = max([start_of(timed[-1]), *(at + timedelta(seconds=s) for at, s in ends)], key=sort_key)
        length = seconds_between(first, last) if len(listing.files) == 1 else 0.0
    limits = resolve_moments(start, end, first, last, length=length, zone=site.tzinfo)
    is_clock = any(isinstance(limit, datetime) for limit in limits)
    if listing.ambiguous and (is_clock or any(looks_like_clock(typed) for typed in (start, end))):
        raise UsageError(ambiguity(*listing.ambiguous[0]))
    if is_clock and not timed:
        raise UsageError(
            "No path tells a clock time, so --from and --to must be offsets, such as 90 or 1:30."
            " Or say how the time is written with --time-pattern."
        )
    return limits


def _begins_before(file: SourceFile, until: datetime | None) -> bool:
    return not (file.start_time and until) or seconds_between(file.start_time, until) > 0


def _by_start(file: SourceFile) -> tuple[float, int]:
    return sort_key(start_of(file)), len(file.name)


def _recordings(
    files: Sequence[SourceFile], since: datetime | None, until: datetime | None, footage: Footage, memo: Memo
) -> Iterator[Recording]:
    untimed = [file for file in files if not file.start_time]
    if since or until:
        cause = "its path tells no clock time, so --from and --to cannot place it"
        footage.failed += [(file, cause) for file in untimed]
    else:
        for file in _prefetching(untimed, memo):
            for header in read_headers(file, footage.failed, footage.site, memo):
                yield from _recording([header], footage, {}, memo)
    listed: dict[str, list[SourceFile]] = defaultdict(list)
    for file in sorted((file for file in files if file.start_time), key=_by_start):
        listed[file.camera].append(file)
    by_camera: dict[str, list[Header]] = defaultdict(list)
    for timed in listed.values():
        for header in _headers_within(timed, since, until, footage, memo):
            by_camera[header.file.camera].append(header)
    for headers in by_camera.values():
        sizes: dict[Size, Size] = {}
        for chain in join(sorted(headers, key=lambda header: _by_start(header.file)), memo):
            yield from _recording(chain, footage, sizes, memo)


def _prefetching(files: Sequence[SourceFile], memo: Memo) -> Iterator[SourceFile]:
    for first in range(0, len(files), _FETCHED_AT_ONCE):
        prefetch_headers(files[first : first + _FETCHED_AT_ONCE], memo)
        yield from files[first : first + _FETCHED_AT_ONCE]


def _headers_within(
    files: Sequence[SourceFile], since: datetime | None, until: datetime | None, footage: Footage, memo: Memo
) -> Iterator[Header]:
    """Open only the files that may reach into the selection, the newest first."""
    files = [file for file in files if _begins_before(file, until)]
    following, misses = -math.inf, 0
    for file in _prefetching(files[::-1], memo):
        lead = seconds_between(start_of(file), since) if since else -math.inf
        # An unreadable file is of concern if the selection begins before the next file does.
        headers = read_headers(file, footage.failed if min(lead, following) < 0 else [], footage.site, memo)
        inside = [header for header in headers if header.file.duration > lead]
        yield from inside
        following, misses = lead, 0 if inside or lead <= 0 else misses + 1
        if misses == _LOOK_BACK:
            return


def _recording(
    chain: Sequence[Header], footage: Footage, sizes: dict[Size, Size], memo: Memo
) -> Iterator[Recording]:
    """The chain from its first file that can be decoded. `sizes` keeps the camera's, by stored size."""
    for place, header in enumerate(chain):
        known, aspect = sizes if header.is_plain else {}, footage.site.camera(header.file.camera).aspect
        try:
            size = known[header.stored] = known.get(header.stored) or shown_size(header.file, aspect, memo)
        except InputError as error:
            footage.failed.append((header.file, str(error)))
        else:
            yield Recording(*size, _usual_rate(chain[place:]), tuple(header.file for header in chain[place:]))
            return


def _usual_rate(headers: Iterable[Header]) -> float:
    """A frame rate that stays the same as files come and go, though their headers differ slightly."""
    rates = [header.rate for header in headers]
    rate, count = Counter(rates).most_common(1)[0]
    return rate if 2 * count > len(rates) else float(f"{median_low(rates):.2g}")


def _extent(files: Sequence[SourceFile], recordings: Sequence[Recording], clock: datetime | None) -> str:
    if not clock:
        last = recordings[0].files[-1]
        return f"the video lasts {last.offset + last.duration:.1f} s, and a clock time needs its date"
    starts = sorted((file.start_time for file in files if file.start_time), key=sort_key)
    return f"the files begin from {starts[0]:%Y-%m-%d %H:%M:%S} to {starts[-1]:%Y-%m-%d %H:%M:%S}"
