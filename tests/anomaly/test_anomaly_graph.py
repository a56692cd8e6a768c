"""The default graph on rendered scenes."""

from functools import cache

import cv2
import numpy as np
import pytest
from support.detector import RED, save_detector
from support.disturbances import DISTURBANCES, yard

import watchgraph
from watchgraph import VideoWriter
from watchgraph.plan.delays import delays
from watchgraph.scene import RUN, WALK, Car, Person, Scene, mottled, travel

pytestmark = pytest.mark.slow

WALKERS = [
    Person(travel(start, *[(-0.05, y), (1.05, y)][::way]))
    for start, y, way in [(0, 0.45, 1), (1, 0.6, -1), (4, 0.75, 1), (7, 0.5, -1), (9, 0.65, 1)]
]
CALM = Scene([*WALKERS, Car(travel(3, (-0.3, 0.97), (1.3, 0.97), speed=3))], 16, noise=1, ground=yard())


def fighters(start, end):
    return [Person([(start, x, 0.9), (end, x, 0.9)], scuffle=(start, end)) for x in (0.3, 0.36)]


def pictures(scene, rate=10, zoom=1):
    return [shot.color for shot in scene.shots(320 * zoom, 240 * zoom, rate)]


@cache
def calm_pictures():
    return pictures(CALM)


def write(path, frames, rate=10):
    with VideoWriter(path, *frames[0].shape[1::-1], rate) as writer:
        for index, frame in enumerate(frames):
            writer.write(frame, index / rate)


@pytest.fixture
def analyse(tmp_path):
    def analyse(frames, rate=10, **settings):
        write(tmp_path / "in.mp4", frames, rate)
        settings = {"clips": False} | settings
        results = watchgraph.run("anomaly", tmp_path / "in.mp4", tmp_path / "out", set=settings, workers=1)
        assert results.complete, [video.error for video in results.videos]
        return results

    return analyse


@pytest.mark.parametrize(
    ("rate", "zoom", "way", "segment"),
    [(25, 1, 1, 120), (10, 1, 1, 120), (12.5, 1, 1, 120), (10, 2, 1, 120), (10, 1, -1, 120), (10, 1, 1, 4)],
)
def test_the_same_events_at_any_rate_size_side_and_split(analyse, rate, zoom, way, segment):
    runner = Person(travel(11, (1.05, 0.85), (-0.05, 0.85), speed=RUN))
    scene = Scene([*WALKERS, *fighters(2, 6), runner], 16, noise=1)
    frames = [np.ascontiguousarray(frame[:, ::way]) for frame in pictures(scene, rate, zoom)]
    fight, run = analyse(frames, rate, **{"video.segment": segment}).events
    assert (fight.kind, run.kind) == ("fight", "running")
    assert [fight.start_s, fight.end_s, run.start_s, run.end_s] == pytest.approx([2, 6, 11, 13.6], abs=1)
    x, _, width, _ = fight.box
    assert (x + width / 2) / (320 * zoom) == pytest.approx(0.5 - 0.17 * way, abs=0.06)
    assert fight.tracks and run.tracks
    assert max(run.shares, key=run.shares.get) == "speed"


def test_two_seconds_that_are_all_fight(analyse):
    assert [event.kind for event in analyse(pictures(Scene(fighters(-1, 3), 2))).events] == ["fight"]


@pytest.mark.parametrize(("zone", "count"), [("ignore", 0), ("watch", 1)])
def test_zones_apply_to_events(analyse, zone, count):
    assert len(analyse(pictures(Scene(fighters(0, 4), 4)), **{zone: "0,0.5,0.5,0.5"}).events) == count


@cache
def panic():
    random, people = np.random.default_rng(0), []
    for angle in np.arange(9) * 2 * np.pi / 9:
        heading = np.array([np.cos(angle), np.sin(angle)])
        places = (0.5, 0.55) + 0.25 * heading + random.uniform(-0.15, 0.15, (16, 2))
        stroll = [point for point in travel(0, *places, speed=0.6, height=0.15) if point[0] < 16]
        flight = travel(16, stroll[-1][1:], (0.5, 0.55) + 0.9 * heading, speed=RUN, height=0.15)
        people.append(Person(stroll + flight, 0.15))
    return pictures(Scene(people, 20, noise=1, ground=yard()))


@pytest.mark.parametrize("margin", [0, 320])
def test_a_crowd_that_flees_is_one_panic_also_in_a_wide_view(analyse, margin):
    frames = [np.pad(frame, ((margin // 2,) * 2, (margin,) * 2, (0, 0))) for frame in panic()]
    (event,) = analyse(frames).events
    assert (event.kind, event.start_s) == ("panic", pytest.approx(16, abs=1))


def test_a_flight_is_found_at_three_frames_a_second(analyse):
    (event,) = analyse(panic()[::3], 10 / 3).events
    assert event.start_s == pytest.approx(16, abs=1)


def test_a_clip_that_opens_on_a_panic_is_judged_against_the_others(tmp_path):
    def kinds():
        results = watchgraph.run(
            "anomaly", tmp_path / "yard", tmp_path / "out", set={"clips": False}, workers=1
        )
        return [(event.video, event.kind) for event in results.events]

    (tmp_path / "yard").mkdir()
    write(tmp_path / "yard" / "rush.mp4", panic()[160:])
    assert ("rush.mp4", "panic") not in kinds()
    write(tmp_path / "yard" / "calm.mp4", panic()[:150])
    assert kinds() == [("rush.mp4", "panic")]


@pytest.mark.parametrize(("speed", "kinds"), [(RUN, ["running"]), (WALK, [])])
def test_a_figure_a_fifteenth_of_the_picture_tall(analyse, speed, kinds):
    figure = Person(travel(0.5, (0.2, 0.5), (0.6, 0.5), speed=speed, height=1 / 15), 1 / 15)
    frames = [shot.color for shot in Scene([figure], 4, noise=1).shots(960, 540, 10)]
    assert [event.kind for event in analyse(frames).events] == kinds


def test_footage_too_slow_to_judge_is_not_called_quiet(tmp_path):
    write(tmp_path / "in.mp4", calm_pictures()[::10], rate=1)
    (video,) = watchgraph.run("anomaly", tmp_path / "in.mp4", tmp_path / "out", workers=1).videos
    assert [(gap.start_s, gap.end_s) for gap in video.blind] == [(0, 16)]


def test_with_a_detector_an_event_names_its_object(analyse, tmp_path):
    runner = Person(travel(1, (1.05, 0.85), (-0.05, 0.85), speed=RUN), color=RED)
    results = analyse(pictures(Scene([runner], 5, noise=1)), detector=str(save_detector(tmp_path / "d.onnx")))
    (event,) = results.events
    assert (event.kind, event.reason.split(".")[0]) == ("running", "A person running")
    assert {"route", "fall"} <= event.shares.keys() & results.scores().keys()


def test_an_alert_waits_for_no_slow_term():
    """The foreground waits only at the start of a video."""
    delay = delays(watchgraph.load_graph("anomaly"))
    assert max(delay["events"] - delay["seen.blobs"], delay["agitation"] + 0.4, delay["crowd"] + 0.4) <= 2.3


def test_a_crowd_that_mills_about_is_no_fight(analyse):
    routes = np.random.default_rng(0).uniform((0.05, 0.2), (0.95, 1), (25, 6, 2))
    people = [Person(travel(0, *route, height=0.17), 0.17) for route in routes]
    assert not analyse(pictures(Scene(people, 6, noise=1))).events


def knock(picture, time):
    if time < 7:
        return picture
    swing = 20 * np.exp(7 - time) * np.sin(11 * time)
    matrix = cv2.getRotationMatrix2D((160, 120), swing / 6, 1) + np.array(
        [[0, 0, 14 + swing], [0, 0, swing / 2]]
    )
    return cv2.warpAffine(picture, matrix, (320, 240), borderMode=cv2.BORDER_REFLECT)


def cut(picture, time):
    return picture if time < 6 or time > 11 else cv2.flip(picture, -1)


def blackout(picture, time):
    return picture * 0 if 6 < time < 8 else picture


@pytest.mark.parametrize("disturb", [*DISTURBANCES, knock, cut, blackout])
def test_what_is_not_behaviour_raises_no_event(analyse, disturb):
    assert not analyse([disturb(frame, i / 10) for i, frame in enumerate(calm_pictures())]).events


def test_a_dim_car_is_no_runner(analyse):
    assert not analyse([cv2.convertScaleAbs(frame, alpha=0.35) for frame in calm_pictures()]).events


def test_long_calm_is_not_stretched_and_is_not_called_empty(analyse):
    results = analyse(calm_pictures() * 8)
    assert results.scores()["score"].max() < 0.35
    assert len((results.folder / "movement.csv").read_text().splitlines()) > 1


def test_an_empty_scene_scores_nothing(analyse):
    assert not analyse([mottled((140, 140, 140))] * 20).scores()["score"].any()
