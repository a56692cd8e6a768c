"""The scene that `watchgraph demo` analyses: a square beside a street, with three staged incidents."""

import math
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from watchgraph.scene import RUN, WALK, Car, Person, Scene, Waypoint, mottled, travel

WIDTH, HEIGHT, RATE, SECONDS = 640, 480, 25, 26
TALL = 0.23
CAMERA = "square"
FOOTAGE_NAME = f"{CAMERA}_2027-01-05_14-00-00.mp4"
"""As a recorder names its files, by the camera and the time."""
SITE = f"""\
# What the footage cannot say. Points are fractions of the picture, and objects count by their feet.
cameras:
  {CAMERA}:
    zones:
      bench: [[0.4, 0.24], [0.6, 0.24], [0.6, 0.37], [0.4, 0.37]]
    lines:
      gate: [[0.75, 0.75], [0.75, 0.24]]
rules:
  loitering: {{in: bench, for: 3}}
"""


class Staged(NamedTuple):
    kind: str
    start: float
    end: float


STAGED = (Staged("loitering", 3.9, 9.0), Staged("fight", 11.0, 15.5), Staged("running", 21.0, 23.2))
"""The first is an event only by the site's rule."""


def render_demo(path: Path) -> None:
    demo_scene().save(path, WIDTH, HEIGHT, RATE)


def demo_scene() -> Scene:
    _, fight, run = STAGED
    scuffle = fight.start, fight.end
    actors = [
        Person(_waiting(0.5, (0.5, 0.32), 3.5), TALL, color=(130, 65, 25)),
        _walker(1.0, (1.06, 0.7), (-0.06, 0.72), color=(40, 85, 30)),
        _walker(9.5, (1.06, 0.34), (-0.06, 0.32), color=(90, 35, 85)),
        _walker(17.0, (-0.06, 0.38), (1.06, 0.35), color=(30, 60, 110)),
        Car(travel(4.0, (-0.25, 0.98), (1.25, 0.98), speed=2.0, height=0.2), 0.2, color=(140, 80, 30)),
        Person(_meeting(-0.06, -1, *scuffle), TALL, color=(40, 40, 170), scuffle=scuffle),
        Person(_meeting(1.06, 1, *scuffle), TALL, color=(60, 50, 45), scuffle=scuffle),
        _walker(run.start - 0.1, (1.06, 0.66), (-0.06, 0.62), color=(20, 90, 215), speed=RUN),
    ]
    return Scene(actors, SECONDS, noise=1.0, ground=_square())


def _walker(
    start: float, *places: tuple[float, float], color: tuple[int, int, int], speed: float = WALK
) -> Person:
    return Person(travel(start, *places, speed=speed, height=TALL), TALL, color=color)


def _waiting(start: float, place: tuple[float, float], seconds: float) -> list[Waypoint]:
    """Walk in from the left, stand at `place`, and walk back."""
    coming = travel(start, (-0.06, 0.40), place, height=TALL)
    return [*coming, *travel(coming[-1][0] + seconds, place, (-0.06, 0.33), height=TALL)]


def _meeting(edge: float, side: int, arrive: float, leave: float) -> list[Waypoint]:
    """Walk in from the `edge`, wrestle twice round the other, and walk back."""
    ring = [
        (0.5 + 0.035 * side * math.cos(a), 0.62 + 0.03 * side * math.sin(a))
        for a in np.linspace(0, 4 * math.pi, 25)
    ]
    away = travel(leave, ring[-1], (edge, 0.6), height=TALL)
    struggle = [(time, x, y) for time, (x, y) in zip(np.linspace(arrive, leave, 25), ring, strict=True)]
    return [(arrive - (away[1][0] - leave), edge, 0.6), *struggle, away[1]]


def _square() -> NDArray[np.uint8]:
    random = np.random.default_rng(1)
    ground = mottled((178, 190, 198), 1, contrast=2.5)
    for row, y in enumerate(range(110, 362, 18)):
        for x in range(-22 * (row % 2), WIDTH, 44):
            slab = ground[y : y + 18, max(x, 0) : x + 44]
            slab[:] = slab * random.uniform(0.95, 1.03)
            slab[0], slab[:, 0] = slab[0] * 0.88, slab[:, 0] * 0.88
    ground[:110] = mottled((92, 158, 122), 2)[:110]
    ground[362:] = mottled((128, 124, 122), 3, contrast=2.5)[362:]
    for y in (106, 360):
        cv2.rectangle(ground, (0, y), (WIDTH, y + 6), (208, 212, 214), cv2.FILLED)
        cv2.line(ground, (0, y + 7), (WIDTH, y + 7), (115, 120, 122))
    for x in range(10, WIDTH, 110):
        cv2.rectangle(ground, (x, 420), (x + 55, 423), (220, 224, 224), cv2.FILLED)
    for x in (60, 215, 425, 580):
        cv2.ellipse(ground, (x + 10, 92), (36, 8), 0, 0, 360, (70, 124, 94), cv2.FILLED, cv2.LINE_AA)
        cv2.line(ground, (x, 90), (x, 50), (48, 72, 98), 7, cv2.LINE_AA)
        for dx, dy in random.uniform(-1, 1, (70, 2)):
            light = 1 - 0.15 * (dx + dy) + random.uniform(-0.1, 0.1)
            leaves = round(x + 28 * dx * (1 - 0.4 * dy**2)), round(36 + 20 * dy)
            cv2.circle(ground, leaves, 9, (50 * light, 112 * light, 66 * light), cv2.FILLED, cv2.LINE_AA)
    for x in (296, 344):
        cv2.line(ground, (x, 74), (x, 100), (50, 50, 50), 3)
    for y in (74, 81, 90):
        cv2.rectangle(ground, (288, y), (352, y + 4), (62, 104, 150), cv2.FILLED)
    return ground
