"""Which of a file's frames to read. The choice depends on the footage alone, never on the span."""

import numpy as np

from watchgraph.core.recording import SourceFile, Span
from watchgraph.media.demux import Indices
from watchgraph.media.scan import FileScan
from watchgraph.media.timeline import REORDER


def within(scan: FileScan, file: SourceFile, span: Span) -> range:
    limits = [max(span.start, file.begin), min(span.end, file.end)]
    return range(*np.searchsorted(scan.times + file.offset, limits).tolist())


def at_rate(
    scan: FileScan, file: SourceFile, rate: float, stride: int, prefer_references: bool, span: Span
) -> Indices:
    """One frame from each slot of `stride` nominal frames, the slots counted from the recording's start."""
    frames, offset = within(scan, file, span), file.offset
    if stride == 1 or not frames:
        return readable(scan, np.arange(frames.start, frames.stop))
    margin = 2 * stride / rate
    first, stop = np.searchsorted(scan.times, scan.times[[frames[0], frames[-1]]] + [-margin, margin])
    around = np.arange(first, stop)
    slots = np.floor(((scan.times[around] + offset) * rate + 0.5) / stride)
    is_leaf = _leaves(scan, around) if prefer_references else np.zeros(len(around), bool)
    order = np.lexsort((is_leaf, slots))
    picked = around[order[np.diff(slots[order], prepend=-np.inf) > 0]]
    # The slot in which a file begins was served by the file before.
    if first == 0 and offset and slots[0] == np.floor((offset * rate - 0.5) / stride):
        picked = picked[1:]
    picked = np.union1d(picked, scan.breaks).astype(np.int64)
    return readable(scan, picked[(picked >= frames.start) & (picked < frames.stop)])


def cheapest(scan: FileScan, frames: range, count: int) -> Indices:
    """Up to `count` keyframes spread over `frames`, or the first frame if there is none."""
    keys = np.intersect1d(scan.keyframes, np.arange(frames.start, frames.stop))
    if not len(keys):
        return readable(scan, np.array(frames[:1], np.int64))
    return readable(scan, keys[np.unique(np.linspace(len(keys) - 1, 0, count).round().astype(int))])


def readable(scan: FileScan, frames: Indices) -> Indices:
    if not scan.gaps:
        return frames
    edges = [edge for gap in scan.gaps for edge in (gap.start_s, gap.end_s)]
    return frames[np.searchsorted(edges, scan.times[frames], "right") % 2 == 0]


def _leaves(scan: FileScan, frames: Indices) -> np.ndarray:
    """Whether each is decoded after all the frames shown before it. Any other is a reference for those."""
    if scan.packets is None:
        return np.zeros(len(frames), bool)
    packets = scan.packets.of_frame[max(0, frames[0] - REORDER) : frames[-1] + 1]
    is_leaf = (packets == np.maximum.accumulate(packets))[-len(frames) :]
    return is_leaf & ~np.isin(frames, scan.packets.key_frames)
