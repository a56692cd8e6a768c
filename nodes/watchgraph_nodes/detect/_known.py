"""The objects that a detector has seen, kept up to date between its looks."""

import numpy as np
from numpy.typing import NDArray

from watchgraph import PEDESTRIAN, VEHICLE, Detections, Gray, Mask, iou, shared_area
from watchgraph_nodes.common.matching import assign
from watchgraph_nodes.common.riders import sit_on, two_wheelers
from watchgraph_nodes.common.votes import NameVotes
from watchgraph_nodes.detect._carry import GRID, find_shifts, take_samples
from watchgraph_nodes.detect._mosaic import Corners, Mosaic

LEAST_SCORE = 0.05
"""Weaker boxes are not taken from a network, and an object whose score sinks below this is forgotten."""

# Overlaps are intersection over union, and a box lies inside another if that covers so much of it.
_PAIRED, _SAME, _STALE, _INSIDE = 0.35, 0.4, 0.55, 0.85
# How far one look moves an object's score and box.
_SCORE_GAIN, _MISS_GAIN, _STANDING_MISS_GAIN = 0.5, 0.3, 0.12
_BOX_GAIN, _STANDING_BOX_GAIN = 0.7, 0.3
_FIRST_DOUBT, _COVERED_DOUBT = 0.85, 0.5
"""A new object's score is multiplied by the first, and loses up to the second for lying on better boxes."""
_ONCE_DOUBT = 1.5
"""What only one look has found needs this many times the least score."""
_MOST_MISSES, _MISS_ERROR = 2, 16.0
"""An object is dropped after so many looks that miss it while its pixels differ by so many gray levels."""
_MOVING_EVIDENCE, _VEHICLE_EVIDENCE = 2.5, 1.5
"""A score s is raised to 1 - (1 - s) ** evidence for an object that is seen to travel, and less for any
vehicle: those in a queue hide each other, and little else is taken for one."""
# In sizes of the object, and seconds.
_STANDING_SPEED, _BRISK_SPEED, _FASTEST, _LEAST_TRAVEL = 0.1, 1.0, 6.0, 0.2
_COAST_SECONDS, _LOST_SECONDS = 0.25, 0.6
# Mean differences in gray levels from what a box showed when it was last found.
_CHANGED_ERROR, _LOST_ERROR = 8.0, 28.0
_LARGEST_RADIUS = 16
_SHORTEST_MOUNT, _LONGEST_MOUNT = 0.7, 2.0
"""In heights of its rider. A narrower box that is weakly called a bicycle is often only a walker's legs."""

_OBJECT = np.dtype(
    [
        ("corners", np.float64, 4),  # where a look last found it
        ("samples", np.float32, (GRID * GRID, 4)),
        ("scale", np.float64),  # of that look
        ("shift", np.float64, 2),  # since then, in pixels of the gray picture
        ("looked_shift", np.float64, 2),  # at the last look, whether that found it or not
        ("velocity", np.float64, 2),
        ("error", np.float64),
        ("followed", np.float64),  # when its pixels were last found
        ("frames", np.int64),  # in which they were
        ("score", np.float64),
        ("travel", np.float64, 2),  # in its own sizes
        ("evidence", np.float64),
        ("finds", np.int64),
        ("misses", np.int64),  # in a row, while its pixels had changed
        ("believed", np.bool_),
        ("riding", np.bool_),  # when a look last found it
    ],
    align=True,
)


class KnownObjects:
    """An object is reported from when its score reaches `least`, and until it sinks to half of that."""

    def __init__(self, frame: tuple[int, int], least: float) -> None:
        self._frame, self._least = frame, least
        self._rows = np.zeros(0, _OBJECT)
        self._votes: list[NameVotes] = []
        self._time, self._pixel = 0.0, 1.0
        self._settle()

    def __len__(self) -> int:
        return len(self._rows)

    @property
    def corners(self) -> Corners:
        """Within the frame. A side that lay at its edge stays there, since more may be coming in."""
        moved = self._rows["corners"] + self._pixel * self._rows["shift"][:, [0, 1, 0, 1]] * self._free
        return np.asarray(np.minimum(np.maximum(moved, 0), self._frame * 2))

    @property
    def believed(self) -> NDArray[np.bool_]:
        return np.asarray(self._rows["believed"])

    @property
    def changed(self) -> NDArray[np.bool_]:
        """Which have moved since the last look, or whose pixels have changed."""
        moved = np.abs(self._rows["shift"] - self._rows["looked_shift"]).max(axis=1) > 1
        return np.asarray(moved | (self._rows["error"] > _CHANGED_ERROR))

    def expected(self, time: float) -> Corners:
        ahead = (time - self._time) * self._pixel * self._rows["velocity"]
        return np.asarray(self.corners + ahead[:, [0, 1, 0, 1]])

    def detections(self) -> Detections:
        if not len(self):
            return self._named
        boxes = _boxes(self.corners).astype(np.float32)
        seen = Detections(boxes, self._named.scores, self._named.classes, features=self._named.features)
        shown = self._rows["believed"] & (self._time - self._rows["followed"] <= _COAST_SECONDS)
        shown &= np.minimum(boxes[:, 2], boxes[:, 3]) >= 2 * self._pixel
        return seen if shown.all() else seen[shown]

    def carry(self, gray: Gray, time: float) -> None:
        """Move each box to where its pixels are now or, if they are not found, on at its speed."""
        seconds, self._time = time - self._time, time
        self._pixel = self._frame[0] / gray.shape[1]
        if not len(self) or seconds <= 0:
            return
        rows = self._rows
        reach = np.where(rows["frames"] > 0, 1.0, _FASTEST) * self._sizes * (seconds / self._pixel)
        expected = rows["shift"] + seconds * rows["velocity"]
        shifts, errors = expected.copy(), np.empty(len(rows))
        radii = np.minimum(reach + 1.5, _LARGEST_RADIUS).astype(np.int64)
        find_shifts(gray, rows["samples"], radii, shifts, errors)
        found = errors < _LOST_ERROR
        correction = (shifts - expected) * found[:, None]
        gain = np.maximum(min(seconds / _COAST_SECONDS, 1), 1 / (rows["frames"] + 1))
        rows["velocity"] += correction * (gain / seconds)[:, None]
        rows["shift"], rows["error"] = expected + correction, errors
        rows["followed"][found] = time
        rows["frames"] += found

    def update(self, found: Detections, look: Mosaic, gray: Gray, mask: Mask) -> None:
        """Take in what a look has found."""
        rows, corners = self._rows, self.corners
        boxes = _boxes(corners)
        alike = np.equal.outer(found.classes, self._named.classes)
        overlap = iou(found.boxes, boxes)
        inside = alike & (shared_area(found.boxes, boxes) > _INSIDE * boxes[:, 2:].prod(axis=1))
        # What comes in at the edge of the frame grows fast.
        entering = inside & ~self._free.all(axis=1)
        partners = assign(-np.maximum(overlap * np.where(alike, 1, 0.6), entering * 1.01 * _PAIRED), -_PAIRED)
        paired = partners >= 0
        unseen = np.ones(len(rows), bool)
        unseen[partners[paired]] = False

        lost = rows["error"] >= _LOST_ERROR
        speeds = np.hypot(*rows["velocity"].T) * self._pixel / self._sizes
        standing = ~lost & (speeds < _STANDING_SPEED)
        # A look from afar says nothing against what a close one has found.
        missed = unseen & look.shows(corners) & (lost | (look.scale > 0.7 * rows["scale"]))
        rows["score"] *= 1 - missed * np.where(standing, _STANDING_MISS_GAIN, _MISS_GAIN)
        stale = (overlap > _STALE) | (inside & ~standing)
        gone = boxes[:, 2:].min(axis=1) < self._pixel
        # On plain ground a box fits anywhere and slides on. What really moves that fast is foreground.
        for row in np.flatnonzero(unseen & (speeds > _BRISK_SPEED)):
            left, top, right, bottom = (corners[row] * mask.shape[1] / self._frame[0]).astype(int).tolist()
            gone[row] |= not mask[top : bottom + 1, left : right + 1].any()
        rows["misses"] += missed & (rows["error"] > _MISS_ERROR)
        rows["score"][unseen & (stale.any(axis=0) | gone | (rows["misses"] >= _MOST_MISSES))] = 0
        gains = np.where(lost, np.inf, np.where(standing, _STANDING_BOX_GAIN, _BOX_GAIN))
        self._confirm(partners[paired], found[paired], corners, gains)

        partners[~paired] = len(rows) + np.arange((~paired).sum())
        self._begin(found[~paired], found)
        self._sample(partners, look, gray, mask)
        self._rows["riding"][partners] = _riding(found)
        for row, name, score in zip(partners, found.class_names.tolist(), found.scores.tolist(), strict=True):
            self._votes[row].add(name, score)
        rows = self._rows
        kept = (rows["score"] >= LEAST_SCORE) & (self._time - rows["followed"] <= _LOST_SECONDS)
        self._rows, self._votes = rows[kept], [self._votes[row] for row in np.flatnonzero(kept)]
        self._rows["looked_shift"] = self._rows["shift"]
        self._settle()

    def _confirm(
        self, which: NDArray[np.int64], found: Detections, corners: Corners, gains: NDArray[np.float64]
    ) -> None:
        rows = self._rows
        # Whoever passes in front drags a box along, so only a move that the detector confirms counts.
        moved, shifts = found.corners - rows["corners"][which], rows["shift"][which]
        agreed = ((moved[:, :2] + moved[:, 2:]) * shifts).sum(axis=1) > 0
        rows["travel"][which] += shifts * (agreed * self._pixel / self._sizes[which])[:, None]
        rows["evidence"][np.hypot(*rows["travel"].T) > _LEAST_TRAVEL] = _MOVING_EVIDENCE
        trust = 2 * found.scores / (found.scores + rows["score"][which])
        gain = np.minimum(gains[which] * trust, 1)[:, None]
        rows["corners"][which] = corners[which] + gain * (found.corners - corners[which])
        rows["score"][which] += _SCORE_GAIN * (found.scores - rows["score"][which])

    def _begin(self, new: Detections, found: Detections) -> None:
        """A weak box that lies mostly on better ones is seldom an object of its own."""
        better = np.equal.outer(new.classes, found.classes) & np.less.outer(new.scores, found.scores)
        covered = (shared_area(new.boxes, found.boxes) * better).sum(axis=1) / new.boxes[:, 2:].prod(axis=1)
        rows = np.zeros(len(new), _OBJECT)
        rows["corners"] = new.corners
        rows["evidence"] = np.where(new.classes == VEHICLE, _VEHICLE_EVIDENCE, 1)
        rows["score"] = _FIRST_DOUBT * new.scores - _COVERED_DOUBT * covered.clip(max=1) ** 2
        self._rows = np.concatenate([self._rows, rows], dtype=_OBJECT)
        self._votes += [NameVotes() for _ in rows]

    def _sample(self, which: NDArray[np.int64], look: Mosaic, gray: Gray, mask: Mask) -> None:
        rows, samples = self._rows, np.empty((len(which), GRID * GRID, 4), np.float32)
        take_samples(gray, mask, rows["corners"][which] / self._pixel, samples)
        rows["samples"][which], rows["scale"][which], rows["followed"][which] = (
            samples,
            look.scale,
            self._time,
        )
        rows["shift"][which] = rows["error"][which] = rows["misses"][which] = 0
        rows["finds"][which] += 1

    def _settle(self) -> None:
        """Work out what stays the same until the next look."""
        boxes = _boxes(self._rows["corners"])
        scores = 1 - (1 - self._rows["score"]) ** self._rows["evidence"]
        self._named = Detections.of(boxes, scores=scores, class_names=[votes.name for votes in self._votes])
        self._named.features["riding"] = self._rows["riding"].copy()
        rows, doubt = self._rows, np.where(self._rows["finds"] > 1, 1, _ONCE_DOUBT)
        rows["believed"] = scores >= self._least * np.where(rows["believed"], 0.5, doubt)
        self._free = np.abs(rows["corners"] - (0, 0, *self._frame)) > self._pixel
        self._sizes = np.sqrt(boxes[:, 2] * boxes[:, 3])


def one_per_object(found: Detections) -> Detections:
    """Keep the best of the boxes that lie on one object, and move it to their mean.

    Classes of one label compete, since a van is often both a car and a truck.
    """
    found = found[np.argsort(-found.scores, kind="stable")]
    alike = np.equal.outer(found.classes, found.classes)
    areas, shared = found.boxes[:, 2] * found.boxes[:, 3], shared_area(found.boxes, found.boxes)
    overlap = shared / (np.add.outer(areas, areas) - shared)
    same = (overlap > 0.8) | (
        alike & ((overlap > _SAME) | (shared > _INSIDE * np.minimum.outer(areas, areas)))
    )
    free, kept = np.ones(len(found), bool), []
    for row in range(len(found)):
        if free[row]:
            kept.append(row)
            free &= ~same[row]
    best = found[np.array(kept, np.intp)]
    weights = (alike[kept] & (overlap[kept] > 0.65)) * found.scores
    best.boxes[:] = weights @ found.boxes / weights.sum(axis=1, keepdims=True)
    return best


def _riding(found: Detections) -> NDArray[np.bool_]:
    """The people with a two-wheeler under them, however weak its box. A distant one is seldom believed."""
    mounts = found.boxes[two_wheelers(found)]
    if not len(mounts):
        return np.zeros(len(found), bool)
    lengths = mounts[:, 2] / found.boxes[:, 3:]
    fitting = sit_on(found.boxes, mounts) & (lengths > _SHORTEST_MOUNT) & (lengths < _LONGEST_MOUNT)
    return np.asarray(fitting.any(axis=1) & (found.classes == PEDESTRIAN))


def _boxes(corners: Corners) -> NDArray[np.float64]:
    boxes = corners.copy()
    boxes[:, 2:] -= boxes[:, :2]
    return boxes
