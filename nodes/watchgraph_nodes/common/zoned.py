"""Zones as users type or list them."""

import re
import unicodedata
from pathlib import Path
from typing import Any, NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from watchgraph import STATELESS, InputError, Node, UsageError, read_table

Shapes = str | list[Any] | dict[str, Any]

_FORM = "Give three or more corners as x,y,x,y,x,y or a box as left,top,width,height, with ; between zones."
_LARGEST_FRACTION = 2
_FARTHEST = 1e5


class Zone(NamedTuple):
    camera: str
    """Empty for every camera."""
    watched: bool
    corners: NDArray[np.float64]


class Zoned(Node):
    """The settings of a node that keeps only what lies in the zones."""

    memory = STATELESS

    watch: Shapes = Field("", description="The zones to watch.")
    ignore: Shapes = Field("", description="The zones to ignore.")
    file: Path | None = Field(
        None, description="More zones: a table with a row per corner, `zone,kind,x,y` and perhaps `camera`."
    )

    def check(self) -> None:
        self.zones = _typed(self.watch, True) + _typed(self.ignore, False)
        if self.file:
            self.zones += _read(self.file)

    def start(self) -> None:
        self.own = [zone for zone in self.zones if _folded(zone.camera) in ("", _folded(self.video.camera))]
        self._allowed: NDArray[np.uint8] | None = None

    def allowed(self, height: int, width: int) -> NDArray[np.uint8]:
        """A mask of this size, of all that is watched and not ignored."""
        if self._allowed is None or self._allowed.shape != (height, width):
            self._allowed = self._draw(height, width)
        return self._allowed

    def _draw(self, height: int, width: int) -> NDArray[np.uint8]:
        allowed = np.full((height, width), 0 if any(zone.watched for zone in self.own) else 255, np.uint8)
        source = self.video.width, self.video.height
        for zone in sorted(self.own, key=lambda zone: not zone.watched):
            fractions = zone.corners / (source if zone.corners.max() > _LARGEST_FRACTION else 1)
            if zone.watched and ((fractions.min(axis=0) >= 1) | (fractions.max(axis=0) <= 0)).any():
                raise InputError(f"a watched zone lies outside its {source[0]}x{source[1]} picture.")
            sixteenths = np.rint((fractions * (width, height) - 0.5) * 16).astype(np.int32)
            cv2.fillPoly(allowed, [sixteenths], 255 * zone.watched, shift=4)
        return allowed


def _typed(shapes: Any, watched: bool, camera: str = "") -> list[Zone]:
    """Zones from text, or from the lists and mappings that YAML makes of it."""
    if isinstance(shapes, dict):
        return [zone for name, own in shapes.items() for zone in _typed(own, watched, str(name))]
    if isinstance(shapes, list) and any(map(_is_whole_zone, shapes)):
        return [zone for shape in shapes for zone in _typed(shape, watched, camera)]
    zones = []
    for text in filter(str.strip, str(shapes or "").split(";")):
        name, _, shape = text.rpartition(":")
        what = f"the zone '{text.strip()}'"
        try:
            numbers = [float(word) for word in re.findall(r"[^\s,()\[\]']+", shape)]
        except ValueError:
            raise UsageError(f"{what} holds something other than numbers. {_FORM}") from None
        # Two pairs could be opposite corners as well as a place and a size.
        if len(numbers) == 4 and not re.search(r"\d\s+[-.\d]|\d\s*[)\]].*\d", shape):
            x, y, width, height = numbers
            numbers = [x, y, x + width, y, x + width, y + height, x, y + height]
        if len(numbers) < 6 or len(numbers) % 2:
            raise UsageError(f"{what} is no polygon. {_FORM}")
        zones.append(Zone(name.strip() or camera, watched, _checked(np.reshape(numbers, (-1, 2)), what)))
    return zones


def _folded(name: str) -> str:
    return unicodedata.normalize("NFKC", name).casefold()


def _is_whole_zone(item: Any) -> bool:
    return isinstance(item, dict) or str(item).count(",") > 1


def _read(path: Path) -> list[Zone]:
    columns = {"zone": str, "kind": str, "x": float, "y": float, "camera": str}
    table = read_table(path, columns, optional=("camera",))
    kinds = np.array([kind.lower() for kind in table["kind"]], object)
    table.refuse((kinds != "watch") & (kinds != "ignore"), "the kind is neither watch nor ignore.")
    if not len(table):
        raise UsageError(f"{path}: there are no zones in it.")
    cameras = table["camera"] if "camera" in table else [""] * len(table)
    corners: dict[tuple[str, str, str], list[tuple[float, float]]] = {}
    for camera, name, kind, x, y in zip(cameras, table["zone"], kinds, table["x"], table["y"], strict=True):
        corners.setdefault((_folded(camera), _folded(name), kind), []).append((x, y))
    return [
        Zone(camera, kind == "watch", _checked(np.array(points), f"{path}: the zone '{name}'"))
        for (camera, name, kind), points in corners.items()
    ]


def _checked(corners: NDArray[np.float64], what: str) -> NDArray[np.float64]:
    if not (np.abs(corners) < _FARTHEST).all():
        raise UsageError(f"{what} has a corner far beyond any picture.")
    if corners.max() > _LARGEST_FRACTION and (corners[corners < _LARGEST_FRACTION] % 1).any():
        raise UsageError(f"{what} mixes fractions of the frame with pixels. Use one or the other.")
    if not cv2.contourArea(cv2.convexHull(corners.astype(np.float32))):
        raise UsageError(f"{what} has no area. It needs three corners that are not in one line.")
    return corners
