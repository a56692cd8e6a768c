"""GOPs that need no decoding beyond their keyframe.

Packet sizes alone cannot show that nothing moves: with a little sensor noise, a distant figure costs fewer
bytes than the noise varies by. So a GOP counts as frozen only if it costs the same, packet for packet, as
an earlier one that was decoded and found still. Noise never repeats like that.
"""

from collections import deque
from collections.abc import Callable
from itertools import pairwise

import numpy as np

from watchgraph.media.demux import Indices
from watchgraph.media.scan import Packets

_FEWEST_PACKETS = 8
_FEWEST_REPEATS = 3
_RECENT_ORIGINALS = 2
_HEADER_BYTES = 16
_BITS_A_BLOCK = 0.4
"""Per 16x16 pixels. Larger packets may be padded to a constant rate, and then their sizes tell nothing."""


def stand_ins(packets: Packets, pixels: int, frames: Indices, is_still: Callable[[Indices], bool]) -> Indices:
    """For each frame the one to decode: its keyframe in a frozen GOP, or else itself.

    `is_still` decodes some frames and says whether they show one picture.
    """

    def frames_of(gop: int) -> Indices:
        shown = packets.frame[packets.keys[gop] : packets.keys[gop + 1]]
        return np.sort(shown[shown >= packets.key_frames[gop]])

    gops = np.maximum(np.searchsorted(packets.keys, packets.of_frame[frames], "right") - 1, 0)
    originals = _originals(packets, _HEADER_BYTES + pixels / 256 * _BITS_A_BLOCK / 8)[gops]
    still = [
        original
        for original in np.unique(originals).tolist()
        if original >= 0 and is_still(frames_of(original))
    ]
    return np.where(np.isin(originals, still), np.minimum(packets.key_frames[gops], frames), frames)


def _originals(packets: Packets, most_bytes: float) -> Indices:
    """For each GOP, the first GOP that it repeats, or -1."""
    originals = np.full(len(packets.keys), -1)
    recent: deque[tuple[int, Indices]] = deque(maxlen=_RECENT_ORIGINALS)
    for gop, (key, stop) in enumerate(pairwise([*packets.keys.tolist(), len(packets.size)])):
        sizes = packets.size[key + 1 : stop]
        if len(sizes) < _FEWEST_PACKETS or np.count_nonzero(sizes > most_bytes) > len(sizes) // 10:
            continue
        slack = np.minimum(2 + sizes // 12, 10)
        alike = (m for m, known in recent if len(known) == len(sizes) and (abs(sizes - known) <= slack).all())
        originals[gop] = next(alike, gop)
        if originals[gop] == gop:
            recent.append((gop, sizes))
    found, counts = np.unique(originals, return_counts=True)
    return np.where(np.isin(originals, found[counts > _FEWEST_REPEATS]), originals, -1)
