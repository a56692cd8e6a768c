"""Masks at the source's size, and as files."""

import cv2
import numpy as np

from watchgraph import Mask, Node, Stamp


def at_size(mask: Mask, width: int, height: int) -> Mask:
    """Only 0 and 255, with smooth outlines if it is enlarged."""
    resized = mask if mask.shape == (height, width) else cv2.resize(mask, (width, height))
    return Mask(np.asarray(cv2.threshold(resized, 127, 255, cv2.THRESH_BINARY)[1], np.uint8))


def write_mask(node: Node, folder: str, mask: Mask, at: Stamp) -> Mask:
    """Returns the mask as it was written."""
    full = at_size(mask, node.video.width, node.video.height)
    _, encoded = cv2.imencode(".png", full)
    node.output_path(f"{folder}/{at.frame:06d}.png", at.file).write_bytes(encoded.tobytes())
    return full
