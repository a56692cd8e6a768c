"""Masks at the source's size, and as files."""

import cv2

from watchgraph import Mask, Node, Stamp
from watchgraph_nodes.common.pictures import at_least

_NO_FILTER = [19, 8]
"""IMWRITE_PNG_FILTER and its _NONE. OpenCV 4.10 has no names for them, and passes them over."""


def at_size(mask: Mask, width: int, height: int) -> Mask:
    """Only 0 and 255, with smooth outlines if it is enlarged."""
    resized = mask if mask.shape == (height, width) else cv2.resize(mask, (width, height))
    return at_least(resized, 128)


def write_mask(node: Node, folder: str, mask: Mask, at: Stamp) -> Mask:
    """Returns the mask as it was written."""
    full = at_size(mask, node.video.width, node.video.height)
    # Runs of one value need no filter: the file is a third smaller, and written sooner.
    _, encoded = cv2.imencode(".png", full, _NO_FILTER)
    node.output_path(f"{folder}/{at.frame:06d}.png", at.file).write_bytes(encoded.tobytes())
    return full
