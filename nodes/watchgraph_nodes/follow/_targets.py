"""Many targets at once: detections begin, correct and end the tracks, and a follower moves each on."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from watchgraph import Detections, Tracks, iou, shared_area
from watchgraph_nodes.common.matching import assign
from watchgraph_nodes.follow._follower import Coaster, Follower
from watchgraph_nodes.follow._patch import Picture

Boxes = NDArray[np.float64]

LEAST_OVERLAP = 0.15
CONFIRMING_DETECTIONS = 3
"""A track is confirmed by this many detections in a row."""
RENEWING_MISSES = 3
"""A track's model is learnt afresh once its follower has missed this many of its detections in a row."""


@dataclass
class _Target:
    follower: Follower
    detection: Detections
    """The last one that it was matched to."""
    detected_at: float
    detections: int = 1
    misses: int = 1
    """Of the follower, while the target was detected. A new track has no model, so it starts with one."""
    adrift: bool = False
    """Since its last detection it has been outside all others, so it did not walk into a group."""
    identity: int = 0
    """Given once the track is confirmed."""


class Targets:
    def __init__(self, make_follower: Callable[[Picture, Boxes], Follower]) -> None:
        self.tracks: list[_Target] = []
        self._make_follower = make_follower
        self._identities = 0

    def drop_undetected(self, since: float) -> None:
        self.tracks = [track for track in self.tracks if track.detected_at >= since - 1e-6]

    def update(
        self, picture: Picture, time: float, seconds: float, detections: Detections, to_source: Boxes
    ) -> Tracks:
        """Go on by `seconds`, and return the tracks to show. `to_source` scales a box of `picture`."""
        detections = detections[detections.boxes[:, 2:].min(axis=1) > 0]
        detected, before = detections.boxes / to_source, _boxes(self.tracks)
        found = [track.follower.find(picture, seconds) > 0 for track in self.tracks]
        boxes = _boxes(self.tracks)
        confirmed = np.array([track.identity > 0 for track in self.tracks], bool)
        overlap, shared = iou(boxes, detected), shared_area(boxes, detected)
        partners = _match(overlap, iou(before, detected), confirmed)
        matched = partners >= 0
        within = shared > 0.5 * _areas(boxes)[:, None]
        is_group = within[confirmed].sum(axis=0) > 1
        # An unmatched track is in a group if it lies in a detection with room for two, clear of other tracks.
        roomy = within & (_areas(detected) > 1.3 * _areas(boxes)[:, None])
        in_group = roomy.any(axis=1) & (iou(boxes, boxes[matched]).max(axis=1, initial=0) < 0.5)

        shown, kept = [], []
        for row, (track, partner) in enumerate(zip(self.tracks, partners.tolist(), strict=True)):
            if matched[row]:
                # A box around several targets says little about where each is.
                trust = 0.1 if is_group[partner] else max(0.6, 1 - overlap[row, partner])
                track.follower.place(boxes[row] + trust * (detected[partner] - boxes[row]))
                track.misses = 0 if found[row] or is_group[partner] else track.misses + 1
                if track.misses >= RENEWING_MISSES:
                    self._renew(track, picture, detected[partner])
                self._count(track, detections[partner : partner + 1], time)
            elif not track.identity:
                continue
            track.adrift = not matched[row] and (track.adrift or not within[row].any())
            kept.append(track)
            if track.identity and (matched[row] or (found[row] and in_group[row] and not track.adrift)):
                shown.append(track)

        explained = shared[matched].max(axis=0, initial=0) > 0.6 * _areas(detected)
        explained[partners[matched]] = True
        for new in np.flatnonzero(~explained).tolist():
            kept.append(_Target(Coaster(detected[new]), detections[new : new + 1], time))
        self.tracks = kept
        return _as_tracks(shown, to_source)

    def _renew(self, track: _Target, picture: Picture, box: Boxes) -> None:
        follower = self._make_follower(picture, box)
        follower.motion, follower.alone = track.follower.motion, False
        track.follower, track.misses = follower, 0

    def _count(self, track: _Target, detection: Detections, time: float) -> None:
        track.detection, track.detected_at = detection, time
        track.detections += 1
        if not track.identity and track.detections >= CONFIRMING_DETECTIONS:
            track.identity = self._identities = self._identities + 1


def _match(
    overlap: NDArray[np.floating], overlap_before: NDArray[np.floating], confirmed: NDArray[np.bool_]
) -> NDArray[np.intp]:
    """Each track's detection, or -1."""
    # The box of the frame before counts too, in case the follower has just slipped onto something else.
    fit = np.maximum(overlap, 0.6 * overlap_before)
    # Confirmed tracks choose first, or a passing fragment's track would take their place.
    return assign(np.where(fit > LEAST_OVERLAP, np.where(confirmed, 1.0, 1.5)[:, None] - fit, np.inf), 2.0)


def _boxes(tracks: list[_Target]) -> Boxes:
    return np.array([track.follower.box for track in tracks]).reshape(-1, 4)


def _areas(boxes: Boxes) -> NDArray[np.float64]:
    return boxes[:, 2] * boxes[:, 3]


def _as_tracks(tracks: list[_Target], to_source: Boxes) -> Tracks:
    if not tracks:
        return Tracks.of()
    last = [track.detection for track in tracks]
    return Tracks(
        (_boxes(tracks) * to_source).astype(np.float32),
        np.concatenate([detection.scores for detection in last]),
        np.concatenate([detection.classes for detection in last]),
        np.array([track.identity for track in tracks], np.int64),
        features={name: np.concatenate([each.features[name] for each in last]) for name in last[0].features},
    )
