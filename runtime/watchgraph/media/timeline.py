"""Making sense of a stream's timestamps."""

from itertools import pairwise

import numpy as np
from av.video.stream import VideoStream
from numpy.typing import NDArray

from watchgraph.media.container import is_bare

Times = NDArray[np.float64]

DEFAULT_FPS = 25.0
MAX_RATE = 1000.0
REORDER = 17
"""H.264 and HEVC hold at most 16 frames, so none is shown further than this from where it is decoded."""
PAUSE = 2.0
"""Seconds without a frame after which the picture may have jumped."""
_LONGEST_PAUSE = 7 * 86400.0
_FASTEST_CAMERA = 130.0
"""Frames a second. Stamps come closer than this only if the header says so too."""


def nominal_rate(stream: VideoStream, fps: float | None) -> float:
    """Frames a second, by the header. `fps` stands in for a stream without usable timestamps."""
    claims = [fps, stream.codec_context.framerate]
    if not is_bare(stream):
        guessed, average = stream.guessed_rate, stream.average_rate
        # With uneven timestamps FFmpeg guesses the rate of their common grid.
        is_grid = guessed and average and guessed > max(61, 1.9 * average)
        claims = [average, *claims] if is_grid else [guessed, average, *claims]
    return next((float(rate) for rate in claims if rate and 0 < rate < MAX_RATE), fps or DEFAULT_FPS)


def fill_in(times: Times, step: float) -> Times:
    """Give each packet without a time one that follows the last known."""
    places = np.arange(len(times))
    known = np.maximum.accumulate(np.where(np.isnan(times), -1, places))
    first = np.flatnonzero(~np.isnan(times))
    if not len(first) or (len(first) > 1 and np.nanmin(times) == np.nanmax(times)):
        return places.astype(np.float64) * step
    known[known < 0] = first[0]
    return times[known] + (places - known) * step


def mend(times: Times, is_key: NDArray[np.bool_], step: float) -> tuple[Times, list[int]]:
    """Times in the order of decoding with the clock's faults taken out, and the packets where it was reset.

    Where the clock jumps back, as in files joined end to end, time goes on from the last frame. A stretch
    with wild times, after which the clock is right again, is put back in its place.
    """
    steps = np.diff(times)
    resets = ((steps < 0) & is_key[1:]) | (np.abs(steps) > _LONGEST_PAUSE)
    moved = np.abs(np.argsort(times, kind="stable") - np.arange(len(times)))
    if not resets.any() and moved.max() <= 2 * REORDER:
        return times, []
    cuts = (np.flatnonzero(resets | (np.abs(steps) > 2 * REORDER * step)) + 1).tolist()
    runs = [times[first:stop] for first, stop in pairwise([0, *cuts, len(times)])]
    starts, ends = [run.min() for run in runs], [run.max() + step for run in runs]
    shifts = [0.0]
    spliced: list[int] = []
    for i in range(1, len(runs)):
        if i > 1 and abs(starts[i] - ends[i - 2] - (ends[i - 1] - starts[i - 1])) < REORDER * step:
            shifts[-1] = ends[i - 2] + shifts[-2] - starts[i - 1]
            shifts.append(shifts[-2])
            spliced = [cut for cut in spliced if cut != cuts[i - 2]]
        elif 0 <= starts[i] - ends[i - 1] < _LONGEST_PAUSE:
            shifts.append(shifts[-1])
        else:
            shifts.append(ends[i - 1] + shifts[-1] - starts[i])
            spliced.append(cuts[i - 1])
    return np.concatenate([run + shift for run, shift in zip(runs, shifts, strict=True)]), spliced


def too_close(times: Times, step: float) -> NDArray[np.bool_]:
    """For each step between sorted times, whether no camera can have taken it."""
    return np.diff(times) < min(step / 4, 1 / _FASTEST_CAMERA)


def spread(times: Times, step: float) -> Times:
    """Sorted times with each burst spread over the time in which its frames were taken.

    Frames that are stamped on arrival wait and then come at once, so their time lies before the burst. With
    a coarse or stuck clock it lies after. Where there is no room, later frames move.
    """
    close = too_close(times, step)
    if not close.any():
        return times
    steps = np.diff(times, prepend=np.nan, append=np.nan)
    first, last = np.flatnonzero(np.diff(close, prepend=False, append=False)).reshape(-1, 2).T
    counts, within = last - first + 1, times[last] - times[first]
    before, after = (steps[first] + within) / counts, (steps[last + 1] + within) / counts
    step = _true_step(times, close, first, step)
    misfits = [np.nan_to_num(np.abs(np.log(np.maximum(room, 1e-9) / step))).sum() for room in (before, after)]
    is_before = misfits[0] < misfits[1]
    for start, stop, count, each in zip(first, last + 1, counts, before if is_before else after, strict=True):
        shared = slice(start, stop) if is_before else slice(start + 1, stop + 1)
        steps[shared] = each if step / 4 <= each <= 3 * step else step
        if each > 3 * step:
            steps[start if is_before else stop] = each * count - step * (count - 1)
    return np.append(0, np.cumsum(steps[1:-1]))


def _true_step(times: Times, close: NDArray[np.bool_], bursts: NDArray[np.intp], claimed: float) -> float:
    """A header's rate may be a mere average of the faulty stamps, so the stamps themselves come first."""
    regular = np.diff(times)[np.convolve(close, [1, 1, 1])[1:-1] == 0]
    if len(regular) > len(bursts) + 3:
        return float(np.median(regular))
    if len(bursts) < 2:
        return claimed
    seconds, frames = np.diff(times[bursts]), np.diff(bursts)
    no_pause = seconds / frames <= 5 * np.median(seconds / frames)
    step = max(float(seconds[no_pause].sum() / frames[no_pause].sum()), 1 / MAX_RATE)
    return step if len(bursts) > 3 or step < 3 * claimed else claimed


def increasing(times: Times) -> Times:
    """Sorted times from 0, moved apart where they coincide, so that a speed never divides by zero."""
    least = np.arange(len(times)) / (2 * MAX_RATE)
    return np.round(np.maximum.accumulate(times - times[0] - least) + least, 6)


def usual_step(times: Times, otherwise: float) -> float:
    return float(np.median(np.diff(times))) if len(times) > 1 else otherwise
