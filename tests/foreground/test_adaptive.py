import cv2
import numpy as np
import pytest
from support.disturbances import DISTURBANCES, shake, yard
from support.foreground import f_measure, masks_of, motion_in

from watchgraph import Context, Recording, Stamp
from watchgraph.scene import Car, Person, Scene
from watchgraph.testing import run_node
from watchgraph_nodes.background._shake import find_shift, shifted
from watchgraph_nodes.background.adaptive import Adaptive, _spread

DARK = (60, 40, 25)


def film(*actors, seconds, rate=10, size=(240, 180), **scene):
    return list(Scene(actors, seconds, **{"noise": 2, "ground": yard()} | scene).shots(*size, rate))


def grays(shots):
    return [shot.gray for shot in shots]


def found(mask, truth):
    return np.mean(mask[truth > 0] > 0)


@pytest.fixture(scope="module")
def late_walker():
    return film(Person([(17, 0.1, 0.8), (19, 0.45, 0.8)], 0.3, color=DARK), seconds=20, size=(320, 240))


@pytest.mark.parametrize("disturb", DISTURBANCES)
def test_false_motion_raises_no_event_and_hides_no_walker(late_walker, disturb):
    pictures = [cv2.cvtColor(disturb(shot.color, shot.time), cv2.COLOR_BGR2GRAY) for shot in late_walker]
    assert motion_in(pictures, 10) == [pytest.approx((17, 19), abs=0.5)]


def test_someone_who_stands_still_stays_foreground_within_one_event():
    shots = film(
        Person([(11, 0.1, 0.8), (13, 0.5, 0.8), (24, 0.5, 0.8), (26, 0.9, 0.8)], 0.3, color=DARK), seconds=27
    )
    assert found(masks_of(Adaptive(), grays(shots), 10)[235], shots[235].mask) > 0.85
    assert motion_in(grays(shots), 10) == [pytest.approx((11, 26), abs=0.3)]


@pytest.mark.parametrize("leaves_at", [0.1, 12])
@pytest.mark.parametrize("goes_to", [0.39, 0.8], ids=["touching", "away"])
def test_someone_in_the_first_frame_leaves_no_ghost(leaves_at, goes_to):
    def path():
        # Pacing on the spot keeps the person apart from a ghost, which is still.
        paces = [(leaves_at + 1 + i, goes_to, 0.8 + 0.06 * (i % 2)) for i in range(5)]
        return [(0, 0.3, 0.8), (leaves_at, 0.3, 0.8), *paces]

    shots = film(Person(path(), 0.4, color=DARK), seconds=leaves_at + 5, rate=5)
    ghost = shots[0].mask & ~cv2.dilate(shots[-1].mask, np.ones((7, 7)))
    assert found(masks_of(Adaptive(), grays(shots), 5)[-1], ghost) < 0.1


def test_someone_who_stands_for_most_of_the_look_ahead_is_found_from_the_start():
    shots = film(Person([(0, 0.3, 0.8), (6, 0.3, 0.8), (7, 0.8, 0.8)], 0.3, color=DARK), seconds=10)
    assert found(masks_of(Adaptive(), grays(shots), 10)[0], shots[0].mask) > 0.85


def test_works_from_the_first_frame_of_a_short_clip_that_is_never_empty():
    shots = film(*(Person([(0, x, y), (2, x + 0.4, y)], 0.3) for x, y in ((0.1, 0.5), (0.4, 0.9))), seconds=2)
    assert f_measure(masks_of(Adaptive(), [shot.color for shot in shots], 10)[:1], [shots[0].mask]) > 0.8


def test_a_parked_car_becomes_background_without_a_second_event():
    shots = film(
        Car([(11, -0.2, 0.7), (14, 0.5, 0.7), (80, 0.5, 0.7)], color=(235, 235, 235)),
        seconds=80,
        rate=4,
        size=(160, 120),
    )
    masks = masks_of(Adaptive(), grays(shots), 4)
    assert found(masks[4 * 65], shots[-1].mask) > 0.8
    assert not masks[-1].any()
    assert motion_in(grays(shots), 4) == [pytest.approx((11.3, 14), abs=0.5)]


@pytest.mark.parametrize(("sets_out", "first_answer"), [(0, 100), (2, 6)])
def test_a_stream_that_opens_still_is_answered_at_once(sets_out, first_answer):
    node = Adaptive(**Adaptive.live_settings)
    node.attach(Context(Recording(240, 180, 10)))
    node.start()
    shots = film(Person([(sets_out, 0.1, 0.8), (11, 0.9, 0.8)], 0.3, color=DARK), seconds=11)
    answered = (n for n, shot in enumerate(shots) if list(node.process(shot.gray, Stamp(n, shot.time))))
    assert next(answered) == first_answer


def test_colour_finds_what_has_the_brightness_of_the_ground():
    pictures = [np.full((60, 80, 3), 110, np.uint8) for _ in range(20)]
    pictures[-1][20:40, 30:45] = 60, 85, 178
    assert masks_of(Adaptive(), pictures, 5)[-1][22:38, 32:43].all()


def test_something_that_comes_to_fill_the_picture_is_no_change_of_light():
    pictures = grays(film(seconds=13))
    for step, picture in enumerate(pictures[110:]):
        picture[:, : 10 * step] = 30
    assert masks_of(Adaptive(), pictures, 10)[-1][:, :185].all()


def test_sensitivity_finds_a_fainter_thing():
    pictures = [np.full((60, 80), 150, np.uint8) for _ in range(20)]
    pictures[-1][20:40, 30:45] = 135
    assert [masks_of(Adaptive(sensitivity=value), pictures, 5)[-1].any() for value in (1, 3)] == [False, True]


def test_the_mask_of_a_shaking_camera_lies_on_the_mover():
    shots = film(Person([(6, 0.1, 0.8), (9, 0.9, 0.8)], 0.4, color=DARK), seconds=9)
    masks = masks_of(Adaptive(), [shake(shot.color, shot.time) for shot in shots], 10)
    assert f_measure(masks, [shake(shot.mask, shot.time) // 128 for shot in shots]) > 0.8


@pytest.mark.parametrize("shift", [(0, 0), (1, 0), (-3, 2), (6, -6)])
def test_finds_the_shift_under_other_light(shift):
    gray = film(seconds=0.1)[0].gray
    assert find_shift(shifted(cv2.convertScaleAbs(gray, alpha=0.8), *shift), gray.astype(np.float32)) == shift


def test_one_figure_before_a_bare_wall_is_no_shake():
    wall = np.full((240, 320), 150, np.uint8)
    wall[90:150, 150:170] = 30
    assert find_shift(shifted(wall, 4, 0), wall.astype(np.float32)) == (0, 0)


@pytest.mark.parametrize("rate", [1, 3, 10, 25])
def test_a_walker_is_the_same_event_at_any_rate(rate):
    shots = film(Person([(4, 0.1, 0.8), (10, 0.9, 0.8)], 0.2, color=DARK), seconds=12, rate=rate)
    # A slow camera's event lasts until the first frame without the walker.
    assert motion_in(grays(shots), rate) == [pytest.approx((4, 11 if rate == 1 else 10), abs=0.3)]


def test_a_small_slow_distant_figure_is_an_event():
    figure = Person([(5, 0.3, 0.3), (25, 0.42, 0.3)], 0.045, color=DARK)
    shots = film(figure, seconds=27, rate=5, size=(384, 288))
    assert motion_in(grays(shots), 5) == [pytest.approx((5, 25), abs=1)]


def test_a_scuffle_on_the_spot_is_an_event():
    shots = film(Person([(0, 0.5, 0.8), (16, 0.5, 0.8)], 0.35, scuffle=(11, 14), color=DARK), seconds=16)
    assert motion_in(grays(shots), 10) == [pytest.approx((11, 14), abs=0.7)]


def test_the_empty_scene_is_sampled_by_time_however_the_frames_crowd():
    times = [*range(5), *np.arange(5, 6, 0.04), *range(6, 11)]
    chosen = _spread([(None, Stamp(number, time)) for number, time in enumerate(times)], 11)
    assert [at.time for _, at in chosen] == list(range(11))


@pytest.mark.parametrize("since", [1, 3, 5])
def test_a_tile_that_switches_within_the_look_ahead_is_learnt(since):
    random = np.random.default_rng(0)
    day, infrared = (cv2.resize(random.uniform(70, 160, (8, 10)), (320, 240)) for _ in range(2))
    switched = day.copy()
    switched[120:, 160:] = infrared[120:, 160:] + 15
    scenes = [day] * (5 * since) + [switched] * (5 * (14 - since))
    pictures = [random.normal(scene, 1).astype(np.uint8) for scene in scenes]
    run = run_node(Adaptive(), video=Recording(320, 240, 5), image=pictures)
    assert not run.answers[-1].mask.any()
