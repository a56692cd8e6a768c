import numpy as np
import pytest
from support import tampering
from support.disturbances import yard

from watchgraph import Recording, Stamp
from watchgraph.scene import Person, Scene
from watchgraph.testing import check_node, run_node
from watchgraph_nodes.events.tamper import Tamper
from watchgraph_nodes.image.sample import Sample
from watchgraph_nodes.types.sight import ViewChange

RATE = 2
VIDEO = Recording(320, 240, RATE)


@pytest.fixture(scope="module")
def pictures():
    walker = Person([(0, 0.1, 0.8), (30, 0.9, 0.7), (60, 0.1, 0.8)], 0.3)
    return [shot.gray for shot in Scene([walker], 60, noise=1, ground=yard()).shots(320, 240, RATE)]


def done(pictures, *deeds, seconds=24):
    """Each deed is a function, and when it starts and ends."""
    pictures = pictures[: seconds * RATE]
    for deed, start, end in deeds:
        for frame in range(start * RATE, min(end * RATE, len(pictures))):
            pictures[frame] = deed(pictures[frame], frame / RATE - start)
    return pictures


def watch(pictures, run=run_node, **setting):
    samples = run(Sample(), video=VIDEO, image=pictures, **setting).answers
    return run(Tamper(), video=VIDEO, sample=samples, **setting)


def spans(run):
    return [(event.first.time, event.last.time) for event in run.result]


def views(run):
    return [answer.view for answer in run.answers if answer and answer.view]


@pytest.mark.parametrize("deed", tampering.BLANKINGS + tampering.SMEARINGS)
def test_a_blinded_camera_is_an_event_and_blind_time(pictures, deed):
    run = watch(done(pictures, (deed, 5, 19)))
    assert spans(run) == [pytest.approx((5, 19), abs=0.5)]
    assert run.result.items[0].kind == "tamper"
    assert (run.blind[0][0], run.blind[-1][1]) == pytest.approx((5, 19), abs=0.5)
    assert not views(run)


@pytest.mark.parametrize("deed", tampering.TURNINGS)
def test_a_turned_camera_is_an_event_and_a_new_view(pictures, deed):
    run = watch(done(pictures, (deed, 5, 99)))
    assert spans(run) == [pytest.approx((5, 15), abs=0.5)]
    assert views(run) == [ViewChange(1, 5)]
    assert not run.blind


@pytest.mark.parametrize("deed", tampering.HARMLESS)
def test_light_and_traffic_are_no_tampering(pictures, deed):
    run = watch(done(pictures, (deed, 5, 99)))
    assert not spans(run)
    assert not views(run)


@pytest.mark.parametrize("deed", [tampering.black, tampering.defocused, tampering.upside_down])
def test_eight_seconds_are_too_few(pictures, deed):
    assert not spans(watch(done(pictures, (deed, 5, 13))))


def test_the_alert_goes_out_after_ten_seconds(pictures):
    run = watch(done(pictures, (tampering.black, 5, 99)), check_node)
    first = next(frame for frame, answer in enumerate(run.answers) if answer and answer.changes)
    assert (first / RATE, run.answers[first].changes.items[0].state) == (15, "start")


@pytest.mark.parametrize(("seconds", "events"), [(1, 0), (12, 1)])
def test_footage_that_is_black_throughout_is_blind(pictures, seconds, events):
    run = watch(done(pictures, (tampering.black, 0, 99), seconds=seconds))
    assert [blind[:2] for blind in run.blind] == [(0, seconds)]
    assert len(run.result) == events


def test_a_dark_night_is_not_blind(pictures):
    run = watch(done(pictures, (tampering.dimmed, 0, 99)))
    assert not run.blind
    assert not spans(run)


def test_a_camera_that_is_put_back_has_its_old_view_and_no_second_event(pictures):
    run = watch(done(pictures, (tampering.swung, 5, 30), seconds=50))
    assert len(run.result) == 1
    assert views(run) == [ViewChange(1, 5), ViewChange(0, 30)]


def test_a_camera_turned_under_cover_is_one_event(pictures):
    run = watch(done(pictures, (tampering.black, 5, 20), (tampering.upside_down, 20, 99), seconds=40))
    assert len(run.result) == 1
    assert views(run) == [ViewChange(1, 5)]
    assert run.blind[-1][1] == 20


def test_a_train_that_fills_the_picture_is_no_new_view(pictures):
    def train(picture, time):
        return np.roll(picture[::-1], round(170 * time), 1)

    assert not spans(watch(done(pictures, (train, 5, 20))))


def test_another_picture_after_hours_without_footage_is_no_event(pictures):
    stamps = [Stamp(n, n / RATE + 9000 * (n >= 10), n == 10) for n in range(24 * RATE)]
    assert not spans(watch(done(pictures, (tampering.upside_down, 5, 99)), stamps=stamps))


def plain_wall(walks_at, seconds=24):
    pictures = [np.full((240, 320), 110, np.uint8) for _ in range(seconds * RATE)]
    for step in range(3 * RATE):
        pictures[walks_at * RATE + step][100:160, 20 + 45 * step : 42 + 45 * step] = 30
    return pictures


@pytest.mark.parametrize("walks_at", [0, 2, 7])
def test_a_plain_wall_that_someone_passes_is_not_blank(walks_at):
    run = watch(plain_wall(walks_at))
    assert (spans(run), run.blind) == ([], [])
    covered = watch(done(plain_wall(walks_at), (tampering.black, 12, 99)))
    assert spans(covered) == [pytest.approx((12, 23.5), abs=0.5)]


@pytest.mark.parametrize("noise", [0, 2, 5])
def test_a_featureless_scene_is_blind_until_someone_passes_and_never_an_event(noise):
    grain = np.random.default_rng(0).normal(0, noise, (24 * RATE, 240, 320))
    wall = list((plain_wall(walks_at=18) + grain).round().astype(np.uint8))
    late = watch(wall)
    assert (spans(late), late.blind) == ([], [])
    empty = watch(wall[: 16 * RATE])
    assert (spans(empty), [blind[:2] for blind in empty.blind]) == ([], [pytest.approx((0, 16), abs=2)])


def test_a_bare_scene_may_lose_what_stood_in_it_and_change_its_light():
    def parked(picture, _):
        picture = picture.copy()
        picture[100:160, 120:200] = 30
        return picture

    def lit(picture, _):
        return picture + 60

    run = watch(done(plain_wall(0, 50), (parked, 0, 15), (lit, 30, 99), seconds=50))
    assert (spans(run), run.blind) == ([], [])


def test_a_gray_cover_that_is_taken_off_was_tampering(pictures):
    run = watch(done(pictures, (lambda picture, _: np.full_like(picture, 110), 0, 14)))
    assert ([blind[:2] for blind in run.blind], spans(run)) == ([(0, 14)], [(0, 14)])


def test_a_view_that_comes_after_a_blank_opening_can_be_covered(pictures):
    def lamplit(picture, time):
        lit = np.full_like(picture, 4)
        lit[100:150, 120:200] = picture[100:150, 120:200]
        return lit

    run = watch(
        done(pictures, (lamplit, 0, 99), (tampering.black, 0, 5), (tampering.black, 22, 99), seconds=36)
    )
    assert spans(run) == [pytest.approx((22, 35.5), abs=0.5)]


def test_a_blank_opening_is_blind(pictures):
    run = watch(done(pictures, (tampering.black, 0, 5)))
    assert ([blind[:2] for blind in run.blind], spans(run)) == ([(0, 5)], [])


def test_a_cover_that_lets_a_trace_of_the_view_through_is_blank(pictures):
    assert len(spans(watch(done(pictures, (lambda picture, _: picture // 60, 5, 99))))) == 1
