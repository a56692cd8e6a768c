from dataclasses import replace

import numpy as np
import pytest
from support.encounters import MEET, encounter

import watchgraph
from watchgraph import PEDESTRIAN, VEHICLE, Score, Stamp, Tracks, UsageError
from watchgraph.testing import check_node, run_node
from watchgraph_nodes.score.paper_fusion import PaperFusion
from watchgraph_nodes.score.paper_kind import PaperKind
from watchgraph_nodes.types.motion import Flow, Grid


def flow_in(directions):
    turns = np.arange(directions) * 2 * np.pi / directions
    points = np.column_stack([np.ones((directions, 2)), np.cos(turns), np.sin(turns)])
    return Flow(points.astype(np.float32), Grid(30, 40, 4, 4, 8, 400))


def track(residual, sectors=1, kind=PEDESTRIAN):
    features = {"residual": np.array([residual]), "sectors": np.array([sectors])}
    return replace(Tracks.of([0, 0, 20, 50], [7]), classes=np.array([kind], np.int32), features=features)


def fused(tracks, directions):
    return check_node(
        PaperFusion(), tracks=[tracks] * len(directions), flow=list(map(flow_in, directions))
    ).answers


@pytest.mark.parametrize(
    ("tracks", "value"),
    [
        (track(0.8), (0.35 * 0.8 + 0.65 + 1) / 2),
        (track(0.2, sectors=5), (0.35 * 0.2 + 0.65 + 1) / 2),
        (track(0.4, sectors=4), 0),
        (track(0.8, sectors=8, kind=VEHICLE), 0),
    ],
)
def test_a_pedestrian_who_passes_the_gate_gets_the_weighted_sum(tracks, value):
    score = fused(tracks, [12] * 3)[-1]
    assert score.value == pytest.approx(value)
    assert score.terms == pytest.approx({"residual": tracks.features["residual"][0], "entropy": 1})


def test_the_running_threshold_passes_over_a_spike_and_bridges_a_dip():
    assert max(score.value for score in fused(track(0.6), [1] * 12 + [12] + [1] * 12)) < 0.5
    assert min(score.value for score in fused(track(0.6), [12] * 12 + [1] + [12] * 12)[2:]) > 0.5


def test_tracks_without_the_features_are_refused():
    with pytest.raises(UsageError, match=r"route\.residual"):
        run_node(PaperFusion(), tracks=[Tracks.of()], flow=[flow_in(1)])


@pytest.mark.parametrize("mirrored", [0, 1])
@pytest.mark.parametrize(
    ("staged", "people", "kind"),
    [("fight", 2, "fight"), ("robbery", 2, "robbery"), ("robbery", 1, "unusual_motion")],
)
def test_the_kind_follows_from_true_tracks(staged, people, kind, mirrored):
    shots = list(encounter(staged, mirrored).shots(rate=8))
    tracks = [shot.tracks[shot.tracks.ids <= people] for shot in shots]
    scores = [
        Score(0.7, None, (1,), "unusual_motion") if MEET < s.time < MEET + 2 else Score(0) for s in shots
    ]
    stamps = [Stamp(i, shot.time) for i, shot in enumerate(shots)]
    answers = check_node(PaperKind(), stamps=stamps, score=scores, tracks=tracks).answers
    assert [answer.value for answer in answers] == [score.value for score in scores]
    assert {(a.kind, a.tracks) for a in answers if a.value} == {(kind, (1, 2)[:people])}


@pytest.mark.slow
@pytest.mark.parametrize(
    ("staged", "kinds"), [("fight", ["fight"]), ("robbery", ["robbery"]), ("overtaking", [])]
)
def test_the_papers_graph_on_a_rendered_scene(staged, kinds, tmp_path):
    video = encounter(staged).save(tmp_path / "scene.mp4")
    results = watchgraph.run(
        "papers/abnormal_behaviour", [video], output=tmp_path / "out", set={"clips": False}, workers=1
    )
    assert [event.kind for event in results.events] == kinds
    assert all(MEET - 1 < event.start_s < MEET + 2 for event in results.events)
