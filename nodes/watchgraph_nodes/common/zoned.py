"""Zones as users type or list them."""

import unicodedata
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from watchgraph import (
    STATELESS,
    Node,
    Recording,
    UsageError,
    check_zone_fits,
    checked_corners,
    in_pixels,
    parse_zones,
    read_table,
)

Shapes = str | list[Any] | dict[str, Any]

_CHECKED_SIZE = 256


class Zone(NamedTuple):
    camera: str
    """Empty for every camera."""
    watched: bool
    corners: NDArray[np.float64]
    title: str
    """How a message names it."""


class Zoned(Node):
    """The settings of a node that keeps only what lies in the zones."""

    memory = STATELESS

    watch: Shapes = Field("", description="The zones to watch.")
    ignore: Shapes = Field("", description="The zones to ignore.")
    file: Path | None = Field(
        None, description="More zones: a table with a row per corner, `zone,kind,x,y` and perhaps `camera`."
    )

    def check(self) -> None:
        self.zones = _typed(self.watch, "watch") + _typed(self.ignore, "ignore")
        self.typed = len(self.zones)
        if self.file:
            self.zones += _read(self.file)

    def check_footage(self, videos: Sequence[Recording]) -> None:
        cameras = {_folded(video.camera): video.camera for video in videos}
        # A site's table may serve a run on some of its cameras, if none of those was left out by a slip.
        is_covered = cameras.keys() <= {_folded(zone.camera) for zone in self.zones if zone.camera}
        for zone in self.zones[: self.typed if is_covered else None]:
            if videos and zone.camera and _folded(zone.camera) not in cameras:
                names = ", ".join(f"'{name}'" for name in sorted(cameras.values())[:20] if name)
                names = names or "no named camera"
                raise UsageError(f"{zone.title} is for the camera '{zone.camera}'. The footage has {names}.")
        for video in {(video.camera, video.width, video.height): video for video in videos}.values():
            self._fitting(video)

    def start(self) -> None:
        self.own = self._fitting(self.video)
        self._allowed: NDArray[np.uint8] | None = None

    def allowed(self, height: int, width: int) -> NDArray[np.uint8]:
        """A mask of this size, of all that is watched and not ignored."""
        if self._allowed is None or self._allowed.shape != (height, width):
            self._allowed = _draw(self.own, self.video, height, width)
        return self._allowed

    def _fitting(self, video: Recording) -> list[Zone]:
        """The zones of a video's camera, which must fit its picture and leave some of it."""
        own = [zone for zone in self.zones if _folded(zone.camera) in ("", _folded(video.camera))]
        for zone in own:
            check_zone_fits(zone.corners, video.width, video.height, f"{video.name}: {zone.title}")
        if own and not _draw(own, video, _CHECKED_SIZE, _CHECKED_SIZE).any():
            raise UsageError(f"{video.name}: the ignored zones hide everything that is watched.")
        return own


def _draw(zones: list[Zone], video: Recording, height: int, width: int) -> NDArray[np.uint8]:
    allowed = np.full((height, width), 0 if any(zone.watched for zone in zones) else 255, np.uint8)
    scale = width / video.width, height / video.height
    for zone in sorted(zones, key=lambda zone: not zone.watched):
        pixels = in_pixels(zone.corners, video.width, video.height) * scale
        cv2.fillPoly(allowed, [np.rint((pixels - 0.5) * 16).astype(np.int32)], 255 * zone.watched, shift=4)
    return allowed


def _typed(shapes: Shapes, kind: str) -> list[Zone]:
    zones = parse_zones(shapes)
    return [
        Zone(camera, kind == "watch", corners, f"zone {number} of `{kind}`" if zones[1:] else f"`{kind}`")
        for number, (camera, corners) in enumerate(zones, 1)
    ]


def _folded(name: str) -> str:
    return unicodedata.normalize("NFKC", name).casefold()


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
    zones = []
    for (camera, name, kind), points in corners.items():
        title = f"the zone '{name}' in {path}"
        zones.append(Zone(camera, kind == "watch", checked_corners(np.array(points), title), title))
    return zones
