"""Footage in which a walker is easily missed, or lost among false events."""

import cv2
import numpy as np
import pytest
from support import disturbances
from support.disturbances import hard_lamp, infrared_tile, snow, yard
from support.foreground import motion_in

import watchgraph
from watchgraph.scene import RUN, WALK, Car, Person, Scene, travel

BLACK, DARK, WHITE = (15, 15, 15), (60, 40, 25), (235, 235, 240)
GROUNDS = {"yard": yard() // 2 + 10, "bare": np.full((3, 4, 3), 90, np.uint8)}


def events_in(actors, seconds, disturb=None, rate=10, ground="yard", size=(320, 180)):
    shots = Scene(actors, seconds, noise=1.5, ground=GROUNDS[ground]).shots(*size, rate)
    pictures = [disturb(shot.color, shot.time) if disturb else shot.color for shot in shots]
    return motion_in([cv2.cvtColor(picture, cv2.COLOR_BGR2GRAY) for picture in pictures], rate)


LIGHTS = {
    "on": hard_lamp(since=11),
    "on before the first background is made": hard_lamp(since=3),
    "warming up": hard_lamp(since=10.5, fade=1.5),
    "off": hard_lamp(since=-1, until=11),
    "weak": hard_lamp(gain=1.35, since=11),
    "dazzling": hard_lamp(gain=4, since=11),
    "warming up to dazzle": hard_lamp(gain=4, since=9, fade=2),
    "small": hard_lamp((0.05, 0.6, 0.3, 0.95), since=11),
    "set off by the walker": hard_lamp(since=15),
}


@pytest.mark.parametrize("ground", GROUNDS)
@pytest.mark.parametrize("light", LIGHTS)
def test_a_lamp_is_no_event_and_hides_no_walker(light, ground):
    walker = Person([(14, 0.08, 0.9), (17, 0.4, 0.9)], 0.25, color=BLACK)
    assert events_in([walker], 19, LIGHTS[light], 5, ground) == [pytest.approx((14, 17), abs=0.5)]


def test_a_parked_lorry_hides_nobody_who_passes_in_front_of_it():
    lorry = Car([(11, -0.5, 0.95), (14, 0.4, 0.95), (40, 0.4, 0.95)], 0.45, color=WHITE)
    walker = Person([(32, 0.25, 0.96), (35, 0.55, 0.96)], 0.25, color=BLACK)
    assert events_in([lorry, walker], 37, rate=5)[-1] == pytest.approx((32, 35), abs=0.5)


def test_one_tile_of_a_grid_switches_to_infrared():
    walker = Person([(14, 0.08, 0.9), (17, 0.4, 0.9)], 0.25, color=WHITE)
    assert events_in([walker], 19, infrared_tile(since=11)) == [pytest.approx((14, 17), abs=0.5)]


@pytest.mark.parametrize(
    "weather", [{}, {"flakes": 10}, {"speed": 0.15}, {"speed": 1.5}, {"size": 0.012}, {"wind": 0.6}], ids=str
)
@pytest.mark.parametrize("to", [(0.4, 0.6), (0.1, 0.98)], ids=["across", "downwards"])
def test_snow_is_no_event_and_hides_no_pale_walker(weather, to):
    walker = Person([(8, 0.1, 0.6), (11, *to)], 0.22, color=WHITE)
    assert events_in([walker], 13, snow(**weather)) == [pytest.approx((8, 11), abs=0.5)]


@pytest.mark.parametrize("step", [1, 3, 20])
@pytest.mark.parametrize(("height", "frames"), [(0.22, 1), (0.22, 4), (1 / 36, 5)])
def test_a_slow_camera_sees_whoever_is_in_a_few_frames(step, height, frames):
    start, end, way = 10 * step, (10 + frames) * step, min(0.8, 0.6 * frames * step * height)
    walker = Person([(start - 0.1, 0.1, 0.8), (end - step + 0.1, 0.1 + way, 0.8)], height, color=WHITE)
    assert events_in([walker], 18 * step, rate=1 / step, ground="bare") == [pytest.approx((start, end))]


def test_a_slow_camera_sees_a_faint_walker():
    def walker(picture, time):
        return (
            cv2.circle(picture, (round(10 * time) - 250, 120), 14, (60,) * 3, -1)
            if 30 <= time < 39
            else picture
        )

    assert events_in([], 60, walker, 1 / 3, "bare") == [pytest.approx((30, 39))]


def test_a_slow_camera_sees_the_white_car_that_changes_its_exposure():
    def darkened(picture, time):
        return picture // 2 if 29 < time < 31 else picture

    car = Car([(29, 0.2, 0.7), (31, 0.8, 0.7)], 0.25, color=(255, 255, 255))
    assert events_in([car], 60, darkened, 1 / 3) == [pytest.approx((30, 33))]


@pytest.mark.parametrize("name", ["lights", "clouds", "exposure", "infrared", "night", "shake", "clock"])
def test_a_slow_camera_raises_nothing_for_light_or_its_clock(name):
    assert events_in([], 90, getattr(disturbances, name), 1 / 3, size=(320, 240)) == []


@pytest.mark.parametrize(("way", "speed"), [((0.08, 0), WALK), ((0, 0.1), WALK), ((-0.2, 0.05), RUN)])
@pytest.mark.parametrize("color", [BLACK, WHITE])
def test_finds_someone_five_pixels_tall(way, speed, color):
    path = travel(6, (0.4, 0.7), (0.4 + way[0], 0.7 + way[1]), speed=speed, height=1 / 36)
    found = events_in([Person(path, 1 / 36, color=color)], 12, ground="bare")
    assert found == [pytest.approx((6, path[-1][0]), abs=1)]


def spans(results):
    return [(event.kind, event.start_s, event.end_s) for event in results.events]


@pytest.mark.slow
@pytest.mark.parametrize("size", [(1920, 1080), (1536, 432)])
def test_both_graphs_find_whoever_is_a_thirty_sixth_of_the_picture_tall(size, tmp_path):
    across = 3 * WALK / 36 * size[1] / size[0]
    walker = Person([(4, 0.5, 0.4), (7, 0.5 + across, 0.4)], 1 / 36, color=DARK)
    video = Scene([walker], 8, ground=yard()).save(tmp_path / "far.mp4", *size, 5)
    options = {"set": {"clips": False}, "workers": 1, "cache": False}
    (event,) = watchgraph.run("motion", video, tmp_path / "motion", **options).events
    assert (event.start_s, event.end_s) == pytest.approx((4, 7), abs=0.7)
    watchgraph.run("anomaly", video, tmp_path / "anomaly", **options)
    movement = watchgraph.read_table(tmp_path / "anomaly" / "movement.csv", {"start_s": float})
    assert movement["start_s"].tolist() == [pytest.approx(4, abs=0.7)]


def film(path, scene, change):
    with watchgraph.VideoWriter(path, 320, 180, 5) as writer:
        for shot in scene.shots(320, 180, 5):
            writer.write(change(shot.color, shot.time), shot.time)
    return path


@pytest.mark.slow
@pytest.mark.parametrize("ground", GROUNDS)
def test_a_lamp_lit_before_a_seam_hides_nobody_after_it(ground, tmp_path):
    scene = Scene([Person([(31, 0.08, 0.9), (34, 0.4, 0.9)], 0.25, color=BLACK)], 45, ground=GROUNDS[ground])
    video = film(tmp_path / "lamp.mp4", scene, hard_lamp(since=18))
    settings = {"clips": False, "video.segment": 30}
    results = watchgraph.run("motion", video, tmp_path / "out", set=settings, workers=1, cache=False)
    walks = [span[1:] for span in spans(results) if span[0] == "motion"]
    assert walks == [pytest.approx((31, 34), abs=0.5)]


@pytest.mark.slow
@pytest.mark.parametrize("graph", ["motion", "anomaly"])
def test_a_covered_camera_is_an_event_and_blind_time_in_both_graphs(graph, tmp_path):
    video = film(tmp_path / "covered.mp4", Scene([], 20), lambda picture, time: picture * (time < 6))
    results = watchgraph.run(graph, video, tmp_path / "out", set={"clips": False}, workers=1, cache=False)
    assert spans(results) == [("tamper", pytest.approx(6, abs=0.5), pytest.approx(20, abs=0.5))]
    assert [gap[:2] for gap in results.status.videos[0].blind] == [pytest.approx((6, 20), abs=0.5)]
