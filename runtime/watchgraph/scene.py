"""Synthetic fixed-camera footage with its ground truth, for the demo and for tests.

Places are fractions of the frame and times are seconds, so a scene is the same at every size and rate.
Points are complex numbers inside this file: x + iy, with y downwards.
"""

import cmath
import math
from collections.abc import Iterator, Sequence
from dataclasses import KW_ONLY, dataclass
from functools import cached_property
from itertools import pairwise
from pathlib import Path
from typing import Any, ClassVar, NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from watchgraph.core.labels import PEDESTRIAN, VEHICLE
from watchgraph.core.objects import Tracks
from watchgraph.core.pictures import Color, Gray, Mask

Waypoint = tuple[float, float, float]
"""A time, and the x and y at which the feet or wheels touch the ground then."""
Paint = tuple[float, float, float]
Stroke = tuple[complex, complex, float, Paint]
"""A line with round ends and its width, in heights of the actor, from the place where it stands."""

WALK, RUN = 0.8, 2.8
"""Heights a second: 1.4 and 4.9 m/s for a person of 1.75 m."""
ASPECT = 4 / 3
"""Speeds are true to life in a frame of this shape."""

_CLOTHES = [(45, 45, 175), (130, 65, 25), (235, 235, 240), (40, 85, 30), (30, 200, 245), (90, 35, 85)]


def travel(
    start: float, *places: tuple[float, float], speed: float = WALK, height: float = 0.2
) -> list[Waypoint]:
    """Waypoints through `places` from the time `start`, at `speed` times `height` a second."""
    path = [(start, *places[0])]
    for (x0, y0), (x, y) in pairwise(places):
        path.append((path[-1][0] + math.hypot((x - x0) * ASPECT, y - y0) / (speed * height), x, y))
    return path


@dataclass
class Actor:
    """Exists from its first waypoint to its last. It stands still between two at the same place."""

    path: Sequence[Waypoint]
    height: float = 0.2
    _: KW_ONLY
    color: Paint | None = None
    """Blue, green and red. The scene chooses if this is `None`."""
    kind: ClassVar[int]

    @cached_property
    def _track(self) -> tuple[NDArray[Any], NDArray[Any], NDArray[Any]]:
        times, x, y = np.array(self.path, float).T
        places = x * ASPECT + 1j * y
        return times, places, np.abs(np.diff(places, prepend=places[0])).cumsum()

    def motion(self, time: float) -> tuple[complex, complex, float]:
        """The place in frame heights; the velocity and the distance covered in the actor's own heights."""
        times, places, covered = self._track
        # Averaging over 0.6 s gives the actor inertia: nobody turns or reaches a sprint in one frame.
        reach = max(min(0.3, time - times[0], times[-1] - time), 1e-3)
        window = time + reach * np.linspace(-1, 1, 31)
        near = np.interp(window, times, places)
        velocity = (near[-1] - near[0]) / (2 * reach * self.height)
        return complex(near.mean()), complex(velocity), np.interp(window, times, covered).mean() / self.height

    def pose(self, time: float, color: Paint, seed: int) -> tuple[complex, list[Stroke]]:
        """Where it stands, and its strokes from back to front."""
        raise NotImplementedError


@dataclass
class Person(Actor):
    """Stands, walks or runs as its speed demands, and lunges, punches and kicks during `scuffle`."""

    scuffle: tuple[float, float] | None = None
    kind = PEDESTRIAN

    def pose(self, time: float, color: Paint, seed: int) -> tuple[complex, list[Stroke]]:
        place, velocity, covered = self.motion(time)
        stride, running = min(abs(velocity) / WALK, 1), min(max(abs(velocity) - 1.2, 0), 1)
        forward = velocity.real / max(abs(velocity), 1e-6)
        # Two steps cover 0.85 heights at a walk; a runner's cadence rises far less than their speed.
        phase = seed + 2 * math.pi * (0.25 * covered + 0.72 * time)
        begin, end = self.scuffle or (0, 0)
        fury = min(max(min(time - begin, end - time) / 0.3, 0), 1)

        def thrash(joint: int, hertz: float) -> float:
            angle = 2 * math.pi * hertz * time * (1 + 0.13 * math.sin(seed + joint))
            return fury * (math.sin(angle + seed * joint) + 0.6 * math.sin(1.7 * angle + joint + seed)) / 1.3

        def bone(length: float, angle: float) -> complex:
            return 1j * cmath.rect(length, -angle)

        place += self.height * complex(0.2 * thrash(1, 0.8), 0.08 * thrash(2, 0.7))
        hip = -1j * (0.51 + stride * (0.01 + 0.02 * running) * math.cos(2 * phase))
        neck = hip - bone(0.31, -0.2 * running * forward + 0.35 * thrash(3, 1.1))
        skin, trousers = (125, 155, 205), (75 + seed * 17 % 30, 52, 44)
        legs, arms = [], []
        for side in (-1, 1):
            swing = side * stride * math.sin(phase) * forward * (0.4 + 0.35 * running)
            bend = stride * forward * (0.5 + running) * max(side * math.cos(phase), 0)
            top = hip + side * 0.04
            knee = top + bone(0.24, swing + 0.3 * bend + 0.6 * thrash(5 + side, 1.2))
            foot = knee + bone(0.24, swing - bend + 0.6 * thrash(8 + side, 1.3))
            legs += _cloth(top, knee, 0.095, trousers, seed) + _cloth(knee, foot, 0.075, trousers, seed + 3)
            legs.append((foot, foot + 0.05 * forward, 0.055, (30, 30, 30)))
            shoulder = neck + 0.04j + side * (0.11 - 0.04 * abs(forward) * stride)
            elbow = shoulder + bone(0.16, side * 0.1 - swing + 1.5 * thrash(12 + side, 1.5))
            hand = elbow + bone(0.16, (0.25 + 1.2 * running) * forward - swing + 2 * thrash(15 + side, 1.6))
            sleeve = _cloth(shoulder, elbow, 0.065, color, seed + 5) + _cloth(elbow, hand, 0.055, color, seed)
            arms.append([*sleeve, (hand, hand, 0.055, skin)])
        torso = [
            s for x in (-1, 1, 0) for s in _cloth(neck + 0.055 * x + 0.03j, hip + 0.045 * x, 0.1, color, x)
        ]
        head = neck + (neck - hip) * 0.34
        face = head + 0.012 * forward + 0.02j
        hair: list[Stroke] = [(head - 0.012j, head, 0.125, (30, 38, 55)), (face, face + 0.015j, 0.1, skin)]
        return place, [*arms[0], *legs, *torso, *hair, *arms[1]]


@dataclass
class Car(Actor):
    """Seen from the side, 2.8 times as long as it is high."""

    height: float = 0.17
    kind = VEHICLE

    def pose(self, time: float, color: Paint, seed: int) -> tuple[complex, list[Stroke]]:
        place, velocity, _ = self.motion(time)
        glass, trim = (85, 68, 52), _shade(color, 0.55)
        strokes: list[Stroke] = [(-0.6 - 0.7j, 0.3 - 0.7j, 0.6, _shade(color, 0.9))]
        strokes += [(x - 0.78j, x + 0.27 - 0.78j, 0.27, glass) for x in (-0.6, 0.05)]
        strokes += _cloth(-1.16 - 0.4j, 1.16 - 0.4j, 0.48, color, seed)
        strokes += [(x - 0.6j, x - 0.22j, 0.025, trim) for x in (-0.6, -0.13, 0.5)]
        strokes += [(x - 0.52j, x + 0.1 - 0.52j, 0.04, trim) for x in (-0.5, 0)]
        strokes += [
            (1.22 - 0.48j, 1.3 - 0.45j, 0.12, (200, 245, 255)),
            (-1.3 - 0.48j, -1.25 - 0.5j, 0.12, (30, 30, 190)),
        ]
        for hub in (-0.85 - 0.21j, 0.85 - 0.21j):
            strokes += [(hub, hub, 0.42, (25, 25, 25)), (hub, hub, 0.22, (185, 185, 185))]
        if velocity.real < 0:
            strokes = [(-a.conjugate(), -b.conjugate(), width, paint) for a, b, width, paint in strokes]
        return place, strokes


class Shot(NamedTuple):
    """One frame and its truth."""

    time: float
    color: Color
    mask: Mask
    tracks: Tracks
    """The part of each actor inside the frame, hidden or not. An id is its place among the actors, from 1."""

    @property
    def gray(self) -> Gray:
        return Gray(np.asarray(cv2.cvtColor(self.color, cv2.COLOR_BGR2GRAY), np.uint8))


@dataclass
class Scene:
    actors: Sequence[Actor]
    seconds: float
    _: KW_ONLY
    seed: int = 0
    noise: float = 0.0
    """The standard deviation of the sensor's noise, in gray levels."""
    ground: NDArray[np.uint8] | None = None
    """A colour picture of any size, in place of the plain textured ground."""

    def shots(self, width: int = 320, height: int = 240, rate: float = 25.0) -> Iterator[Shot]:
        ground = mottled((140, 145, 148), self.seed) if self.ground is None else self.ground
        empty = cv2.resize(ground, (width, height), interpolation=cv2.INTER_AREA)
        random = np.random.default_rng(self.seed)
        # Each frame's noise is a window on one larger field: drawing it afresh would cost more than the rest.
        grain = (
            random.normal(0, self.noise, (height + 64, width + 64, 1)).round().astype(np.int16).repeat(3, 2)
        )
        for index in range(round(self.seconds * rate)):
            shot = self._shoot(index / rate, empty.copy())
            if self.noise:
                x, y = random.integers(64, size=2)
                cv2.add(shot.color, grain[y : y + height, x : x + width], shot.color, dtype=cv2.CV_8U)
            yield shot

    def save(self, path: Path, width: int = 320, height: int = 240, rate: float = 25.0) -> Path:
        from watchgraph.media.writer import VideoWriter

        with VideoWriter(path, width, height, rate) as writer:
            for shot in self.shots(width, height, rate):
                writer.write(shot.color, shot.time)
        return path

    def _shoot(self, time: float, picture: NDArray[Any]) -> Shot:
        height, width = picture.shape[:2]
        mask = np.zeros((height, width), np.uint8)
        posed = [
            (*actor.pose(time, actor.color or _CLOTHES[(self.seed + i) % len(_CLOTHES)], self.seed + i), i)
            for i, actor in enumerate(self.actors)
            if actor.path[0][0] <= time <= actor.path[-1][0]
        ]
        boxes = {}
        for place, strokes, i in sorted(posed, key=lambda pose: pose[0].imag):
            origin = complex(place.real / ASPECT * width, place.imag * height)
            if box := _draw(picture, mask, strokes, origin, self.actors[i].height * height):
                boxes[i] = box
        seen = sorted(boxes)
        tracks = Tracks.of([boxes[i] for i in seen], [i + 1 for i in seen])
        tracks.classes[:] = [self.actors[i].kind for i in seen]
        return Shot(time, Color(picture), Mask(mask), tracks)


def mottled(color: Paint, seed: int = 0, contrast: float = 5.0) -> NDArray[np.uint8]:
    """640 x 480 pixels of `color`, textured at several scales."""
    random = np.random.default_rng(seed)
    layers = (random.standard_normal((3 * n, 4 * n), np.float32) for n in (4, 16, 60))
    texture = sum(cv2.resize(layer, (640, 480), interpolation=cv2.INTER_CUBIC) for layer in layers)
    return np.clip(np.float32(contrast) * np.atleast_3d(texture) + color, 0, 255).astype(np.uint8)


def _shade(color: Paint, light: float) -> Paint:
    blue, green, red = (min(channel * light, 255) for channel in color)
    return blue, green, red


def _cloth(start: complex, end: complex, width: float, color: Paint, seed: int) -> list[Stroke]:
    """A stroke with folds that move with it, so that optical flow has something to hold."""
    step = (end - start) / 3
    lights = (0.92 + 0.17 * math.sin(2.4 * (seed + 2 * i)) for i in range(3))
    return [(start + i * step, start + (i + 1) * step, width, _shade(color, x)) for i, x in enumerate(lights)]


def _draw(
    picture: NDArray[Any], mask: NDArray[Any], strokes: list[Stroke], origin: complex, size: float
) -> tuple[int, int, int, int] | None:
    """Paint enlarged and shrink, for smooth motion below a pixel. Returns the box, if it is in view."""
    ends = origin + size * np.array([stroke[:2] for stroke in strokes])
    radii = size / 2 * np.array([[stroke[2]] for stroke in strokes])
    left, right = max(int((ends.real - radii).min()) - 1, 0), int((ends.real + radii).max()) + 2
    top, bottom = max(int((ends.imag - radii).min()) - 1, 0), int((ends.imag + radii).max()) + 2
    area = np.s_[top : max(bottom, 0), left : max(right, 0)]
    rows, columns = mask[area].shape
    if not rows or not columns:
        return None
    zoom = max(math.ceil(160 / size), 2)
    canvas = np.zeros((rows * zoom, columns * zoom, 4), np.uint8)
    sixteenths = (16 * (zoom * (ends - complex(left, top)) - (0.5 + 0.5j))).view(float).astype(int).tolist()
    for (x0, y0, x1, y1), (_, _, width, paint) in zip(sixteenths, strokes, strict=True):
        cv2.line(canvas, (x0, y0), (x1, y1), (*paint, 255), max(round(width * size * zoom), 1), shift=4)
    sprite = cv2.resize(canvas, (columns, rows), interpolation=cv2.INTER_AREA)
    cover = sprite[..., 3]
    behind = cv2.multiply(picture[area], cv2.merge([255 - cover] * 3), scale=1 / 255)
    picture[area] = cv2.add(behind, cv2.cvtColor(sprite, cv2.COLOR_BGRA2BGR))
    solid = cv2.threshold(cover, 127, 255, cv2.THRESH_BINARY)[1]
    mask[area] |= solid
    x, y, width, height = cv2.boundingRect(solid)
    return (left + x, top + y, width, height) if width else None
