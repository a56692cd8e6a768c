import pickle

import numpy as np
import pytest
from support.questions import Walk, across, raised, recording, results_of, started, streams

from watchgraph import Stamp, Tracks, UsageError, load_site
from watchgraph.core.filters import check_rules, rules_for
from watchgraph.testing import check_node, run_node
from watchgraph_nodes.events.rules import Rules
from watchgraph_nodes.track.paths import TracePaths

GATE, LEFT = "0.5,1,0.5,0", "0,0,0.3,1"
STANDS = Walk([(0, 0.9, 0.5), (4, 0.1, 0.5), (20, 0.1, 0.5), (24, 0.9, 0.5)], color="red")


def alerts(run):
    return [
        (row / 10, c.state)
        for row, changes in enumerate(run.answers)
        for c in changes or ()
        if c.state != "update"
    ]


def test_loitering_is_one_event_that_is_told_when_the_time_is_up():
    run = raised({"in": f"step={LEFT}", "for": 10, "color": "red"}, [STANDS, across(2, color="red")])
    [event] = run.result
    assert (event.kind, event.tracks, event.first.time, event.last.time) == ("alarm", (1,), 3, 21)
    assert event.reason == "A person in red was in 'step' for 18 s."
    (told, _), (_, state) = alerts(run)
    assert 13 <= told <= 13.3 and state == "end"


def test_the_wrong_way_through_a_gate():
    dithers = Walk([(0, 0.9, 0.5), *((2 + n, 0.5 + 0.03 * (-1) ** n, 0.5) for n in range(8)), (11, 0.1, 0.5)])
    hidden = across(12, backward=True, hidden=(13, 15), name="bus")
    run = raised({"cross": GATE, "direction": "backward"}, [across(0), dithers, hidden])
    assert [(event.tracks, event.reason) for event in run.result] == [
        ((2,), "A person crossed the line backward."),
        ((3,), "A vehicle crossed the line backward."),
    ]


def test_a_crossing_is_told_within_a_second():
    (told, _), _ = alerts(raised({"cross": GATE}, [across(0, seconds=8)]))
    assert 4 < told <= 5


def test_hours_and_cameras():
    walks = [across(1), across(40)]
    video = recording(start="2027-01-05T21:59:30")
    assert [event.tracks for event in raised({"hours": "22:00-06:00"}, walks, video).result] == [(2,)]
    assert not raised({"camera": "yard"}, walks, video).result


def wandering(rng):
    count = rng.integers(2, 7)
    points = np.column_stack(
        [rng.integers(0, 20) + np.cumsum(rng.integers(1, 5, count)), rng.random((count, 2))]
    )
    return Walk(points.tolist(), name=rng.choice(["person", "car"]), color=rng.choice(["red", "blue"]))


@pytest.mark.parametrize(
    "words",
    [
        {"in": "0.2,0.2,0.8,0.3,0.4,0.5,0.7,0.9", "for": 1},
        {"cross": "0.2,0.1,0.7,0.8"},
        {"cross": "0.2,0.1,0.7,0.8", "direction": "backward", "in": LEFT, "label": "person"},
        {"hours": "22:00:15-22:00:25", "for": 3.05, "color": "red"},
    ],
)
def test_a_rule_raises_what_the_same_words_find(words, tmp_path):
    rng = np.random.default_rng(0)
    walks, video = [wandering(rng) for _ in range(25)], recording()
    found = results_of(tmp_path, (video, walks)).find(**words)
    events = {event.tracks[0]: event.first.time for event in raised(words, walks, video).result}
    assert 2 <= len(events) < len(walks)
    assert events == pytest.approx(dict(zip(found["id"], found["start_s"], strict=True)), abs=0.15)


def test_without_word_of_their_end_tracks_are_still_judged():
    given = streams([Walk([(0, 0.1, 0.5), (3, 0.51, 0.5)])], recording()) | {"ended": [None] * 50}
    assert len(run_node(Rules(rules={"over": {"cross": GATE}}), video=recording(), **given).result) == 1


def test_memory_stays_flat_for_what_stands_on_the_line():
    video, rng = recording(), np.random.default_rng(0)
    node = started(Rules(rules={"over": {"cross": GATE, "in": "0.4,0,0.2,1"}}), video)
    sizes = []
    for step in range(1000):
        boxes = [[305 + rng.integers(-3, 4), 100, 30, 80], [0, 0, 9, 9]]
        node.process(Tracks.of(boxes, [1, 2 + step // 10]), None, Stamp(step, step, False, video.files[0]))
        if step in (300, 999):
            sizes.append(len(pickle.dumps(node._watches)))
    assert sizes[1] < 1.3 * sizes[0]


@pytest.mark.parametrize("node", [TracePaths(), Rules(rules={"any": {}, "over": {"cross": GATE}})])
def test_the_contract(node):
    assert any(check_node(node, video=recording(), **streams([across(0), across(1)], recording())).answers)


def test_a_thinned_path_stays_near_the_feet():
    rng = np.random.default_rng(1)
    places = 0.5 + np.cumsum(rng.normal(0, 0.002, (1500, 2)), axis=0)
    walk, video = (
        Walk(np.column_stack([np.arange(1500) / 10, places]).tolist()),
        recording(seconds=200, files=2),
    )
    [[path]] = [a.items for a in run_node(TracePaths(), video=video, **streams([walk], video)).answers if a]
    assert len(path.points) < 500
    for axis, side in enumerate((640, 480)):
        thinned = np.interp(np.arange(1500) / 10, path.points[:, 0], path.points[:, 1 + axis])
        assert np.abs(thinned - places[:, axis] * side).max() <= 0.03 * 80 + 0.51


def site_with(tmp_path, rule):
    path = tmp_path / "site.yaml"
    cameras = "cameras:\n  door:\n    zones: {step: [[0, 0], [0.3, 0], [0, 1]]}\n  yard: {}\n"
    path.write_text(f"{cameras}rules:\n  alarm: {rule}\n")
    return load_site(path)


def test_a_rule_goes_to_the_cameras_that_have_its_zone(tmp_path):
    site = site_with(tmp_path, "{in: step, for: 2}")
    assert rules_for(site, "yard") == {}
    assert check_rules(site, ["door", "yard"]) == []
    assert "'alarm' was not applied" in check_rules(site, ["yard"])[0]
    [event] = raised(rules_for(site, "door")["alarm"], [STANDS]).result
    assert "'step'" in event.reason


@pytest.mark.parametrize(
    ("rule", "message"),
    [
        ("{in: stepp}", "Did you mean 'step'"),
        ("{in: step, camera: yard}", "none of these cameras"),
        ("{camera: dor}", "Did you mean 'door'"),
        ("{cross: step}", "no line 'step'"),
        ("{lable: person}", "Did you mean 'label'"),
        ("{label: persons}", "Did you mean 'person'"),
        ("{from: '22:00'}", "use 'hours'"),
        ("{for: }", "is empty"),
    ],
)
def test_a_wrong_rule_is_refused_with_its_line(tmp_path, rule, message):
    with pytest.raises(UsageError, match=rf"site.yaml:6.*{message}"):
        check_rules(site_with(tmp_path, rule))


def test_a_rule_that_could_never_be_met_is_refused_before_any_work():
    with pytest.raises(UsageError, match="only a detector"):
        Rules(rules={"alarm": {"label": "person"}}, detector="")
    for words, message in [({"hours": "22-06"}, "has none"), ({"in": "700,0,50,50"}, "outside")]:
        with pytest.raises(UsageError, match=message):
            Rules(rules={"alarm": words}).check_footage([recording(start=None)])
