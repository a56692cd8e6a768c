"""What a detector's boxes add to the terms."""

import numpy as np
import pytest

from watchgraph import Detections, Recording, Score, Tracks
from watchgraph.testing import check_node, run_node
from watchgraph_nodes.events.threshold import Threshold
from watchgraph_nodes.model._usual import usual_of
from watchgraph_nodes.score.agitation import ScoreAgitation
from watchgraph_nodes.score.any import Any
from watchgraph_nodes.score.fall import Fall
from watchgraph_nodes.score.speed import Speed
from watchgraph_nodes.types.baseline import FIGHT, ViewSurvey
from watchgraph_nodes.types.motion import Agitation, Flow, Grid, Movers

VIDEO = Recording(320, 240, 10)
GRID = Grid(29, 39, 8, 8, 8, 400)
PRIORS = usual_of(ViewSurvey(), learned=False)
STANDING, LYING, SITTING = (140, 80, 35, 100), (120, 155, 95, 28), (135, 115, 45, 65)


def acted(*poses, name="person", moving=True, seconds=4.0):
    """Tracks and flow of one thing that passes through poses, each given with its time."""
    times, boxes = zip(*poses, strict=True)
    path = np.column_stack(
        [np.interp(np.arange(0, seconds, 0.1), times, side) for side in np.transpose(boxes)]
    )
    path[:, 3] = np.minimum(path[:, 3], VIDEO.height - path[:, 1])
    tracks, flows = [], []
    for box, last in zip(path, [path[0], *path[:-1]], strict=True):
        tracks.append(Tracks.of([box], [1], class_names=[name]) if box[3] > 0 else Tracks.of())
        left, top, right, bottom = (np.r_[box[:2], box[:2] + box[2:]] // 8).astype(int)
        down = (box[1] - last[1]) * 10 / GRID.diagonal * moving
        cells = [(x, y, 0, down) for x in range(left, right) for y in range(top, bottom) if down]
        flows.append(Flow(np.array(cells, np.float32).reshape(-1, 4), GRID))
    return {"tracks": tracks, "flow": flows}


def falls(inputs):
    return run_node(Threshold(), video=VIDEO, score=run_node(Fall(), video=VIDEO, **inputs).answers).result


def test_a_fall_is_one_event_that_scores_higher_the_longer_they_stay_down():
    down = acted((1, STANDING), (1.7, LYING), seconds=22)
    check_node(Fall(), video=VIDEO, **down)
    (stayed,) = falls(down)
    (rose,) = falls(acted((1, STANDING), (1.7, LYING), (3, LYING), (4, STANDING), seconds=22))
    assert (stayed.kind, stayed.tracks, stayed.first.time) == ("fall", (1,), pytest.approx(1.1, abs=0.3))
    assert "Still down" in stayed.reason
    assert stayed.score > rose.score + 0.05
    assert rose.last.time < 4


def test_a_fall_at_the_very_end_counts():
    assert falls(acted((1, STANDING), (1.7, LYING), seconds=1.9))


@pytest.mark.parametrize(
    "inputs",
    [
        acted((1, STANDING), (1.7, SITTING)),
        acted((0, STANDING), (3.5, LYING)),
        acted((1, STANDING), (1.7, LYING), name="dog"),
        acted((1, STANDING), (1.1, LYING), moving=False),
        acted((1, STANDING), (1.4, LYING), (1.8, STANDING)),
        acted((0, (140, 20, 35, 100)), (2, (140, 250, 55, 100))),
        acted((1, (140, 135, 35, 100)), (2, (140, 250, 55, 100))),
    ],
    ids=["sits", "lies down", "no person", "the box slips", "ducks", "walks out below", "steps out below"],
)
def test_what_is_no_fall(inputs):
    assert not falls(inputs)


def test_someone_small_who_vanishes_at_the_bottom_edge_has_walked_out():
    inputs = acted((1, (140, 170, 24, 60)), (1.5, (135, 215, 40, 60)))
    inputs["tracks"][16:] = [Tracks.of()] * len(inputs["tracks"][16:])
    assert not falls(inputs)


def seen(*things, score=1.0):
    names, boxes = [name for name, _ in things], [box for _, box in things]
    return Detections.of(boxes, scores=[score] * len(things), class_names=names)


HERE, BESIDE, ACROSS = (140, 70, 35, 100), (170, 70, 35, 100), (10, 70, 35, 100)
BENT = 130, 90, 60, 80


@pytest.mark.parametrize(
    ("amount", "found", "kind"),
    [
        (1.3, None, "fight"),
        (1.3, seen(), "fight"),
        (0.95, None, None),
        (0.95, seen(("person", HERE), ("person", BESIDE)), None),
        (0.8, seen(("person", BENT), ("person", BESIDE)), "fight"),
        (1.3, seen(("person", BENT), score=0.7), "fight"),
        (1.3, seen(("person", BENT)), None),
        (1.3, seen(("person", HERE), score=0.7), None),
        (1.3, seen(("person", HERE)), None),
        (3.0, seen(("person", HERE)), "unusual_motion"),
        (1.3, seen(("person", HERE), ("person", ACROSS)), "fight"),
        (3.0, seen(("car", HERE)), None),
    ],
)
def test_a_fight_takes_two_where_they_can_be_seen(amount, found, kind):
    inputs = {"agitation": [Agitation([(0.5, 0.5, amount * FIGHT, 56)])] * 40, "found": [found] * 40}
    scores = check_node(ScoreAgitation(), video=VIDEO, usual=PRIORS, **inputs).answers
    events = run_node(Threshold(), video=VIDEO, score=scores).result
    assert [event.kind for event in events] == [kind] * bool(kind)


@pytest.mark.parametrize(
    ("amount", "others", "fights"),
    [
        (1.3, [(0.45, 0.5), (0.55, 0.5), (0.8, 0.5)], True),
        (1.3, [(0.2, 0.2), (0.8, 0.5)], False),
        (3.0, [(0.2, 0.2), (0.8, 0.5)], True),
    ],
    ids=["one fight", "a crowd", "a brawl"],
)
def test_a_fight_stands_out_from_the_rest_of_the_picture(amount, others, fights):
    spots = [(0.5, 0.5, amount * FIGHT, 56), *[(x, y, 0.8 * amount * FIGHT, 56) for x, y in others]]
    (score,) = run_node(ScoreAgitation(), video=VIDEO, usual=PRIORS, agitation=[Agitation(spots)]).answers
    assert (score.value > 0.5) == fights


def mover(x, vx, vy):
    return Movers(np.array([(x, 0.5, vx, vy, 0.35, 9, 1, x - 0.03, 0.4, 0.06, 0.2)], np.float32))


@pytest.mark.parametrize(
    ("name", "under", "runs"),
    [
        ("person", "", True),
        ("", "", True),
        ("person", "bicycle", False),
        ("car", "", False),
        ("dog", "", False),
    ],
)
def test_only_someone_on_foot_runs(name, under, runs):
    glimpse = seen((under, (145, 115, 30, 30))) if under else None
    inputs = {
        "tracks": [Tracks.of([(150, 96, 19, 48)], [1], class_names=[name])] * 20,
        "found": [glimpse] + [None] * 19,
    }
    score = run_node(Speed(), video=VIDEO, usual=PRIORS, movers=[mover(0.5, 0.35, 0)] * 20, **inputs).answers[
        10
    ]
    assert (score.value > 0.5, score.kind == "running") == (runs, runs)


def test_someone_whom_the_detector_marks_as_riding_does_not_run():
    rider = seen(("person", (150, 96, 19, 48)))
    rider.features["riding"] = np.array([True])
    inputs = {"tracks": [Tracks.of(rider.boxes, [1], class_names=["person"])] * 20, "found": [rider] * 20}
    scores = run_node(Speed(), video=VIDEO, usual=PRIORS, movers=[mover(0.5, 0.35, 0)] * 20, **inputs).answers
    assert max(score.value for score in scores) < 0.5


@pytest.mark.parametrize(("places", "runs"), [([0.5] * 20, True), ([0.2, 0.2, 0.8, 0.8] * 5, False)])
def test_one_small_thing_that_goes_down_runs_and_many_are_snow(places, runs):
    scores = run_node(Speed(), video=VIDEO, usual=PRIORS, movers=[mover(x, 0, 0.35) for x in places]).answers
    assert (scores[10].value > 0.5) == runs


@pytest.mark.parametrize(
    ("kind", "names", "reason"),
    [
        ("running", ["person", ""], "A person running. Why."),
        ("fight", ["person", "person"], "2 people fighting. Why."),
        ("", ["bus", "bus"], "2 buses moving unusually. Why."),
        ("panic", ["car", ""], "Why."),
    ],
)
def test_the_reason_names_what_was_recognised(kind, names, reason):
    tracks = Tracks.of([HERE, BESIDE], [1, 2], class_names=names)
    term = Score(0.9, (100, 50, 150, 150), kind=kind, reason="Why.")
    assert run_node(Any(), terms={"term": [term]}, tracks=[tracks]).answers[0].reason == reason
