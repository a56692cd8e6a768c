"""The contract of every node behind the terms, and what calibration does to them."""

import numpy as np
import pytest

from watchgraph import Recording
from watchgraph.scene import RUN, Person, Scene, travel
from watchgraph.testing import check_node, run_node
from watchgraph_nodes.events.threshold import Threshold
from watchgraph_nodes.model._usual import FIGHT, usual_of
from watchgraph_nodes.model.survey import TakeSurvey
from watchgraph_nodes.model.usual import Calibrate
from watchgraph_nodes.model.view import Glimpse
from watchgraph_nodes.motion.agitation import Agitation, MeasureAgitation
from watchgraph_nodes.motion.flow import BlockFlow
from watchgraph_nodes.motion.movers import FindMovers, Movers
from watchgraph_nodes.motion.zones import FlowZones
from watchgraph_nodes.score.agitation import ScoreAgitation
from watchgraph_nodes.score.any import Any
from watchgraph_nodes.score.crowd import Crowd
from watchgraph_nodes.score.direction import Direction
from watchgraph_nodes.score.entropy import Entropy
from watchgraph_nodes.score.speed import Speed
from watchgraph_nodes.types.baseline import ViewSurvey

VIDEO = Recording(320, 240, 10)
WALK = 0.1


def test_every_node_keeps_the_contract():
    def check(node, **inputs):
        return check_node(node, video=VIDEO, **inputs)

    actors = [Person(travel(0, (0, 0.4), (1, 0.4))), Person(travel(4, (1, 0.8), (0, 0.8), speed=RUN))]
    shots = list(Scene(actors, 8, noise=1).shots(320, 240, 10))
    image, tracks = [shot.gray for shot in shots], [shot.tracks for shot in shots]
    flow = check(BlockFlow(), image=image).answers
    check(FlowZones(ignore="0,0,0.5,1"), flow=flow)
    movers, agitation = (check(node, flow=flow).answers for node in (FindMovers(), MeasureAgitation()))
    view = check(Glimpse(), image=image).answers
    survey = check(TakeSurvey(), movers=movers, agitation=agitation, view=view).result
    usual = check(Calibrate(), survey=survey).result.usual
    terms = {
        "speed": check(Speed(), movers=movers, tracks=tracks, usual=usual).answers,
        "crowd": check(Crowd(), movers=movers, usual=usual).answers,
        "direction": check(Direction(), movers=movers, usual=usual).answers,
        "agitation": check(ScoreAgitation(), agitation=agitation, usual=usual).answers,
    }
    check(Entropy(), flow=flow, tracks=tracks)
    fused = check(Any(), terms=terms, tracks=tracks).answers
    assert [(event.kind, event.tracks) for event in check(Threshold(), score=fused).result] == [
        ("running", (2,))
    ]


def movers_of(*things, height=0.2):
    """Upright movers, each given as x, y and its velocity to the right."""
    rows = [(x, y, v, 0, abs(v), 9, i, x - 0.03, y - 0.1, 0.06, height) for i, (x, y, v) in enumerate(things)]
    return Movers(np.array(rows, np.float32).reshape(-1, 11))


def learned(frames, learned=True):
    return usual_of(run_node(TakeSurvey(), video=VIDEO, movers=frames).result.views[0], learned)


def score(node, usual, movers):
    return run_node(node, video=VIDEO, usual=usual, movers=[movers] * 12).answers[6]


def test_speed_is_judged_by_place():
    usual = learned([movers_of((0.5, 0.2, WALK / 2), (0.5, 0.8, 1.5 * WALK))] * 600)
    far, near = (score(Speed(), usual, movers_of((0.5, y, 1.5 * WALK))) for y in (0.2, 0.8))
    assert near.value < 0.25 < 0.5 < far.value
    assert far.kind == "unusual_motion"
    assert float(far.reason.split()[0]) == pytest.approx(3, abs=0.25)


def test_a_few_runners_in_the_learning_footage_do_not_become_usual():
    runner = movers_of((0.5, 0.5, 3 * WALK))
    usual = learned([movers_of((0.5, 0.5, WALK))] * 500 + [runner] * 100)
    assert score(Speed(), usual, runner).value > 0.7


def test_with_nothing_known_a_runner_counts_and_a_walker_does_not():
    usual = usual_of(ViewSurvey(), learned=False)
    walker, runner = (score(Speed(), usual, movers_of((0.5, 0.5, v))) for v in (WALK, 3.5 * WALK))
    assert walker.value < 0.2 < 0.7 < runner.value
    assert runner.kind == "running"


def test_one_runner_is_no_crowd():
    places = [(x, 0.5) for x in (0.2, 0.4, 0.6, 0.8)]
    usual = learned([movers_of(*[(*place, WALK) for place in places])] * 300)
    one = movers_of((*places[0], 4 * WALK), *[(*place, WALK) for place in places[1:]])
    everyone = score(Crowd(), usual, movers_of(*[(*place, 2 * WALK) for place in places]))
    assert score(Crowd(), usual, one).value < 0.2 < 0.5 < everyone.value
    assert everyone.kind == "panic"
    assert score(Crowd(), usual, movers_of(*[(x, 0.5, 2 * WALK) for x in (0.45, 0.5, 0.55)])).kind == ""


def test_a_scene_that_is_always_brisk_or_follows_a_cut_is_no_panic():
    slow, fast = (movers_of(*[(x, 0.5, v) for x in (0.2, 0.4, 0.6, 0.8)]) for v in (WALK, 2 * WALK))
    usual = learned([slow] * 300, learned=False)

    def highest(frames):
        return max(
            score.value for score in run_node(Crowd(), video=VIDEO, usual=usual, movers=frames).answers
        )

    assert highest([slow] * 100 + [fast] * 30) > 0.7
    assert highest([slow] * 100 + [fast] * 3 + [slow] * 30) < 0.1
    assert highest([slow] * 100 + [Movers(slow.rows[:0], blind=True)] + [fast] * 300) < 0.4


def test_the_wrong_way_needs_a_well_known_one_way_flow():
    right, left = movers_of((0.5, 0.5, WALK)), movers_of((0.5, 0.5, -WALK))
    assert score(Direction(), learned([right] * 1200), left).value > 0.5
    assert score(Direction(), learned([right] * 1200), right).value < 0.1
    assert score(Direction(), learned([right] * 100), left).value < 0.3
    assert score(Direction(), learned([right] * 1000 + [left] * 200), left).value < 0.3


def test_a_fountain_becomes_usual_only_where_it_is_and_a_long_fight_does_not():
    def alarm(busy_seconds, x):
        frames = [Agitation([(0.2, 0.5, 2 * FIGHT, 56)])] * 10 * busy_seconds + [Agitation([])]
        survey = run_node(TakeSurvey(), video=VIDEO, agitation=frames).result.views[0]
        return usual_of(survey, learned=False).at(x, 0.5).alarming_agitation

    assert alarm(300, 0.2) > 4 * FIGHT
    assert alarm(300, 0.8) == alarm(45, 0.2) == FIGHT
