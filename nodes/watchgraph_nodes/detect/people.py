import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from watchgraph import OTHER, Detections, Node
from watchgraph_nodes.common.limits import MAX_OBJECTS
from watchgraph_nodes.detect._figures import (
    FIT,
    FOOT,
    HEIGHT,
    LEAST_FIT,
    REGION,
    Canvas,
    X,
    new_canvas,
    place_figures,
)
from watchgraph_nodes.detect._silhouettes import (
    STRIPES,
    PersonSize,
    Silhouettes,
    measure_bulk,
    paint,
    sum_stripes,
)

_BULKY_RUN, _BULKY_SHARE = 0.9, 0.55
_CERTAIN_FIT = 0.7
_LEFT_OVER_SCORE = 0.5


class People(Node):
    """Find each person in the foreground, splitting groups and joining fragments by a person's size there.

    A region too bulky for people (a vehicle) or too small for one keeps its own box, as all do when the
    size is unknown. Every box has the feature `appearance`, and no class yet.
    """

    min_area: float = Field(
        0.0005, ge=0, le=1, description="The smallest object that is no person, as a fraction of the frame."
    )

    def start(self, size: PersonSize) -> None:
        self._size = size
        self._canvas: Canvas | None = None
        self._figures = np.zeros((MAX_OBJECTS, 5))

    def process(self, silhouettes: Silhouettes) -> Detections:
        rows, columns = silhouettes.shape
        areas, regions = silhouettes.extents[:, 4], silhouettes.extents[:, :4].astype(np.float64)
        regions[:, 2:] -= regions[:, :2]
        bulky = self._too_bulky(silhouettes, regions)
        people, fits = self._find_people(silhouettes, ~bulky)
        stripes = np.zeros((len(people) + len(regions), STRIPES, 4), np.float32)
        sum_stripes(silhouettes.pieces, silhouettes.colors, people, regions, bulky, stripes)
        untouched = stripes[len(people) :, :, 3].sum(axis=1) == areas
        kept = np.concatenate([fits > 0, untouched & (areas >= self.min_area * rows * columns)])
        boxes = np.concatenate([people, regions])[kept]
        boxes *= (self.video.width / columns, self.video.height / rows) * 2
        scores = np.concatenate([np.minimum(fits / _CERTAIN_FIT, 1), np.where(bulky, 1, _LEFT_OVER_SCORE)])
        pixels = stripes[kept, :, 3:]
        return Detections(
            boxes.astype(np.float32),
            scores[kept].astype(np.float32),
            np.full(len(boxes), OTHER, np.int32),
            features={"appearance": stripes[kept, :, :3] / np.where(pixels > 0, pixels, np.nan)},
        )

    def _too_bulky(self, silhouettes: Silhouettes, regions: NDArray[np.float64]) -> NDArray[np.bool_]:
        """Mostly made of runs about as long as a person is tall."""
        if self._size.plane is None:
            return np.ones(len(regions), bool)
        level, across, down = self._size.plane
        heights = level + regions @ (across, down, across / 2, down)
        bulk = np.zeros(len(regions))
        measure_bulk(silhouettes.pieces, _BULKY_RUN * heights, bulk)
        return bulk > _BULKY_SHARE * silhouettes.extents[:, 4]

    def _find_people(
        self, silhouettes: Silhouettes, wanted: NDArray[np.bool_]
    ) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
        size, extents = self._size, silhouettes.extents.astype(np.int64)
        if size.plane is None or not wanted.any():
            return np.zeros((0, 4)), np.zeros(0)
        if self._canvas is None:
            self._canvas = new_canvas(silhouettes.shape, size.plane, size.body_width, size.least_height)
        self._canvas.mask[:] = self._canvas.claims[:] = 0
        paint(silhouettes.pieces, wanted, self._canvas.mask)
        order = np.argsort(-extents[:, 4], kind="stable")
        figures = self._figures[: place_figures(self._canvas, extents, order[wanted[order]], self._figures)]
        figures = figures[figures[:, FIT] >= LEAST_FIT]
        # Someone alone and of about the usual height shows their own head and feet.
        homes = figures[:, REGION].astype(np.intp)
        top, bottom = extents[homes, 1], extents[homes, 3]
        alone = (np.bincount(homes)[homes] == 1) & (top > 0) & (bottom < silhouettes.shape[0])
        alone &= np.abs((bottom - top) / figures[:, HEIGHT] - 1) < 0.2
        feet = np.where(alone, bottom, figures[:, FOOT])
        heights = np.where(alone, bottom - top, figures[:, HEIGHT])
        widths = size.box_width * heights
        boxes = np.column_stack([figures[:, X] + 0.5 - widths / 2, feet - heights, widths, heights])
        return boxes, figures[:, FIT]
