import math
from dataclasses import replace

import cv2
import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from watchgraph import Frame, Gray, Node, Stamp, kernel, warm_up
from watchgraph_nodes.motion import _matching
from watchgraph_nodes.motion._cells import Cells, grain_of
from watchgraph_nodes.motion._matching import CHANGE, FIT, TEXTURE, empty_field, first_centre, match
from watchgraph_nodes.motion._small import LATELY, SmallThings
from watchgraph_nodes.motion._sums import CELL
from watchgraph_nodes.types.motion import Flow

Pyramid = list[NDArray[np.uint8]]

REACHES = 2, 6, 8, 10
"""Pixels searched at each level of the pyramid. The last is for someone who runs close to the camera."""
FINE_REACH = 4
TOLL = 0.03
"""Raises the misfit by this share for each pixel of shift: an edge matches anywhere along itself."""
USUAL_STEP = 0.12
"""Seconds between frames, up to which those reaches will do."""
SLOWEST_STEP = 0.55
"""Seconds between frames beyond which a runner cannot be followed."""
TOO_SLOW = "too few frames a second to judge behaviour"
LEAST_ZOOM = 1.5
UNSTEADY = 0.7
"""Seconds after the camera was last seen to move."""
LONGEST_REPEAT = 0.3
"""Seconds for which a recorder may fill in with copies of one picture."""


class BlockFlow(Node):
    """Optical flow on a grid of cells, by block matching where the picture changed.

    A shaken or knocked camera is measured and taken out. A cut, or a change of light, gives no flow.
    If the `frame` is wired, things that are less than three cells tall are also matched on a finer grid.
    """

    memory = warm_up(LATELY + 0.5)

    size: int = Field(
        320, ge=64, le=2048, description="The picture's longer side for matching. A cell is 8 pixels of it."
    )
    noise: float = Field(3.0, gt=0, description="A cell that changes by fewer gray levels is still.")
    zoom: float = Field(
        3.0, ge=1, le=6, description="Small things are matched again at up to this many times `size`."
    )

    def start(self) -> None:
        self.cells = Cells(self.video, self.size)
        self.shape = self.cells.shape
        blank = _pyramid(np.zeros(self.shape[::-1], np.uint8))
        self.at_rest = self.fields = [empty_field(level) for level in blank]
        self.everywhere = [np.ones(field.shape[:2], bool) for field in self.at_rest]
        self.no_flow = self.flow = Flow(np.zeros((0, 4), np.float32), self.cells.grid, blind=True)
        size = min(round(self.zoom * self.size), max(self.video.width, self.video.height))
        self.fine_cells = Cells(self.video, size) if size >= LEAST_ZOOM * self.size else None
        self.fine_field: _matching.Field | None = None
        self.small = SmallThings(3 * self.noise)
        self.earlier: Pyramid = []
        self.earlier_frame: Frame | None = None
        self.changed = self.number = self.slow_steps = 0
        self.time, self.shaken = 0.0, -math.inf

    def process(self, image: Gray, at: Stamp, frame: Frame | None = None) -> Flow:
        now = _pyramid(_resized(image, self.shape))
        seconds = at.time - self.time
        follows = self.earlier and seconds > 0 and not at.after_break
        if (step := 1 / self.video.rate) > SLOWEST_STEP:
            self.mark_blind(at.time - step, at.time + step, TOO_SLOW)
        if follows and (step > SLOWEST_STEP or self._too_slow(now[1], seconds, at)):
            self.mark_blind(self.time, at.time, TOO_SLOW)
            follows = False
        self.number = at.frame
        fields = self._match(now, at.time, seconds) if follows else None
        if fields is None:
            self.flow = self.no_flow
        else:
            self.grain = grain_of(fields[0])
            flow = self.cells.flow(fields[0], seconds, self.noise, self.grain)
            if seconds < LONGEST_REPEAT and self._froze(len(flow)):
                return self.flow
            steady = at.time > self.shaken
            finer = self._look_closer(frame, now[0], fields[0], seconds) if frame and steady else None
            self.flow = replace(flow, finer=finer) if finer else flow
        self.earlier, self.time, self.fields = now, at.time, fields or self.at_rest
        self.earlier_frame = frame
        return self.flow

    def _too_slow(self, picture: NDArray[np.uint8], seconds: float, at: Stamp) -> bool:
        """A long step is no such case if frames were left out, or if the recorder skips still ones."""
        slow = seconds > SLOWEST_STEP and at.frame <= self.number + 1
        changed = slow and _count(cv2.absdiff(picture, self.earlier[1]) > 5 * self.noise) > CELL
        self.slow_steps = self.slow_steps + 1 if changed else 0
        return self.slow_steps > 1

    def _look_closer(
        self, frame: Frame, picture: NDArray[np.uint8], coarse: _matching.Field, seconds: float
    ) -> Flow | None:
        cells, last, self.fine_field = self.fine_cells, self.fine_field, None
        if cells is None or self.earlier_frame is None:
            return None
        boxes = self.small.find(picture, self.earlier[0], self.time)
        if not len(boxes):
            return None
        now, earlier = (
            _resized(each.gray(max(cells.shape)), cells.shape) for each in (frame, self.earlier_frame)
        )
        zoom, last = max(cells.shape) / max(self.shape), empty_field(now) if last is None else last
        search = self.noise**2, FINE_REACH, TOLL / _stretch(seconds)
        field = match(now, earlier, coarse, zoom, last, cells.touching(boxes, zoom), *search)
        self.fine_field = field
        return cells.flow(field, seconds, self.noise, zoom * self.grain)

    def _froze(self, moved: int) -> bool:
        """Whether the picture seems a copy of the last. The next step would then look twice as fast."""
        return not moved if self.flow.blind else len(self.flow) > 10 * moved + 3

    def _match(self, now: Pyramid, time: float, seconds: float) -> list[_matching.Field] | None:
        """The field of each level, or `None` if the whole picture changed in a way that nothing explains."""

        def level(index: int, earlier: Pyramid, coarse: _matching.Field) -> _matching.Field:
            # Only one level searches further: a wide search with small cells finds chance matches.
            reach = 2 * round(REACHES[index] * (stretch if index == 1 else 1) / 2)
            search = self.noise**2, reach, TOLL / stretch
            last, wanted = self.fields[index], self.everywhere[index]
            return match(now[index], earlier[index], coarse, 2.0, last, wanted, *search)

        def coarser_levels(earlier: Pyramid) -> list[_matching.Field]:
            fields = [self.at_rest[-1]]
            for index in range(len(now) - 1, 0, -1):
                fields.insert(0, level(index, earlier, fields[0]))
            return fields[:-1]

        earlier, stretch = self.earlier, _stretch(seconds)
        fields = coarser_levels(earlier)
        middle = fields[0]
        moved, still, changed, lost = _census(middle, self.noise**2)
        cells, changed_before, self.changed = middle[..., FIT].size, self.changed, changed
        agreeing = 0
        if moved > max(0.2 * cells, 2 * still):
            shake, agreeing = _common_motion(now[1], middle)
        if agreeing > max(0.15 * cells, 0.4 * (moved + still)):
            self.shaken = time
            steadied = cv2.warpAffine(
                earlier[0], shake, self.shape, now[0].copy(), borderMode=cv2.BORDER_TRANSPARENT
            )
            earlier = _pyramid(np.asarray(steadied, np.uint8))
            fields = coarser_levels(earlier)
        else:
            most = max(0.35 * cells, 4 * still)
            # A dense crowd changes the whole picture too, but not from one frame to the next.
            if lost > most and 2 * changed_before < lost:
                self.shaken = time
            if max(lost, moved) > most and time - self.shaken < UNSTEADY:
                return None
        return [level(0, earlier, fields[0]), *fields]


@kernel
def _census(field: _matching.Field, noise: float) -> tuple[int, int, int, int]:
    """How many cells moved, kept still, changed, and changed much in a way that no shift explains."""
    moved = still = changed = lost = 0
    for row in range(field.shape[0]):
        for column in range(field.shape[1]):
            cell = field[row, column]
            moved += cell[FIT] > 0.4
            # Only a cell with texture can show that the camera stood still.
            if cell[TEXTURE] > 4 * noise:
                still += cell[CHANGE] < noise
                changed += cell[CHANGE] > cell[TEXTURE] / 4
                lost += cell[CHANGE] > cell[TEXTURE] / 2 and cell[FIT] < 0.8
    return moved, still, changed, lost


def _stretch(seconds: float) -> float:
    """Things get further between frames that are further apart."""
    return min(max(seconds / USUAL_STEP, 1), 3)


def _count(cells: NDArray[np.bool_]) -> int:
    return int(np.count_nonzero(cells))


def _resized(picture: NDArray[np.uint8], shape: tuple[int, int]) -> NDArray[np.uint8]:
    if picture.shape[::-1] == shape:
        return np.ascontiguousarray(picture)
    method = cv2.INTER_AREA if picture.shape[1] > 1.5 * shape[0] else cv2.INTER_LINEAR
    return np.asarray(cv2.resize(picture, shape, interpolation=method), np.uint8)


def _pyramid(picture: NDArray[np.uint8]) -> Pyramid:
    levels = [np.array(picture)]
    while len(levels) < len(REACHES) and min(levels[-1].shape) // 2 >= CELL + 2:
        height, width = levels[-1].shape[0] // 2, levels[-1].shape[1] // 2
        levels.append(_resized(levels[-1][: 2 * height, : 2 * width], (width, height)))
    return levels


def _common_motion(picture: NDArray[np.uint8], field: _matching.Field) -> tuple[NDArray[np.float64], int]:
    """The shift, turn and zoom that most cells share, at twice the picture's size, and how many share it."""
    rows, columns = np.nonzero(field[..., FIT] > 0.4)
    ends = 2.0 * (np.column_stack([columns, rows]) * CELL + first_centre(picture, field))
    starts = ends - 2 * field[rows, columns, :2]
    motion, agree = cv2.estimateAffinePartial2D(starts, ends, ransacReprojThreshold=1.5, maxIters=50)
    return np.asarray(motion, np.float64), _count(agree > 0)
