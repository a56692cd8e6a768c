"""Tracks on a 400x300 square with two one-way paths to the right, and a lawn between them."""

from functools import cache

import numpy as np

from watchgraph import Recording, Stamp, Tracks
from watchgraph.testing import run_node
from watchgraph_nodes.route.sample import SampleRoutes
from watchgraph_nodes.route.spline import Spline
from watchgraph_nodes.types.routes.dictionary import learn

SQUARE = Recording(400, 300)
UPPER, LAWN, LOWER = 60, 150, 240
RATE = 10


def path(*corners, step=6.0):
    """Places `step` pixels apart along the corners."""
    corners = np.array(corners, float)
    lengths = np.r_[0, np.linalg.norm(np.diff(corners, axis=0), axis=1).cumsum()]
    along = np.arange(0, lengths[-1], step)
    return np.column_stack([np.interp(along, lengths, side) for side in corners.T])


def usual_paths(count, seed=0):
    random = np.random.default_rng(seed)
    for number in range(count):
        y = (UPPER, LOWER)[number % 2] + random.normal(0, 4, 3)
        places = path((random.uniform(0, 30), y[0]), (200, y[1]), (400, y[2]))
        yield places + random.normal(0, 0.4, places.shape)


def one_by_one(paths):
    return [Tracks.of([x - 5, y - 15, 10, 30], [i]) for i, places in enumerate(paths, 1) for x, y in places]


def run(node, **inputs):
    frames = next((len(value) for value in inputs.values() if isinstance(value, list)), 0)
    return run_node(node, video=SQUARE, stamps=[Stamp(i, i / RATE) for i in range(frames)], **inputs)


def routes_in(tracks):
    return run(Spline(), tracks=tracks).answers


def points_of(*paths):
    return np.array([route.points for cut in routes_in(one_by_one(paths)) if cut for route in cut.items])


def sample_of(paths):
    return run(SampleRoutes(), routes=routes_in(one_by_one(paths))).result


@cache
def usual_dictionary():
    return learn(sample_of(usual_paths(80)))
