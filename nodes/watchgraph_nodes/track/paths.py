from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from watchgraph import EndedTracks, Node, SourceFile, Stamp, TrackPath, TrackPaths, Tracks, feet, kernel

_MOST_HELD = 1000


@dataclass
class _Way:
    """A track so far: thinned pieces, each within one file, and the boxes since."""

    file: SourceFile
    boxes: list[tuple[float, ...]] = field(default_factory=list)
    pieces: list[tuple[SourceFile, NDArray[np.float64]]] = field(default_factory=list)


class TracePaths(Node):
    """Give each track's path when it ends, with only the points needed to say where it was at any time."""

    tolerance: float = Field(
        0.03,
        ge=0,
        le=1,
        description="How far the path may be from the feet, in the object's heights. At least a pixel.",
    )

    def start(self) -> None:
        self._ways: dict[int, _Way] = {}

    def process(self, tracks: Tracks | None, ended: EndedTracks | None, at: Stamp) -> TrackPaths | None:
        if tracks:
            for track, box in zip(tracks.ids.tolist(), tracks.boxes.tolist(), strict=True):
                way = self._ways.get(track) or self._ways.setdefault(track, _Way(at.file))
                if len(way.boxes) >= _MOST_HELD or (way.file is not at.file and way.file != at.file):
                    self._thin(way)
                way.file = at.file
                way.boxes.append((at.time, *box))
        if not ended:
            return None
        paths = []
        for summary in ended:
            if over := self._ways.pop(summary.id, None):
                self._thin(over)
                files = tuple((file, len(points)) for file, points in over.pieces)
                paths.append(TrackPath(summary, np.concatenate([points for _, points in over.pieces]), files))
        return TrackPaths(tuple(paths))

    def _thin(self, way: _Way) -> None:
        points = np.array(way.boxes)
        points[:, 1:3] = feet(points[:, 1:], self.video.width, self.video.height)
        way.pieces.append((way.file, points[_needed(points, self.tolerance)]))
        way.boxes = []


@kernel
def _needed(points: NDArray[np.float64], tolerance: float) -> NDArray[np.bool_]:
    """Douglas and Peucker's thinning, with distances taken at equal times, so that a halt is kept too."""
    kept = np.zeros(len(points), np.bool_)
    kept[0] = kept[-1] = True
    first = 0
    while first < len(points) - 1:
        last = first + 1
        while not kept[last]:
            last += 1
        worst, farthest = 1.0, 0
        for row in range(first + 1, last):
            share = (points[row, 0] - points[first, 0]) / max(points[last, 0] - points[first, 0], 1e-9)
            allowed = max(1.0, tolerance * points[row, 4])
            for column in range(1, 5):
                expected = points[first, column] + share * (points[last, column] - points[first, column])
                # The size is only for drawing, and may be further off than the feet.
                error = abs(points[row, column] - expected) / (allowed if column < 3 else 4 * allowed)
                if error > worst:
                    worst, farthest = error, row
        if farthest:
            kept[farthest] = True
        else:
            first = last
    return kept
