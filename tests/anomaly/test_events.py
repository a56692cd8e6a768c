import pytest

from watchgraph import InputError, Recording, Score, Stamp, Tracks
from watchgraph.testing import run_node
from watchgraph_nodes.events.threshold import Threshold
from watchgraph_nodes.score.any import Any

VIDEO = Recording(320, 240, 10)


def events_of(scores, stamps=None, **settings):
    scores = [Score(score) if isinstance(score, float) else score for score in scores]
    return run_node(Threshold(**settings), video=VIDEO, stamps=stamps, score=scores).result


def spans(events):
    return [(event.first.frame, event.last.frame) for event in events]


def test_a_short_lull_is_one_event_and_a_long_one_two():
    assert spans(events_of([0.0] * 5 + [0.8] * 10 + [0.0] * 15 + [0.8] * 10)) == [(5, 39)]
    assert spans(events_of([0.8] * 10 + [None] * 30 + [0.8] * 10)) == [(0, 9), (40, 49)]


def test_a_blip_or_a_near_miss_is_no_event():
    assert not events_of([0.0] * 5 + [0.9] * 2 + [0.0] * 5)
    assert not events_of([0.49] * 100)


def test_an_event_takes_in_its_rise_but_no_earlier_near_miss():
    assert spans(events_of([0.45] * 3 + [0.0] * 5 + [0.45] * 3 + [0.8] * 5 + [0.45] * 3 + [0.1])) == [(8, 18)]


def test_footage_that_was_passed_over_ends_an_event():
    stamps = [Stamp(frame, frame / 10) for frame in [*range(10), *range(600, 610)]]
    assert spans(events_of([0.8] * 20, stamps)) == [(0, 9), (600, 609)]


@pytest.mark.parametrize(("sensitivity", "threshold", "count"), [(0.5, 2 / 3, 0), (1, 0.5, 1), (2, 1 / 3, 2)])
def test_sensitivity_moves_the_threshold(sensitivity, threshold, count):
    events = events_of([0.6] * 10 + [0.0] * 40 + [0.4] * 10, sensitivity=sensitivity)
    assert (events.threshold, len(events)) == (pytest.approx(threshold), count)


@pytest.mark.parametrize("value", ["nan", "inf"])
def test_a_score_that_is_no_number_is_not_calm(value):
    with pytest.raises(InputError, match="frame 1 is not a number"):
        events_of([0.0, float(value)])


def test_a_term_that_is_no_number_has_no_share():
    (event,) = events_of([Score(0.9, terms={"speed": 0.9, "mine": float("nan")})] * 10)
    assert event.shares == {"speed": 1, "mine": 0}


def test_kind_reason_and_place_belong_together():
    brief = Score(0.9, (0, 0, 5, 5), (1,), "running", "Fast.", {"speed": 0.9, "crowd": 0.1})
    lasting = Score(0.6, (9, 9, 5, 5), (2,), "panic", "Many.", {"speed": 0.0, "crowd": 0.6})
    (event,) = events_of([brief] * 2 + [lasting] * 10)
    assert (event.kind, event.reason, event.box, event.peak.frame) == ("panic", "Many.", (9, 9, 5, 5), 2)
    assert (event.score, event.tracks) == (0.9, (1, 2))
    assert event.shares == pytest.approx({"speed": 1.8 / 8, "crowd": 6.2 / 8})


def test_any_term_raises_the_score_and_a_preferred_one_explains_it():
    terms = {
        "speed": [Score(0.9, (0, 0, 20, 40), kind="running")] * 3,
        "crowd": [Score(0.4, kind="panic"), Score(0.6, (100, 0, 50, 50), kind="panic"), None],
    }
    tracks = [Tracks.of([[2, 2, 15, 35], [110, 5, 10, 30], [200, 200, 10, 30]], [1, 2, 3])] * 3
    fused = run_node(Any(prefer=["crowd"]), terms=terms, tracks=tracks).answers
    assert [(s.value, s.kind, s.tracks) for s in fused] == [
        (0.9, "running", (1,)),
        (0.9, "panic", (2,)),
        (0.9, "running", (1,)),
    ]
    assert fused[0].terms == {"speed": 0.9, "crowd": 0.4}


def test_a_late_term_is_added_to_a_fusion_that_did_not_wait_for_it():
    quick = run_node(Any(joining=["route"]), terms={"speed": [Score(0.3, kind="running")] * 2}).answers
    assert quick[0].terms == {"speed": 0.3, "route": 0}
    route = [Score(0.1), Score(0.7, kind="unusual_route")]
    calm, stray = run_node(Any(), terms={"route": route}, fused=quick).answers
    assert (calm.value, calm.kind, calm.terms) == (0.3, "running", {"speed": 0.3, "route": 0.1})
    assert (stray.value, stray.kind) == (0.7, "unusual_route")


def swells(*levels):
    """Each level for a second, every ten seconds."""
    return [value for level in levels for value in [level] * 10 + [0.0] * 90]


def test_near_misses_are_the_five_highest_moments_that_raise_nothing():
    events = events_of(swells(0.2, 0.45, 0.05, 0.8, 0.3, 0.1, 0.4, 0.15))
    assert spans(events) == [(300, 309)]
    assert spans(events.near_misses) == [(100, 109), (600, 609), (400, 409), (0, 9), (700, 709)]
    assert [miss.score for miss in events.near_misses] == [0.45, 0.4, 0.3, 0.2, 0.15]


def test_a_near_miss_scores_the_threshold_that_would_have_raised_it():
    scores = [0.3, 0.35, Score(0.9, (1, 2, 3, 4), (7,), "running", "Fast."), 0.47, 0.46, 0.48]
    (miss,) = events_of(scores).near_misses
    assert (miss.score, miss.kind, miss.reason, miss.tracks) == (0.46, "running", "Fast.", (7,))
    assert events_of(scores, threshold=0.46) and not events_of(scores, threshold=0.461)


def test_one_happening_is_one_near_miss_and_none_beside_an_event():
    (miss,) = events_of([0.3] * 300 + [0.35] + [0.3] * 300).near_misses
    assert (miss.first.time, miss.last.time) == (28, 32)
    assert not events_of([0.4] * 10 + [0.0] * 30 + [0.8] * 10 + [0.0] * 30 + [0.4] * 10).near_misses
    assert not events_of([0.0] * 100).near_misses
