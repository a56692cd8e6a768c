import numpy as np
import pytest

import watchgraph
from watchgraph.scene import Person, Scene, travel


def corridor(path, walkers, lawn_at=None):
    """People walk right along the top and left along the bottom. One may cross the lawn between."""
    random = np.random.default_rng(walkers)
    people = []
    for number in range(walkers):
        y = (0.25, 0.95)[number % 2] + random.normal(0, 0.01)
        ends = [(-0.06, y), (1.06, y)][:: -1 if number % 2 else 1]
        people.append(Person(travel(1 + 1.2 * number, *ends)))
    if lawn_at:
        people.append(Person(travel(lawn_at, (-0.06, 0.6), (1.06, 0.6))))
    return Scene(people, 1.2 * walkers + 10, noise=1).save(path, 240, 180, 10)


def events_of(graph, video, output, **settings):
    results = watchgraph.run(graph, [video], output=output, set={"clips": False, **settings}, workers=1)
    return [(event.kind, event.start_s) for event in results.events]


@pytest.mark.slow
def test_crossing_the_lawn_is_unusual_once_the_routes_are_known(tmp_path):
    long, short = corridor(tmp_path / "long.mp4", 60, 30), corridor(tmp_path / "short.mp4", 4, 3)
    assert events_of("anomaly", long, tmp_path / "a") == [("unusual_route", pytest.approx(30.5, abs=1))]
    assert events_of("anomaly", short, tmp_path / "b") == []

    watchgraph.run("learn", [long], output=tmp_path / "learned", workers=1)
    model = str(tmp_path / "learned" / "model.npz")
    assert events_of("anomaly", short, tmp_path / "c", model=model) == [
        ("unusual_route", pytest.approx(3.5, abs=1))
    ]

    residuals = []
    for name, settings in {"d": {}, "e": {"model": model}}.items():
        events_of("papers/abnormal_behaviour", short, tmp_path / name, **settings)
        residuals.append(np.median(watchgraph.Results(tmp_path / name).scores()["residual"][60:110]))
    assert residuals[0] < 0.7 < residuals[1]
    notes = [" ".join(watchgraph.Results(tmp_path / name).status.notes) for name in "de"]
    assert ["did not run on 1 of 1 videos" in note for note in notes] == [True, False]
