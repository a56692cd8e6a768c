"""Folders of images as footage."""

import os
import re
from pathlib import Path

import cv2
import numpy as np

from watchgraph.footage.picture import Picture

IMAGE_SUFFIXES = (".jpg", ".jpeg", ".png", ".bmp", ".tif", ".tiff", ".webp", ".pgm", ".ppm")
DEFAULT_FPS = 25.0


def natural_order(name: str) -> tuple[list[str | int], str]:
    """A sort key that puts `2.png` before `10.png`, in any letter case."""
    parts = re.split(r"([0-9]+)", name.casefold())
    return [int(part) if i % 2 else part for i, part in enumerate(parts)], name


def is_image(name: str) -> bool:
    return name.lower().endswith(IMAGE_SUFFIXES) and not name.startswith(".")


def image_names(folder: Path) -> list[str]:
    return sorted(filter(is_image, os.listdir(folder)), key=natural_order)


def read_image(path: Path) -> Picture | None:
    """The picture in BGR, or `None` if it cannot be read."""
    try:
        return cv2.imdecode(np.fromfile(path, np.uint8), cv2.IMREAD_COLOR)
    except (OSError, cv2.error):
        return None
