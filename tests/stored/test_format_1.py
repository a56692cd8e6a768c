"""What 0.1.0 wrote keeps opening.

`format_1/` holds its shipped graphs, and results and a model that it made from rendered footage, with the
paths in `run.json` made relative. Never write them again: a new format gets a folder of its own.
"""

from pathlib import Path

import cv2
import numpy as np
import pytest

from watchgraph import Gap, Recording, Results, UsageError, load_graph
from watchgraph.evaluate.events import evaluate
from watchgraph.scene import Scene
from watchgraph.testing import run_node
from watchgraph_nodes.model.usual import Calibrate
from watchgraph_nodes.types.baseline import Survey, ViewSurvey
from watchgraph_nodes.types.view import view_of

STORED = Path(__file__).with_name("format_1")
WHOLE, CUT = "door_20270105_220000.mp4", "door_20270105_220100.mp4"


@pytest.fixture
def results():
    return Results(STORED / "results")


@pytest.mark.parametrize("name", ["anomaly", "compare", "follow", "learn", "masks", "motion", "tracks"])
def test_a_copy_of_a_shipped_graph(name):
    assert load_graph(STORED / "graphs" / f"{name}.yaml").source == "video"


def test_the_resolved_graph_of_a_run(results):
    stored = results.status.graph
    loaded = load_graph(stored).resolved()
    for name, node in stored["nodes"].items():
        assert node.items() <= loaded["nodes"][name].items()


def test_the_status_of_a_run(results):
    assert [(video.name, video.status, video.error, video.gaps) for video in results.videos] == [
        ("broken.mp4", "failed", "the file is empty", []),
        (WHOLE, "complete", None, []),
        (CUT, "partial", None, [Gap(2.2, 6.0, "reading stopped near 2 s of 6 s")]),
    ]
    assert [hole.start_time for hole in results.status.not_recorded] == ["2027-01-05T22:00:04"]


def test_events_scores_and_tracks(results):
    [event] = results.events
    assert (event.video, event.first_frame, event.last_frame, event.kind) == (WHOLE, 9, 27, "running")
    assert (event.box, event.tracks, event.shares["speed"]) == ((102, 74, 28, 28), (1,), 0.951)
    scores, tracks = results.scores(WHOLE), results.tracks(WHOLE)
    assert list(scores) == ["frame", "time_s", "score", "speed", "agitation", "crowd", "direction", "route"]
    assert scores["score"].max() == pytest.approx(event.score, abs=1e-4)
    assert [column[0] for column in tracks.values()] == [7, 1, 0, 76, 16, 24, 1, 8]
    assert not len(results.tracks(CUT)["frame"])


def test_a_run_can_still_be_evaluated(results, tmp_path):
    (tmp_path / "labels.csv").write_text(f"video,first_frame,last_frame\n{WHOLE},9,27\n")
    overall = evaluate(results, tmp_path).tables["Events"][-1]
    assert (overall["caught"], overall["false events"]) == (1, 0)


def test_a_model_means_what_it_meant():
    """It saw people walk to the right at 0.1 diagonals a second, centred at 0.34 and 0.74 of the height."""
    ground = cv2.resize(next(Scene([], 1).shots(160, 120)).gray, (320, 240))
    survey = Survey([ViewSurvey(view=view_of(ground).edges.astype(float))])
    known = run_node(Calibrate(model=STORED / "model.npz"), video=Recording(160, 120), survey=survey).result
    assert known.usual.learned
    assert known.usual.at(0.5, 0.75).speed == pytest.approx(0.1, rel=0.15)
    along = np.linspace(0.3, 0.5, 32)
    usual, lawn = (np.column_stack([along, np.full(32, 0.75 * y)]) for y in (0.74, 0.54))
    assert (known.routes.distance(np.array([usual, lawn, usual[::-1]])) > 0.06).tolist() == [
        False,
        True,
        True,
    ]


def test_asking_says_to_run_again(results):
    for ask in (results.find, results.count, results.paths):
        with pytest.raises(UsageError, match=r"before there was an index of tracks\. Run again"):
            ask()
    assert results.near_misses == []
