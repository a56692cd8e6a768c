import numpy as np
import pytest

from watchgraph import Detections, Recording, Stamp
from watchgraph.testing import check_node
from watchgraph_nodes.events.motion import Motion

VIDEO = Recording(640, 480, 10)


def walking(*spans, size=(16, 40), speed=40, seconds=12):
    """A box that sets out from the same place in each span."""
    return [
        [
            (50 + speed * (frame / 10 - start), 200, *size)
            for start, end in spans
            if start <= frame / 10 <= end
        ]
        for frame in range(10 * seconds)
    ]


def events_of(boxes, stamps=None, **settings):
    detections = [Detections.of(frame) for frame in boxes]
    return check_node(Motion(**settings), video=VIDEO, stamps=stamps, detections=detections).result


def spans_of(boxes, **settings):
    return [(event.first.time, event.last.time) for event in events_of(boxes, **settings)]


def test_keeps_an_event_of_a_second_and_two_events_three_seconds_apart():
    assert spans_of(walking((1, 2), (5, 6))) == [(1, 2), (5, 6)]


def test_merges_over_a_gap():
    assert spans_of(walking((1, 2), (3, 4))) == [(1, 4)]
    assert spans_of(walking((1, 2), (5, 6)), max_gap=3.5) == [(1, 6)]


def test_drops_what_is_too_short_or_too_small():
    assert spans_of(walking((1, 2), (5, 8)), min_seconds=2) == [(5, 8)]
    assert spans_of(walking((1, 3)), min_size=0.003) == []
    assert spans_of(walking((1, 3)), min_size=0.003, sensitivity=2) == [(1, 3)]


def test_follows_a_box_that_outruns_its_own_width():
    assert spans_of(walking((1, 3), speed=220)) == [(1, 3)]


def test_follows_a_mover_that_the_mask_misses_once_and_then_shows_as_a_sliver():
    boxes = [[(50 + 15 * frame, 200, 30, 46)] for frame in range(10)] + [[]]
    boxes += [[(50 + 15 * frame + 24 * (frame % 2), 200, 6, 40)] for frame in range(11, 21)]
    stamps = [Stamp(frame, frame / 3) for frame in range(21)]
    assert spans_of(boxes, stamps=stamps) == [pytest.approx((0, 20 / 3), abs=0.4)]


def test_an_event_tells_its_place_and_scores_higher_for_more():
    (small,), (large,) = (events_of(walking((1, 3), size=size)) for size in ((16, 40), (64, 120)))
    assert large.kind == "motion"
    assert large.box[1:] == pytest.approx((200, 64, 120))
    assert "2.50%" in large.reason
    assert 0.5 < small.score < large.score < 1


def test_a_box_that_stands_or_sways_is_no_event():
    assert spans_of(walking((1, 11), size=(90, 90), speed=0)) == []
    assert spans_of([[(200 + 6 * np.sin(frame / 2), 200, 20, 20)] for frame in range(200)]) == []


def test_jumps_at_breaks_are_no_movement():
    stamps = [Stamp(frame, frame / 10, after_break=True) for frame in range(120)]
    assert spans_of(walking((1, 5)), stamps=stamps) == []


def test_digits_that_jump_once_a_second_are_no_event():
    assert spans_of([[(100 + 12 * (frame // 10), 20, 30, 40)] for frame in range(100)]) == []


def changes_of(boxes):
    answers = check_node(Motion(), video=VIDEO, detections=[Detections.of(frame) for frame in boxes]).answers
    changes = [(frame / 10, change.state) for frame, answer in enumerate(answers) for change in answer or ()]
    return [change for change in changes if change[1] != "update"]


def test_an_event_opens_within_half_a_second_and_closes_after_the_gap():
    assert changes_of(walking((1, 3))) == [(pytest.approx(1.3, abs=0.2), "start"), (5.1, "end")]


def test_an_event_stays_open_while_its_mover_stands():
    boxes = [[(np.interp(frame, [0, 20, 80, 100], [50, 130, 130, 210]), 200, 16, 40)] for frame in range(100)]
    assert [state for _, state in changes_of(boxes)] == ["start"]


def test_an_event_names_what_moved():
    detections = [Detections.of(frame) for frame in walking((1, 3))]
    for each in detections:
        each.features["class_name"] = np.array(["person"] * len(each))
    (event,) = check_node(Motion(), video=VIDEO, detections=detections).result
    assert event.reason.startswith("A person moved")
