"""The drawing that clips, thumbnails, overlays and the picture of routes share."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from watchgraph import Detections, Tracks, in_pixels

Picture = NDArray[np.uint8]
Ink = tuple[int, int, int]

ALERT: Ink = (50, 50, 255)
WHITE: Ink = (255, 255, 255)
_DRAWN: Ink = (0, 215, 255)
# No reds: those mark events.
_INKS: tuple[Ink, ...] = (
    (255, 200, 60),
    (110, 235, 110),
    (70, 225, 255),
    (255, 150, 190),
    (210, 240, 70),
    (255, 160, 110),
    (80, 245, 190),
)
_FONT = cv2.FONT_HERSHEY_SIMPLEX
STALE_SECONDS = 1.3
"""How long after an analysed frame its boxes are drawn. In still footage those lie up to 1.2 s apart."""


def ink_of(track: int) -> Ink:
    return _INKS[track % len(_INKS)]


def _stroke(picture: Picture) -> int:
    return max(1, round(max(picture.shape[:2]) / 560))


def draw_label(picture: Picture, text: str, x: int, bottom: int, ground: Ink = (0, 0, 0)) -> None:
    """Write on a patch of colour, moved into the picture if need be."""
    size = max(0.35, max(picture.shape[:2]) / 1500)
    (width, height), below = cv2.getTextSize(text, _FONT, size, 1)
    x = max(0, min(x, picture.shape[1] - width - 4))
    top = max(0, min(bottom, picture.shape[0]) - height - below - 2)
    cv2.rectangle(picture, (x, top), (x + width + 4, top + height + below + 2), ground, cv2.FILLED)
    ink = (0, 0, 0) if sum(ground) > 400 else WHITE
    cv2.putText(picture, text, (x + 2, top + height + 1), _FONT, size, ink, 1, cv2.LINE_AA)


def draw_box(picture: Picture, box: Iterable[float], scale: float, ink: Ink, label: str = "") -> None:
    """`scale` is the picture's pixels per pixel of the source."""
    x, y, width, height = (round(side * scale) for side in box)
    cv2.rectangle(picture, (x, y), (x + width, y + height), ink, _stroke(picture) + (ink == ALERT))
    if label:
        draw_label(picture, label, x, y, ink)


def draw_path(picture: Picture, points: Sequence[Any], scale: float, ink: Ink, bold: bool) -> None:
    sixteenths = (np.array(points) * (16 * scale)).astype(np.int32)
    cv2.polylines(picture, [sixteenths], False, ink, _stroke(picture) + bold, cv2.LINE_AA, 4)


def draw_place(picture: Picture, box: Iterable[float], scale: float, spotlight: bool = False) -> None:
    """Mark an event's place with corners that stand clear of it, so that even a small one is seen.

    A `spotlight` dims all else, which still shows when the picture is as small as a stamp.
    """
    x, y, width, height = (side * scale for side in box)
    margin = max(picture.shape[:2]) / 70
    edge = _stroke(picture) * (1 + spotlight) + 1
    limit = np.array(picture.shape[1::-1]) - 1 - edge
    left, top = np.clip((x - margin, y - margin), edge, limit)
    right, bottom = np.clip((x + width + margin, y + height + margin), edge, limit)
    if spotlight:
        place = np.s_[int(top) : int(bottom) + 1, int(left) : int(right) + 1]
        lit = picture[place].copy()
        picture -= picture // 3
        picture[place] = lit
    arm = min(right - left, bottom - top, 8 * margin) / 3
    corners = [
        np.array([(x + across, y), (x, y), (x, y + down)], np.int32)
        for x, across in ((left, arm), (right, -arm))
        for y, down in ((top, arm), (bottom, -arm))
    ]
    cv2.polylines(picture, corners, False, WHITE, edge + 2)
    cv2.polylines(picture, corners, False, ALERT, edge)


def draw_shapes(picture: Picture, shapes: Iterable[tuple[str, Any]], width: int, height: int) -> None:
    """Draw a camera's zones and lines by name, on a picture of its source of `width` by `height`.

    Two points are a line, whose arrow points forward.
    """
    scale = picture.shape[1] / width
    for name, typed in shapes:
        points = in_pixels(np.array(typed, float), width, height) * scale
        draw_path(picture, [*points, points[0]], 1.0, _DRAWN, bold=False)
        if len(points) == 2:
            along, middle = points[1] - points[0], points.mean(axis=0)
            forward = np.array([-along[1], along[0]]) / np.hypot(*along) * max(picture.shape[:2]) / 25
            tail, tip = (end.astype(int).tolist() for end in (middle, middle + forward))
            cv2.arrowedLine(picture, tail, tip, _DRAWN, _stroke(picture), cv2.LINE_AA, tipLength=0.4)
        x, y = points[points[:, 1].argmin()].astype(int).tolist()
        draw_label(picture, name, x, y, _DRAWN)


def feet(tracks: Tracks) -> dict[int, tuple[float, float]]:
    """Where each track meets the ground."""
    rows = zip(tracks.ids.tolist(), tracks.boxes.tolist(), strict=True)
    return {track: (x + width / 2, y + height) for track, (x, y, width, height) in rows}


def save_jpeg(path: Path, picture: Picture) -> None:
    # cv2.imwrite reports a full disk only by its return value, and fails on non-Latin names on Windows.
    path.write_bytes(cv2.imencode(".jpg", picture, [cv2.IMWRITE_JPEG_QUALITY, 82])[1].tobytes())


class _Drawn(NamedTuple):
    boxes: dict[int, list[float]]
    feet: dict[int, tuple[float, float]]
    detections: list[list[float]]
    labels: dict[int, str]
    """Only the tracks that were recognised have one."""


class Painter:
    """Draws boxes, labels, ids and trails on any frame, from the analysed frames around it."""

    def __init__(self, source_width: int, trail_seconds: float, numbered: bool = True) -> None:
        self._source_width, self._trail_seconds, self._numbered = source_width, trail_seconds, numbered
        self._times: list[float] = []
        self._seen: list[_Drawn] = []

    def add(self, time: float, tracks: Tracks | None, detections: Detections | None = None) -> None:
        if tracks is None and detections is None:
            return
        tracks = tracks or Tracks.of()
        boxes = dict(zip(tracks.ids.tolist(), tracks.boxes.tolist(), strict=True))
        self._times.append(time)
        labelled = zip(boxes, tracks.labels.tolist(), strict=True)
        labels = {track: label for track, label in labelled if label != "unknown"}
        self._seen.append(
            _Drawn(boxes, feet(tracks), detections.boxes.tolist() if detections else [], labels)
        )

    def forget(self, time: float) -> None:
        """Drop what no frame from `time` on needs."""
        old = bisect_right(self._times, time - max(self._trail_seconds, STALE_SECONDS))
        del self._times[:old], self._seen[:old]

    def seen_at(self, time: float) -> tuple[dict[int, list[float]], list[list[float]]]:
        """The tracks' boxes, moved part of the way to the next analysed frame, and the last detections."""
        before = bisect_right(self._times, time + 1e-6) - 1
        if before < 0 or time - self._times[before] > STALE_SECONDS:
            return {}, []
        boxes, _, detections, _ = self._seen[before]
        if before + 1 < len(self._times):
            share = (time - self._times[before]) / (self._times[before + 1] - self._times[before])
            later = self._seen[before + 1].boxes
            boxes = {
                track: [a + (b - a) * share for a, b in zip(box, later.get(track, box), strict=True)]
                for track, box in boxes.items()
            }
        return boxes, detections

    def paint(self, picture: Picture, time: float, involved: Collection[int] = ()) -> bool:
        """Draw on `picture`, the `involved` tracks in red. Returns whether any of those is in view."""
        scale = picture.shape[1] / self._source_width
        boxes, detections = self.seen_at(time)
        for box in detections:
            draw_box(picture, box, scale, WHITE)
        trails = defaultdict(list)
        recent = slice(bisect_right(self._times, time - self._trail_seconds), bisect_right(self._times, time))
        for seen in self._seen[recent]:
            for track, place in seen.feet.items():
                trails[track].append(place)
        labels = self._seen[bisect_right(self._times, time + 1e-6) - 1].labels if boxes else {}
        for track in sorted(boxes, key=lambda track: track in involved):
            ink = ALERT if track in involved else ink_of(track if self._numbered else 0)
            x, y, width, height = boxes[track]
            draw_path(picture, [*trails[track], (x + width / 2, y + height)], scale, ink, bold=ink == ALERT)
            words = f"{labels.get(track, '')} {track if self._numbered else ''}"
            draw_box(picture, boxes[track], scale, ink, words.strip())
        return any(track in boxes for track in involved)
