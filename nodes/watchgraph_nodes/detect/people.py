import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from watchgraph import OTHER, Detections, Node, shared_area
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
from watchgraph_nodes.detect._lobes import find_lobes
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
_UPRIGHT, _THIN, _SMALL = 1.45, 0.36, 0.004
"""A far walker: height per width, area per height squared, and area as a fraction of the frame."""
_EMPTY, _FULL = 0.3, 0.7
"""The shares of its box that a lobe fills for the scores 0 and 1."""
_SMALL_SCORE, _SCRAP_SHARE, _COVERED = 0.6, 0.35, 0.7
_NOTHING = Detections.of()
_NOTHING.features["appearance"] = np.zeros((0, STRIPES, 3), np.float32)


class People(Node):
    """Find each person in the foreground, splitting groups and joining fragments by a person's size there.

    A region too bulky for people is split where it narrows, as between two vehicles, and so are all when
    the size is unknown. Every box has the feature `appearance`, and no class yet. Regions that a detector
    has `found` already are left out.
    """

    min_area: float = Field(
        0.0005, ge=0, le=1, description="The smallest object that is no person, as a fraction of the frame."
    )

    def start(self, size: PersonSize) -> None:
        self._size = size
        self._canvas: Canvas | None = None
        self._figures = np.zeros((MAX_OBJECTS, 5))

    def process(self, silhouettes: Silhouettes, found: Detections | None) -> Detections:
        if not len(silhouettes.extents):
            return _NOTHING
        rows, columns = silhouettes.shape
        areas, regions = silhouettes.extents[:, 4], silhouettes.extents[:, :4].astype(np.float64)
        regions[:, 2:] -= regions[:, :2]
        scale = np.array((self.video.width / columns, self.video.height / rows) * 2)
        wanted = np.ones(len(regions), bool)
        if found:
            wanted = shared_area(regions, found.boxes / scale).sum(axis=1) < _COVERED * regions[:, 2:].prod(
                axis=1
            )
            if not wanted.any():
                return _NOTHING
        bulky = self._too_bulky(silhouettes, regions)
        far = (regions[:, 3] > _UPRIGHT * regions[:, 2]) & (areas < _THIN * regions[:, 3] ** 2)
        thick = bulky & ~(far & (areas < _SMALL * rows * columns))
        figures, fits = self._find_people(silhouettes, wanted & ~bulky)
        scores, left_over = (
            np.minimum(fits / _CERTAIN_FIT, 1),
            wanted & (areas >= self.min_area * rows * columns),
        )
        if (thick & left_over).any():
            lobes, solidities = self._find_lobes(silhouettes, thick)
            figures, scores = np.vstack([figures, lobes]), np.concatenate([scores, solidities])
            covered = shared_area(regions, lobes).max(axis=1, initial=0) / regions[:, 2:].prod(axis=1)
            left_over &= ~thick & (covered < _COVERED)
        stripes = np.zeros((len(figures) + len(regions), STRIPES, 4), np.float32)
        sum_stripes(silhouettes.pieces, silhouettes.colors, figures, regions, bulky & ~thick, stripes)
        left_over &= stripes[len(figures) :, :, 3].sum(axis=1) == areas
        kept = np.concatenate([np.ones(len(figures), bool), left_over])
        boxes = np.concatenate([figures, regions])[kept]
        boxes *= scale
        scores = np.concatenate([scores, np.where(bulky, _SMALL_SCORE, _LEFT_OVER_SCORE)])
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

    def _find_lobes(
        self, silhouettes: Silhouettes, wanted: NDArray[np.bool_]
    ) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
        """Their boxes and scores. A small lobe beside a large one is likely a scrap of it."""
        mask = np.zeros(silhouettes.shape, np.uint8)
        paint(silhouettes.pieces, wanted, mask)
        left, top = silhouettes.extents[wanted, :2].min(axis=0).tolist()
        right, bottom = silhouettes.extents[wanted, 2:4].max(axis=0).tolist()
        boxes, areas = find_lobes(mask[top:bottom, left:right])
        large = areas >= self.min_area * mask.size
        boxes, areas = boxes[large] + (left, top, 0, 0), areas[large]
        filled = np.clip((areas / boxes[:, 2:].prod(axis=1) - _EMPTY) / (_FULL - _EMPTY), 0, 1)
        near = shared_area(boxes, boxes + np.tile(boxes[:, 2:], 2) * (-1, -1, 2, 2)) > 0
        rank = np.minimum(areas / (near * areas).max(axis=1, initial=1) / _SCRAP_SHARE, 1)
        bulk = np.clip(areas / (_SMALL * mask.size), _SMALL_SCORE**2, 1)
        return boxes, filled * np.sqrt(rank * bulk)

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
