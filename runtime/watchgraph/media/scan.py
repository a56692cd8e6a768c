"""One pass over a file's packets: when each frame is shown, where it lies, and what is lost."""

import math
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field

import numpy as np

from watchgraph.core.errors import InputError
from watchgraph.core.recording import Gap, SourceFile
from watchgraph.media.container import is_bare, open_video
from watchgraph.media.demux import Demuxed, Indices, claimed_duration, demux
from watchgraph.media.files import fetch_ahead
from watchgraph.media.images import images_of, is_whole
from watchgraph.media.junk import JunkFinder, junk_in_bare_stream, junk_in_program_stream
from watchgraph.media.timeline import (
    DEFAULT_FPS,
    PAUSE,
    REORDER,
    Times,
    fill_in,
    increasing,
    mend,
    nominal_rate,
    spread,
    usual_step,
)

BAD_IMAGE = "unreadable image"
_LOST = "packets are lost or damaged"
_JUNK = "bytes that are no video"
_NO_FRAMES = "no frames were recorded"
_JUNK_FINDERS = {"bare": junk_in_bare_stream, "mpeg": junk_in_program_stream}
_HEADER_SLACK = 0.5
_STEPS_OF_A_RATE = 5
"""Steps in a row that show a camera's rate to have changed."""


@dataclass
class Packets:
    """A file's video packets, in the order of decoding."""

    position: Indices
    size: Indices
    ticks: Indices
    frame: Indices
    """The frame that each one shows, or -1."""
    of_frame: Indices
    """The packet of each frame."""
    keys: Indices
    """The packets at which decoding can begin."""
    key_frames: Indices
    """The first frame that decoding from each of `keys` gives."""
    order_known: bool
    """If not, the decoder may reorder frames in ways that the timestamps do not tell."""

    def spoilt_by(self, packet: int) -> range:
        """The frames that may depend on a packet: those up to the next keyframe."""
        key = int(np.searchsorted(self.keys, packet, "right"))
        stop = int(self.key_frames[key]) if key < len(self.keys) else len(self.of_frame)
        later = self.frame[packet : packet + REORDER]
        return range(int(later[later >= 0].min(initial=stop)), stop)


@dataclass
class FileScan:
    """What a file holds, found without decoding it."""

    times: Times
    """Seconds from the first frame to each frame, in the order of display."""
    duration: float
    gaps: list[Gap] = field(default_factory=list)
    pauses: list[Gap] = field(default_factory=list)
    """Where the file is whole but holds no frames, as when a recorder saves only on motion."""
    breaks: list[int] = field(default_factory=list)
    """The frames before which the picture may have jumped."""
    packets: Packets | None = None
    images: list[str] = field(default_factory=list)

    @property
    def keyframes(self) -> Indices:
        """The frames that need no other to be decoded."""
        if self.packets is None:
            return np.arange(len(self.times))
        return self.packets.key_frames[self.packets.key_frames < len(self.times)]

    def gap_of(self, frames: range, cause: str) -> Gap:
        end = self.times[frames.stop] if frames.stop < len(self.times) else self.duration
        return Gap(float(self.times[min(frames.start, len(self.times) - 1)]), float(end), cause)


def scan_file(file: SourceFile) -> FileScan:
    """Read every packet. If no frame can be read, this raises `InputError`.

    A file with a clock time becomes one gap instead, so that the rest of its recording is still analysed.
    """
    try:
        return _completed(_scan_images(file) if file.is_images else _scan_video(file, _JUNK_FINDERS))
    except InputError as error:
        if file.start_time is None:
            raise
        return FileScan(np.zeros(0), file.duration, [Gap(0.0, file.duration, str(error))])


def skim_video(file: SourceFile) -> FileScan:
    """A scan that is only for the length and rate, and does not look for junk. Raises `InputError`."""
    return _completed(_scan_video(file, {}))


def _completed(scan: FileScan) -> FileScan:
    scan.gaps = merge_gaps(scan.gaps)
    if scan.gaps and scan.gaps[0].start_s <= 0 and scan.gaps[0].end_s > scan.times[-1]:
        raise InputError(f"no frame can be read: {scan.gaps[0].cause}")
    resumed = np.searchsorted(scan.times, [gap.end_s for gap in scan.gaps + scan.pauses]).tolist()
    scan.breaks = sorted(frame for frame in {*scan.breaks, *resumed} if frame < len(scan.times))
    return scan


def merge_gaps(gaps: Iterable[Gap]) -> list[Gap]:
    """In order of time, with those that touch made one. The one that ends last names the cause."""
    merged: list[Gap] = []
    for gap in sorted(gaps):
        if not merged or gap.start_s > merged[-1].end_s:
            merged.append(gap)
        elif gap.end_s > merged[-1].end_s:
            merged[-1] = gap._replace(start_s=merged[-1].start_s)
    return merged


def image_times(file: SourceFile, count: int) -> tuple[Times, float]:
    """The times of a folder's images, and the usual step between them."""
    step = 1 / (file.fps or DEFAULT_FPS)
    if not file.snapshots:
        return np.round(np.arange(count) * step, 6), step
    times = increasing(np.array([time for _, time in file.snapshots]))
    return times, usual_step(times, step)


def _scan_images(file: SourceFile) -> FileScan:
    names = images_of(file)
    if not names:
        raise InputError("holds no images")
    times, step = image_times(file, len(names))
    scan = FileScan(times, round(float(times[-1]) + step, 6), images=names)
    scan.pauses = [_pause(times, before, step) for before in _long_steps(times, PAUSE)]
    broken = (i for i, name in enumerate(names) if not is_whole(file, name))
    scan.gaps = [scan.gap_of(range(i, i + 1), BAD_IMAGE) for i in broken]
    return scan


def _scan_video(file: SourceFile, junk_finders: Mapping[str, JunkFinder]) -> FileScan:
    fetch_ahead(file, reading_on=True)
    with open_video(file) as stream:
        step = 1 / nominal_rate(stream, file.fps)
        table = demux(stream)
        stamps = fill_in(table.times, step)
        claimed, reorders = claimed_duration(stream, float(stamps[0])), stream.codec_context.has_b_frames
        form = "bare" if is_bare(stream) else stream.container.format.name
    table.is_key[0] |= not table.is_key.any()
    clock, splices = mend(stamps, table.is_key, step)
    packets = _index(table, clock, reorders)
    times = increasing(spread(clock[packets.of_frame], step))
    step = usual_step(times[-2 * REORDER :], step)
    scan = FileScan(times, round(float(times[-1]) + step, 6), packets=packets)
    scan.breaks = [packets.spoilt_by(packet).start for packet in splices]

    if packets.key_frames[0] > 0:
        scan.gaps.append(scan.gap_of(range(packets.key_frames[0]), "the file begins between keyframes"))
    scan.gaps += _corrupt_packets(scan, packets, table)
    find_junk = junk_finders.get(form)
    for first, last in find_junk(file, table) if find_junk else ():
        if frames := range(packets.spoilt_by(first).start, packets.spoilt_by(last).stop):
            scan.gaps.append(scan.gap_of(frames, _JUNK))
    _judge_holes(scan, packets, table, form == "mpegts")

    shown = max(scan.duration, float(times[-1]) + table.last_held)
    read_until = max(shown, table.sound_ends - stamps[0])
    if claimed > read_until + max(_HEADER_SLACK, 3 * step):
        cause = f"reading stopped near {math.floor(scan.duration)} s of {claimed:.0f} s"
        scan.gaps.append(Gap(_last_in_step(times, step), claimed, cause))
    elif len(clock) in table.complaints and not claimed:
        cause = f"the file is cut off near {math.floor(scan.duration)} s"
        scan.gaps.append(Gap(_last_in_step(times, step), scan.duration, cause))
    elif claimed > shown + max(PAUSE, 3 * step):
        scan.pauses.append(Gap(shown, claimed, _NO_FRAMES))
    return scan


def _last_in_step(times: Times, step: float) -> float:
    """The time of the last frame before any is missing. Cutting a file loses B-frames from before its end."""
    last = times[-REORDER:]
    return float(last[np.flatnonzero(np.diff(last, append=np.inf) > 1.5 * step)[0]])


def _index(table: Demuxed, clock: Times, reorders: bool) -> Packets:
    keys = np.flatnonzero(table.is_key)
    shown = ~table.is_hidden
    # Frames shown before the first keyframe but decoded after it refer to footage before the file.
    if keys[0] == 0:
        shown[:REORDER] &= clock[:REORDER] >= clock[0]
    if not shown.any():
        raise InputError("holds no frames")
    of_frame = np.flatnonzero(shown)[np.argsort(clock[shown], kind="stable")]
    frame = np.full(len(clock), -1)
    frame[of_frame] = np.arange(len(of_frame))
    key_frames = np.where(shown[keys], frame[keys], np.searchsorted(clock[of_frame], clock[keys]))
    order_known = not reorders or bool((np.diff(of_frame) < 0).any())
    key_frames = np.maximum.accumulate(key_frames)
    return Packets(table.position, table.size, table.ticks, frame, of_frame, keys, key_frames, order_known)


def _corrupt_packets(scan: FileScan, packets: Packets, table: Demuxed) -> Iterator[Gap]:
    for packet in np.flatnonzero(table.is_corrupt).tolist():
        # Transport streams joined end to end break the packet count just before a keyframe, and lose nothing.
        if not table.is_key[packet + 1 : packet + 3].any() and (frames := packets.spoilt_by(packet)):
            yield scan.gap_of(frames, _LOST)


def _judge_holes(scan: FileScan, packets: Packets, table: Demuxed, is_transport: bool) -> None:
    """Time without frames is a gap if there is a sign of loss, or else, if long, a pause."""
    times, steps = scan.times, np.diff(scan.times)
    errors = np.sort(np.append(np.flatnonzero(table.is_corrupt), table.complaints))
    usual = usual_step(times, 0)
    long = max(3 * usual, PAUSE / 2)
    # A transport stream counts its packets only up to 16, and otherwise keeps a steady rate.
    should_be_steady = is_transport and steps[steps > long].sum() < scan.duration / 4
    uneven, too_long = _uneven_gops(packets), set(_long_steps(times, PAUSE / 2))
    for before in np.flatnonzero(
        steps > (min(1.5 * usual, PAUSE / 2) if len(errors) else PAUSE / 2)
    ).tolist():
        step = usual_step(times[max(0, before - REORDER) : before + REORDER], usual)
        packet = int(packets.of_frame[before + 1])
        gop = int(np.searchsorted(packets.keys, packet, "right")) - 1
        is_long = before in too_long
        near_error = np.ptp(np.searchsorted(errors, [packet - REORDER, packet + REORDER])) > 0
        is_odd = should_be_steady or (gop in uneven and not table.is_key[packet])
        start = round(float(times[before]) + step, 6)
        if (near_error and steps[before] > 1.5 * step) or (is_long and is_odd):
            resumes = before + 1 if table.is_key[packet] else packets.spoilt_by(packet).stop
            scan.gaps.append(scan.gap_of(range(before, resumes), _LOST)._replace(start_s=start))
        elif is_long and steps[before] > PAUSE:
            scan.pauses.append(_pause(times, before, step))


def _long_steps(times: Times, least: float) -> list[int]:
    """The frames after which none comes for over `least` seconds, and thrice as long as the camera takes.

    A camera may slow down while nothing moves, so a few steps as long on either side make one usual.
    """
    steps = np.diff(times)

    def usual(at: int) -> float:
        sides = steps[max(0, at - _STEPS_OF_A_RATE) : at], steps[at + 1 : at + 1 + _STEPS_OF_A_RATE]
        return max((float(np.median(side)) for side in sides if len(side) > 1), default=math.inf)

    return [at for at in np.flatnonzero(steps > least).tolist() if steps[at] > 3 * usual(at)]


def _pause(times: Times, before: int, step: float) -> Gap:
    end = float(times[before + 1])
    return Gap(round(min(float(times[before]) + step, end), 6), end, _NO_FRAMES)


def _uneven_gops(packets: Packets) -> set[int]:
    """Where keyframes come at a fixed count of packets, the GOPs that break the rule."""
    lengths = np.diff(packets.keys)
    uneven = np.flatnonzero(lengths != np.median(lengths)) if len(lengths) else lengths
    return set(uneven.tolist()) if len(uneven) <= len(lengths) / 4 else set()
