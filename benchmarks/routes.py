"""Odd routes on `trajectories/vehicles.csv`: accuracy, false events, and the cost of the coder."""

from collections.abc import Iterator

import numpy as np
from common import cpu_seconds, data, print_table
from sklearn.decomposition import MiniBatchDictionaryLearning
from sklearn.metrics import roc_auc_score
from threadpoolctl import threadpool_limits

from watchgraph import Context, Recording, Stamp, Tracks, read_table
from watchgraph_nodes.route.spline import Spline
from watchgraph_nodes.score.route import UnusualRoute
from watchgraph_nodes.types.routes.dictionary import learn
from watchgraph_nodes.types.routes.sample import RouteSample
from watchgraph_nodes.types.routes.spline import POINTS, decode, encode

JUNCTION = Context(Recording(320, 240))
SPLITS = range(10, 15)


def frames_of(paths, seed=None) -> Iterator[tuple[Tracks, Stamp]]:
    """One track after another. With a `seed`, each changes its identity at two random places."""
    random, frame = np.random.default_rng(seed), 0
    for number, path in enumerate(paths):
        breaks = np.sort(random.integers(len(path), size=0 if seed is None else 2))
        for index, (x, y) in enumerate(path):
            frame += 1
            yield (
                Tracks.of([x, y, 0, 0], [3 * number + 1 + breaks.searchsorted(index)]),
                Stamp(frame, frame / 25),
            )


def started(node, **values):
    node.attach(JUNCTION)
    node.start(**values)
    return node


def routes_of(path, track):
    spline = started(Spline())
    cuts = (spline.process(Tracks.of([*p, 0, 0], [track]), Stamp(i, i / 25)) for i, p in enumerate(path))
    return [route for cut in cuts if cut for route in cut.items]


def flagged(dictionary, paths, seed=None):
    """How many of the tracks raise `unusual_route`."""
    spline, scorer = started(Spline()), started(UnusualRoute(), dictionary=dictionary)
    scores = [s for t, at in frames_of(paths, seed) for s in scorer.process(t, spline.process(t, at), at)]
    return len({(s.tracks[0] - 1) // 3 for s in [*scores, *scorer.flush()] if s.value >= 0.5})


def library_coder(sample):
    """The same routes, with scikit-learn's flat dictionary and its L1 coder."""
    learner = MiniBatchDictionaryLearning(32, alpha=0.01, max_iter=5, random_state=0)
    learner.set_params(transform_algorithm="lasso_lars", transform_alpha=0.001).fit(encode(sample.points, 8))
    return lambda points: misfit(points, learner.transform(encode(points, 8)) @ learner.components_)


def misfit(points, vectors):
    return np.linalg.norm(points - decode(vectors), axis=(1, 2)) / POINTS**0.5


def main():
    table = read_table(
        data("trajectories", "vehicles.csv"), dict.fromkeys(["track", "frame", "x", "y", "abnormal"], float)
    )
    starts = np.flatnonzero(np.diff(table["track"], prepend=-1))
    paths = np.split(np.column_stack([table["x"], table["y"]]), starts[1:])
    odd = table["abnormal"][starts] > 0
    routes = [routes_of(path, track) for track, path in enumerate(paths, 1)]
    points = np.array([route.points for own in routes for route in own])
    owners = np.repeat(np.arange(len(paths)), [len(own) for own in routes])

    measures = {
        "sparse residual, whitened (the paper's graph)": lambda sample: learn(sample).oddness,
        "sparse residual, plain (`unusual_route`)": lambda sample: learn(sample).distance,
        "scikit-learn dictionary and lasso": library_coder,
        "no dictionary: distance from one cubic": lambda _: lambda points: misfit(points, encode(points, 4)),
    }
    figures = {name: [] for name in measures}
    learn(RouteSample().extended([route for own in routes for route in own]))
    for seed in SPLITS:
        learned = np.random.default_rng(seed).permutation(np.flatnonzero(~odd))[: (~odd).sum() // 2]
        tested = np.setdiff1d(np.arange(len(paths)), learned)
        sample = RouteSample().extended([route for track in learned for route in routes[track]])
        for name, make in measures.items():
            made, coded = [], []
            learning = cpu_seconds(lambda: made.append(make(sample)))  # noqa: B023
            coding = cpu_seconds(lambda: coded.append(made[0](points)))  # noqa: B023
            worst = np.zeros(len(paths))
            np.maximum.at(worst, owners, coded[0])
            figures[name].append((roc_auc_score(odd[tested], worst[tested]), learning, coding / len(points)))
    rows = []
    for name, splits in figures.items():
        auc, learning, coding = np.array(splits).T
        rows.append(
            {"measure": name, "AUC, mean": auc.mean(), "lowest": auc.min()}
            | {"learning, ms": round(1e3 * learning.mean()), "coding, us a route": 1e6 * coding.mean()}
        )
    print_table(rows)

    dictionary, normal = learn(sample), [paths[track] for track in tested if not odd[track]]
    cases = {
        "normal, held out": (normal, None),
        "normal, each broken in three": (normal, 0),
        "normal, driven backwards": ([path[::-1] for path in normal], None),
        "labelled odd": ([paths[track] for track in np.flatnonzero(odd)], None),
    }
    print_table(
        [
            {"tracks": name, "number": len(some), "raise `unusual_route`": flagged(dictionary, some, seed)}
            for name, (some, seed) in cases.items()
        ]
    )


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
