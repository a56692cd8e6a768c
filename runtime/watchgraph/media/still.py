"""Passing over the frames in which nothing moves.

Only samples are compared: a few frames a second, the keyframes among them. While they show no movement no
other frame is asked for, so what lies between a GOP's last sample and the next keyframe is never decoded.
"""

import math
from collections import deque
from collections.abc import Callable
from functools import partial
from itertools import pairwise

import cv2
import numpy as np

from watchgraph.core.recording import Span, Stamp
from watchgraph.media.demux import Indices
from watchgraph.media.file_reader import FileReader, Pictures
from watchgraph.media.frozen import stand_ins
from watchgraph.media.pick import readable
from watchgraph.media.picture import Picture, VideoPicture
from watchgraph.media.timeline import Times

SAMPLE = 0.4
"""Seconds between samples. What comes and goes between two is too brief to be an event."""
HEARTBEAT = 1.0
"""Seconds between the samples that are analysed however still the scene."""
LINGER = 1.0
"""Seconds for which every frame is analysed after a movement."""
CHANGE = 10
"""Gray levels by which one pixel of the working size must differ."""
SLIGHT = 0.004
"""The share of the pixels that may change once without being a movement, such as some digits of a clock."""
LOOK_BACK = LINGER + HEARTBEAT + 2 * SAMPLE
"""The footage before a frame that decides whether it is passed over."""
_LOOK_AHEAD = 3 * SAMPLE
_JITTER = 0.02
_NEARBY = np.ones((5, 5), np.uint8)


def pass_over(source: FileReader, span: Span, choose: Callable[[Span], Indices]) -> Pictures:
    """Those of the chosen frames that are worth analysing. They go on past the end of `span`."""
    scan, keys = source.scan, source.scan.keyframes
    times = scan.times + source.file.offset
    # Samples are counted back from a keyframe, which must be among the frames.
    later = times[keys[times[keys] > span.end + _LOOK_AHEAD]]
    frames = choose(Span(span.start, later[0] + _LOOK_AHEAD if len(later) else math.inf))
    if not len(frames):
        return
    sources = frames
    if scan.packets and scan.packets.order_known:
        sources = stand_ins(scan.packets, math.prod(source.shape), frames, partial(_is_still, source))

    def read(wanted: Indices) -> Pictures:
        return source.read(wanted, sources[frames.searchsorted(wanted)])

    due = 0
    for at, picture in _select(read, frames, _samples(times, frames, keys), keys):
        place = int(frames.searchsorted(at.frame))
        if 0 < due < place and not at.after_break:
            before, first, last = frames[[due - 1, due, place - 1]].tolist()
            stretch = float(times[first]), float(times[last]) + 1e-6, last - before
            source.log.passed_over.setdefault(at.file.name, []).append(stretch)
        due = place + 1
        yield at, picture


def pass_over_stream(pictures: Pictures) -> Pictures:
    """The same for frames that come only once. The first of every `SAMPLE` seconds is a sample."""
    watch, period = _Watch(np.array([-1])), None
    held: deque[tuple[Stamp, VideoPicture]] = deque()
    for at, picture in pictures:
        held.append((at, picture))
        earlier, period = period, (at.time + _JITTER) // SAMPLE
        if period != earlier or at.after_break:
            watch.expect(at.frame)
            watch.look(at, picture)
        yield from watch.release(held, at)
    yield from held


def _samples(times: Times, frames: Indices, keys: Indices) -> Indices:
    """Counted back from each keyframe, so that a whole step comes before it, and from the last frame."""
    keys = keys[np.diff((times[keys] + _JITTER) // SAMPLE, prepend=-np.inf) > 0]
    ends = np.append(frames, frames[-1])[np.append(frames.searchsorted(keys), -1)]
    end = ends[ends.searchsorted(frames)]
    steps_back = (times[end] - times[frames] + _JITTER) // SAMPLE
    return frames[(frames == end) | (np.diff(steps_back, append=0) != 0)]


def _select(
    read: Callable[[Indices], Pictures], frames: Indices, samples: Indices, keys: Indices
) -> Pictures:
    """The answer is the same whether all the frames are read, or the samples are skimmed.

    A movement sends skimming back to the keyframe, so it resumes only after some rest, with a new GOP.
    """
    watch, skimming = _Watch(samples), False
    last_of_gops = set(samples[np.flatnonzero(np.diff(keys.searchsorted(samples, "right")))].tolist())
    held: deque[tuple[Stamp, VideoPicture]] = deque()
    wanted = frames
    while True:
        for at, picture in read(wanted):
            held.append((at, picture))
            watch.look(at, picture)
            if at.time < watch.awake_until and skimming:
                break
            yield from watch.release(held, at)
            if not skimming and at.frame in last_of_gops and at.time > watch.awake_until + LINGER:
                wanted = samples[samples > at.frame]
                break
        else:
            if not (skimming and held):
                yield from held
                return
            # The file ends on a change, or on samples that are lost.
            watch.awake_until = math.inf
        if skimming:
            wanted = frames[frames >= held[0][0].frame]
            held.clear()
        skimming = not skimming


class _Watch:
    """Judges the samples. A movement changes much, or one place twice running, which a clock does not."""

    def __init__(self, samples: Indices) -> None:
        self.awake_until = -math.inf
        self.undecided = 0
        """The frame to go back to if the next sample shows a movement."""
        self.kept = {int(samples[-1])}
        """Analysed in any case: the heartbeats, and both sides of a change, which show how sudden it is."""
        self._following = dict(pairwise([*samples.tolist(), -1]))
        self._last = Stamp(-1, -math.inf)
        self._reference: VideoPicture | None = None
        self._change: Picture | None = None

    def expect(self, sample: int) -> None:
        """Where the samples are not known in advance: this one follows the last, and is not the final one."""
        self._following = {self._last.frame: sample, sample: sample + 1}
        self.kept = {frame for frame in self.kept if frame >= self.undecided}

    def release(self, held: deque[tuple[Stamp, VideoPicture]], at: Stamp) -> Pictures:
        """Take the frames that are decided from `held`, and yield those worth analysing."""
        is_awake = at.time < self.awake_until
        while held and (is_awake or held[0][0].frame < self.undecided):
            item = held.popleft()
            if is_awake or item[0].frame in self.kept:
                yield item

    def look(self, at: Stamp, picture: VideoPicture) -> None:
        last, earlier = self._last, self._change
        if at.frame <= last.frame or not (at.frame in self._following or at.after_break):
            return
        if self._reference is None or at.after_break or self._following.get(last.frame) != at.frame:
            change, moved = None, True
        else:
            change = _change(self._reference, picture)
            moved = change is not None and _is_movement(change, earlier)
        if moved:
            self.awake_until = at.time + LINGER
        if moved or change is not None or at.time // HEARTBEAT > last.time // HEARTBEAT:
            self._reference = picture
            self.kept.add(at.frame)
        if change is not None:
            self.kept.add(last.frame)
        self._last, self._change = at, change
        is_final = self._following.get(at.frame) == -1
        self.undecided = at.frame + is_final if change is None else last.frame


def _change(before: VideoPicture, after: VideoPicture) -> Picture | None:
    """The mask of the pixels that differ, if any do."""
    rows = before.some_rows(), after.some_rows()
    if before is after or (rows[0].shape == rows[1].shape and cv2.norm(*rows, cv2.NORM_INF) <= CHANGE):
        return None
    _, changed = cv2.threshold(cv2.absdiff(before.gray(), after.gray()), CHANGE, 1, cv2.THRESH_BINARY)
    return changed if cv2.countNonZero(changed) else None


def _is_movement(change: Picture, earlier: Picture | None) -> bool:
    if cv2.countNonZero(change) > SLIGHT * change.size:
        return True
    return earlier is not None and bool((cv2.dilate(earlier, _NEARBY) & change).any())


def _is_still(source: FileReader, frames: Indices) -> bool:
    if len(readable(source.scan, frames)) < len(frames):
        return False
    pictures = (picture for _, picture in source.read(frames))
    first = next(pictures, None)
    return first is not None and all(_change(first, other) is None for other in pictures)
