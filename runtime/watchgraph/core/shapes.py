"""Zones and lines, as users type them."""

import re
from typing import Any

import numpy as np
from numpy.typing import NDArray

from watchgraph.core.errors import UsageError

Points = NDArray[np.float64]
"""N x 2: fractions of the picture, or pixels of the source."""

_ZONE_FORM = (
    "Give three or more corners as x,y,x,y,x,y or a box as left,top,width,height, with ; between zones."
)
_LARGEST_FRACTION = 2
_FARTHEST = 1e5
_SMALL_PICTURE = 300
"""In a picture with shorter sides than this, a zone within 100 pixels of the corner is ordinary."""
_OVERHANG = 1.02


def parse_zones(shapes: Any, camera: str = "") -> list[tuple[str, Points]]:
    """The camera (empty for all) and corners of each zone in a text, or in what YAML makes of that text."""
    if isinstance(shapes, dict):
        return [zone for name, own in shapes.items() for zone in parse_zones(own, str(name))]
    if isinstance(shapes, list) and any(map(_is_whole_zone, shapes)):
        return [zone for shape in shapes for zone in parse_zones(shape, camera)]
    zones = []
    for text in filter(str.strip, str(shapes or "").split(";")):
        name, _, shape = text.rpartition(":")
        what = f"the zone '{text.strip()}'"
        numbers = _numbers(shape, what, _ZONE_FORM)
        # Two pairs could be opposite corners as well as a place and a size.
        if len(numbers) == 4 and not re.search(r"\d\s+[-.\d]|\d\s*[)\]].*\d", shape):
            x, y, width, height = numbers
            numbers = [x, y, x + width, y, x + width, y + height, x, y + height]
        if len(numbers) < 6 or len(numbers) % 2:
            raise UsageError(f"{what} is no polygon. {_ZONE_FORM}")
        zones.append((name.strip() or camera, checked_corners(np.reshape(numbers, (-1, 2)), what)))
    return zones


def parse_line(shape: Any) -> Points:
    what, form = f"the line '{shape}'", "Give its two ends as x1,y1,x2,y2."
    numbers = _numbers(str(shape), what, form)
    if len(numbers) != 4:
        raise UsageError(f"{what} has {len(numbers)} numbers. {form}")
    ends = _checked(np.reshape(numbers, (2, 2)), what)
    if (ends[0] == ends[1]).all():
        raise UsageError(f"{what} has no length. {form}")
    return ends


def checked_corners(corners: Points, what: str) -> Points:
    if np.linalg.matrix_rank(_checked(corners, what) - corners[0], tol=1e-9) < 2:
        raise UsageError(f"{what} has no area. It needs three corners that are not in one line.")
    return corners


def in_pixels(points: Points, width: int, height: int) -> Points:
    return points if points.max() > _LARGEST_FRACTION else points * (width, height)


def lies_outside(points: Points, width: int, height: int) -> bool:
    pixels = in_pixels(points, width, height)
    return bool(((pixels.min(axis=0) >= (width, height)) | (pixels.max(axis=0) <= 0)).any())


def check_zone_fits(corners: Points, width: int, height: int, what: str) -> None:
    """Refuse a zone or a line that cannot be what was meant, in a picture of this size."""
    picture = f"the {width}x{height} picture"
    if lies_outside(corners, width, height):
        raise UsageError(f"{what} lies outside {picture}.")
    is_in_pixels = corners.max() > _LARGEST_FRACTION
    start, size = corners.min(axis=0), np.ptp(corners, axis=0)
    is_box = len(corners) == 4 and all(len(set(values)) == 2 for values in corners.T)
    may_be_corners = is_box and (size > start).all()
    largest = (size if may_be_corners else corners).max()
    if is_in_pixels and largest <= 100 and max(width, height) >= _SMALL_PICTURE:
        typed = np.array([start, size]) if is_box else corners
        raise UsageError(
            f"{what} looks like percent: as pixels it is a corner of {picture}. Give fractions:"
            f" {_text(typed / 100)} for percent, or {_text(typed / (width, height))} for those pixels."
        )
    limit = np.array((width, height) if is_in_pixels else (1, 1)) * _OVERHANG
    if may_be_corners and (size <= limit).all() and (start + size > limit).any():
        raise UsageError(
            f"{what} reaches beyond {picture}. A box is left,top,width,height: if these are two corners,"
            f" give {_text(np.array([start, size - start]))}."
        )


def _text(points: Points) -> str:
    return ",".join(f"{number:.4g}" for number in points.ravel())


def _numbers(shape: str, what: str, form: str) -> list[float]:
    try:
        words = re.findall(r"[^\s,()\[\]']+", shape)
        return [float(word[:-1]) / 100 if word.endswith("%") else float(word) for word in words]
    except ValueError:
        raise UsageError(f"{what} holds something other than numbers. {form}") from None


def _is_whole_zone(item: Any) -> bool:
    return isinstance(item, dict) or str(item).count(",") > 1


def _checked(points: Points, what: str) -> Points:
    if not (np.abs(points) < _FARTHEST).all():
        raise UsageError(f"{what} has a point far beyond any picture.")
    if points.max() > _LARGEST_FRACTION and (points[points < _LARGEST_FRACTION] % 1).any():
        raise UsageError(f"{what} mixes fractions of the frame with pixels. Use one or the other.")
    return points
