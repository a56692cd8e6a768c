"""Footage of one patterned target that can turn, grow, stretch, hide and jump, unlike a scene's people."""

import cv2
import numpy as np

from watchgraph import iou
from watchgraph.scene import mottled
from watchgraph.testing import run_node

WIDTH, HEIGHT, SIDE = 320, 240, 44
REDS = ((30, 40, 210), (20, 130, 240), (30, 20, 90), (150, 170, 250))


def pattern(seed=0, colors=REDS):
    """Bars and spots, with their opacity as the fourth channel."""
    random = np.random.default_rng(seed)
    picture = np.full((2 * SIDE, 2 * SIDE, 3), colors[0], np.uint8)
    for index in range(36):
        place = random.integers(0, 2 * SIDE, 2)
        end = place + random.integers(-16, 17, 2)
        cv2.line(
            picture, place.tolist(), end.tolist(), colors[index % len(colors)], int(random.integers(4, 10))
        )
    opacity = cv2.circle(np.zeros(picture.shape[:2], np.uint8), (SIDE, SIDE), SIDE, 255, -1)
    return cv2.resize(np.dstack([picture, opacity]), (SIDE, SIDE), interpolation=cv2.INTER_AREA)


def ground():
    return cv2.resize(mottled((125, 140, 125), contrast=10), (WIDTH, HEIGHT), interpolation=cv2.INTER_AREA)


def paste(picture, look, x, y, degrees=0.0, width=1.0, height=1.0):
    """Draw `look` with its centre at x, y and return its box."""
    turn = cv2.getRotationMatrix2D((0, 0), degrees, 1)[:, :2] * [[width], [height]]
    matrix = np.column_stack([turn, (x - 0.5, y - 0.5) - turn.sum(axis=1) * (SIDE - 1) / 2])
    layer = cv2.warpAffine(look, matrix, picture.shape[1::-1])
    covered = layer[..., 3] > 127
    picture[covered] = layer[covered, :3]
    return x - SIDE * width / 2, y - SIDE * height / 2, SIDE * width, SIDE * height


def film(pose, frames=60, behind=None, after=None, look=None):
    """Pictures and true boxes. `pose(frame)` is `paste`'s arguments from x on, or None when out of view."""
    behind, look = ground() if behind is None else behind, pattern() if look is None else look
    grain = np.random.default_rng(0).integers(0, 5, (HEIGHT + frames, WIDTH, 3), np.uint8)
    pictures, boxes = [], []
    for frame in range(frames):
        picture = behind.copy()
        boxes.append(paste(picture, look, *pose(frame)) if pose(frame) else (np.nan,) * 4)
        if after:
            after(picture, frame)
        pictures.append(cv2.add(picture, grain[frame : frame + HEIGHT]))
    return pictures, np.array(boxes)


def overlaps(kind, footage, **settings):
    """Per frame, the IoU of the followed box with the true one. NaN where the target is reported lost."""
    pictures, truth = footage
    answers = run_node(kind(box=truth[0].tolist(), **settings), frame=pictures).answers
    return np.array(
        [
            iou(found.boxes, np.nan_to_num(box))[0, 0] if found else np.nan
            for found, box in zip(answers, truth, strict=True)
        ]
    )


def held(overlap, least=0.5):
    """The share of frames with a box on the target."""
    return np.mean(overlap > least)
