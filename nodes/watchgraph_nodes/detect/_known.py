"""The objects that a detector has seen, kept up to date between its looks."""

from collections import Counter
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from watchgraph import Detections, Gray, Mask, iou, label_of, shared_area
from watchgraph_nodes.common.matching import assign
from watchgraph_nodes.detect._carry import GRID, find_shifts, take_samples
from watchgraph_nodes.detect._mosaic import Corners, Mosaic

LEAST_OVERLAP = 0.3
LOST_ERROR = 24.0
"""The mean difference in gray levels at which a box no longer shows what it did."""
FORGOTTEN_SCORE = 0.1
SCORE_GAIN, MISS_GAIN, STANDING_MISS_GAIN = 0.5, 0.35, 0.2
BOX_GAIN, STANDING_BOX_GAIN = 0.7, 0.3
FIRST_DOUBT = 0.85
STANDING_SPEED = 0.1
"""In sizes of the object a second."""
COAST_SECONDS = 0.6
FASTEST = 6.0
_CHANGED_ERROR = 8.0

_OBJECT = np.dtype(
    [
        ("corners", np.float64, 4),  # where it was when its samples were taken
        ("samples", np.float32, (GRID * GRID, 4)),
        ("shift", np.float64, 2),  # since then, in pixels of the gray picture
        ("velocity", np.float64, 2),
        ("error", np.float64),
        ("score", np.float64),
        ("scale", np.float64),  # of the look that last saw it
        ("matched", np.float64),  # when its pixels were last found
        ("frames", np.int64),
    ],
    align=True,
)


@dataclass
class KnownObjects:
    frame: tuple[int, int]
    time: float = 0.0
    rows: NDArray[np.void] = field(default_factory=lambda: np.zeros(0, _OBJECT))
    votes: list[Counter[str]] = field(default_factory=list)

    def __post_init__(self) -> None:
        self._pixel = 1.0
        self._named = Detections.of(class_names=())

    def __len__(self) -> int:
        return len(self.rows)

    @property
    def corners(self) -> Corners:
        return np.asarray(self.rows["corners"] + self._pixel * self.rows["shift"][:, [0, 1, 0, 1]])

    @property
    def changed(self) -> NDArray[np.bool_]:
        """Which have moved, or look different, since they were last looked at."""
        return np.asarray(
            (np.abs(self.rows["shift"]).max(axis=1) > 1) | (self.rows["error"] > _CHANGED_ERROR)
        )

    def detections(self, least: float) -> Detections:
        corners = self.corners.clip(0, self.frame * 2)
        corners[:, 2:] -= corners[:, :2]
        scores, named = self.rows["score"].astype(np.float32), self._named
        seen = Detections(corners.astype(np.float32), scores, named.classes, features=named.features)
        shown = (scores >= least) & (self.time - self.rows["matched"] <= COAST_SECONDS)
        shown &= corners[:, 2:].min(axis=1) >= 2 * self._pixel
        return seen if shown.all() else seen[shown]

    def carry(self, gray: Gray, time: float) -> None:
        seconds, self.time = time - self.time, time
        self._pixel = self.frame[0] / gray.shape[1]
        if not len(self) or seconds <= 0:
            return
        rows = self.rows
        reach = np.where(rows["frames"] > 0, 1.0, FASTEST) * seconds * self._sizes() / self._pixel
        expected = rows["shift"] + seconds * rows["velocity"]
        shifts, errors = expected.copy(), np.empty(len(rows))
        find_shifts(gray, rows["samples"], np.minimum(reach + 1.5, 16).astype(np.int64), shifts, errors)
        found = errors < LOST_ERROR
        gain = found * np.maximum(min(seconds / 0.25, 1), 1 / (rows["frames"] + 1))
        rows["velocity"] += gain[:, None] * (shifts - expected) / seconds
        rows["shift"] = np.where(found[:, None], shifts, expected)
        rows["error"] = errors
        rows["matched"][found] = time
        rows["frames"] += found

    def update(self, found: Detections, look: Mosaic, gray: Gray, mask: Mask) -> None:
        """Take in what a look has found. An object that it should have shown, and did not, loses score."""
        rows, corners = self.rows, self.corners
        boxes = np.hstack([corners[:, :2], corners[:, 2:] - corners[:, :2]])
        overlap = iou(found.boxes, boxes)
        alike = found.labels[:, None] == self._named.labels
        partners = assign(-overlap * np.where(alike, 1, 0.6), -LEAST_OVERLAP)
        paired, seen = partners >= 0, partners[partners >= 0]
        speeds = np.hypot(*rows["velocity"].T) * self._pixel / self._sizes()
        standing = (speeds < STANDING_SPEED) & (rows["error"] < LOST_ERROR)

        missed = look.shows(corners) & ((look.scale > 0.7 * rows["scale"]) | (rows["error"] >= LOST_ERROR))
        missed[seen] = False
        rows["score"][missed] *= 1 - np.where(standing, STANDING_MISS_GAIN, MISS_GAIN)[missed]
        # What lies on an object that was just found is a stale box of it.
        stale = overlap.max(axis=0, initial=0) > 0.55
        stale[seen] = False

        trust = found.scores[paired] / (found.scores[paired] + rows["score"][seen]) * 2
        gain = np.minimum(np.where(standing, STANDING_BOX_GAIN, BOX_GAIN)[seen] * trust, 1)
        gain[rows["error"][seen] >= LOST_ERROR] = 1
        corners[seen] += gain[:, None] * (found.corners[paired] - corners[seen])
        rows["score"][seen] += SCORE_GAIN * (found.scores[paired] - rows["score"][seen])

        fresh = np.zeros(len(found) - len(seen), _OBJECT)
        fresh["score"] = FIRST_DOUBT * found.scores[~paired]
        partners[~paired] = len(rows) + np.arange(len(fresh))
        self.rows = rows = np.concatenate([rows, fresh], dtype=_OBJECT)
        self.votes += [Counter() for _ in fresh]
        for row, name, score in zip(partners, found.class_names.tolist(), found.scores.tolist(), strict=True):
            self.votes[row][name] += score
        rows["scale"][partners], rows["matched"][partners] = look.scale, self.time
        again = np.flatnonzero(rows["matched"] == self.time)
        self._sample(again, np.vstack([corners, found.corners[~paired]])[again], gray, mask)

        kept = (rows["score"] >= FORGOTTEN_SCORE) & (self.time - rows["matched"] <= 2 * COAST_SECONDS)
        kept[: len(stale)] &= ~stale
        self.rows, self.votes = rows[kept], [self.votes[row] for row in np.flatnonzero(kept)]
        names = [votes.most_common(1)[0][0] for votes in self.votes]
        self._named = Detections.of(np.zeros((len(names), 4)), class_names=names)

    def _sample(self, which: NDArray[np.intp], corners: Corners, gray: Gray, mask: Mask) -> None:
        samples = np.empty((len(which), GRID * GRID, 4), np.float32)
        take_samples(gray, mask, corners / self._pixel, samples)
        rows = self.rows
        rows["samples"][which], rows["corners"][which] = samples, corners
        rows["shift"][which] = rows["error"][which] = 0

    def _sizes(self) -> NDArray[np.float64]:
        return np.asarray(np.sqrt((self.rows["corners"][:, 2:] - self.rows["corners"][:, :2]).prod(axis=1)))


SAME_OBJECT, INSIDE = 0.5, 0.85


def one_per_object(found: Detections) -> Detections:
    """Keep the best of the boxes that lie on one object, and move it to their mean.

    Classes of one label compete, since a van is often both a car and a truck.
    """
    found = found[np.argsort(-found.scores, kind="stable")]
    labels = np.array([label_of(name) for name in found.class_names.tolist()])
    alike = labels[:, None] == labels
    overlap = iou(found.boxes, found.boxes)
    areas = found.boxes[:, 2:].prod(axis=1)
    inside = shared_area(found.boxes, found.boxes) / np.minimum.outer(areas, areas)
    same = (overlap > np.where(alike, SAME_OBJECT, 0.8)) | (alike & (inside > INSIDE))
    free, kept = np.ones(len(found), bool), []
    for row in range(len(found)):
        if free[row]:
            kept.append(row)
            free &= ~same[row]
    best = found[np.array(kept, np.intp)]
    weights = (alike & (overlap > 0.65))[kept] * found.scores
    best.boxes[:] = weights @ found.boxes / weights.sum(axis=1, keepdims=True)
    return best
