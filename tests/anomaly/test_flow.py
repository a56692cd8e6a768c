import cv2
import numpy as np
import pytest

from watchgraph import Recording, Stamp, Tracks
from watchgraph.scene import mottled
from watchgraph.testing import run_node
from watchgraph_nodes.common.window import Window
from watchgraph_nodes.motion._matching import _misfit, _variance
from watchgraph_nodes.motion.flow import BlockFlow
from watchgraph_nodes.motion.movers import SPEED, FindMovers
from watchgraph_nodes.score.entropy import Entropy
from watchgraph_nodes.types.motion import Flow, Grid, direction_entropy

VIDEO = Recording(320, 240, 10)
DIAGONAL = 400


def texture(seed):
    return cv2.resize(mottled((128, 128, 128), seed, contrast=25)[..., 0], (320, 240))


def shifted(picture, x, y):
    matrix = np.float32([[1, 0, x], [0, 1, y]])
    return cv2.warpAffine(picture, matrix, (320, 240), borderMode=cv2.BORDER_REFLECT)


def with_patch(x, y):
    """A textured square at an offset from the centre."""
    inside = np.zeros((240, 320), np.uint8)
    inside[90:150, 130:190] = 255
    return np.where(shifted(inside, x, y) > 127, shifted(texture(2), x, y), texture(1))


def flows_of(pictures, video=VIDEO, **more):
    return run_node(BlockFlow(), video=video, image=pictures, **more).answers


def pixels_a_frame(flow):
    return np.median(flow.velocities, axis=0) * DIAGONAL / VIDEO.rate


def test_the_kernels_agree_with_numpy():
    a, b = texture(1), texture(2)
    difference = a[8:16, 3:11].astype(float) - b[20:28, 50:58]
    misfit = _misfit(a.ravel(), 8 * 320 + 3, b.ravel(), 20 * 320 + 50, 320)
    assert misfit == pytest.approx((difference**2).mean() - 0.9 * difference.mean() ** 2)
    assert _variance(a.ravel(), 8 * 320 + 3, 320) == pytest.approx(a[8:16, 3:11].var())


@pytest.mark.parametrize("step", [(1.5, 0), (0, -2.25), (-5, 3), (12, 7), (60, 0)])
def test_flow_finds_the_shift_and_the_place(step):
    x, y = step
    flow = flows_of([with_patch(i * x, i * y) for i in (-2, -1, 0)])[-1]
    assert pixels_a_frame(flow) == pytest.approx(step, abs=0.25)
    assert np.median(flow.positions, axis=0) == pytest.approx((160, 120), abs=8)


def test_velocity_is_the_same_at_any_size_and_positions_are_the_sources():
    pictures = [cv2.resize(with_patch(3 * i, 0), (960, 720)) for i in (-1, 0)]
    flow = flows_of(pictures, Recording(960, 720, 10))[-1]
    assert pixels_a_frame(flow) == pytest.approx((3, 0), abs=0.25)
    assert np.median(flow.positions, axis=0) == pytest.approx((480, 360), abs=24)


def test_the_cameras_own_motion_is_taken_out():
    flow = flows_of([with_patch(0, 0), shifted(with_patch(4, 0), -5, 6)])[-1]
    assert pixels_a_frame(flow) == pytest.approx((4, 0), abs=0.5)
    assert len(flow) < 150


def test_light_cuts_and_breaks_are_no_motion():
    assert len(flows_of([texture(1), cv2.add(texture(1), 40)])[-1]) < 5
    assert len(flows_of([texture(1), texture(3)])[-1]) == 0
    assert (
        len(flows_of([with_patch(0, 0), with_patch(4, 0)], stamps=[Stamp(0, 0), Stamp(1, 0.1, True)])[-1])
        == 0
    )


def test_repeated_frames_do_not_double_the_speed():
    flows = flows_of([with_patch(4 * (i // 2), 0) for i in range(8)])
    for flow in flows[2:]:
        assert pixels_a_frame(flow) == pytest.approx((2, 0), abs=0.25)


@pytest.mark.parametrize("shape", [(2, 2), (16, 640), (241, 33)])
def test_odd_shapes_work(shape):
    pictures = list(np.random.default_rng(0).integers(256, size=(4, *shape), dtype=np.uint8))
    video = Recording(*shape[::-1], 10)
    flows = flows_of(pictures, video)
    assert all(
        np.isfinite(movers.rows).all() for movers in run_node(FindMovers(), video=video, flow=flows).answers
    )


def test_what_travels_is_a_mover_and_what_sways_is_not():
    def last_movers(offsets):
        flows = flows_of([with_patch(x, 0) for x in offsets])
        return run_node(FindMovers(), video=VIDEO, flow=flows).answers[-1].rows

    assert np.median(last_movers(range(-30, 0, 3))[:, SPEED]) == pytest.approx(3 * 10 / DIAGONAL, rel=0.1)
    assert len(last_movers([0, 3] * 5)) <= 1


def flow_of(*vectors):
    points = np.array([(i, 0, x, y) for i, (x, y) in enumerate(vectors)], np.float32)
    return Flow(points, Grid(29, 39, 4, 4, 8, DIAGONAL))


def test_entropy_weighs_directions_by_speed():
    everywhere = np.float32([[0, 0, 320, 240]])
    all_ways = [(np.cos(a), np.sin(a)) for a in np.arange(12) * np.pi / 6]
    assert direction_entropy(flow_of(*all_ways), everywhere) == pytest.approx([1])
    assert direction_entropy(flow_of((1, 0), (2, 0)), everywhere) == pytest.approx([0])
    expected = -(0.75 * np.log(0.75) + 0.25 * np.log(0.25)) / np.log(12)
    assert direction_entropy(flow_of((3, 0), (0, 1)), everywhere) == pytest.approx([expected])


def test_the_entropy_scorer_names_the_most_disordered_region():
    flow = flow_of((1, 0), (1, 0), (1, 0), (-1, 0))
    tracks = Tracks.of([[0, 0, 16, 8], [16, 0, 16, 8]], [5, 6])
    by_track = run_node(Entropy(), flow=[flow], tracks=[tracks]).answers[0]
    assert (by_track.tracks, by_track.value) == ((6,), pytest.approx(np.log(2) / np.log(12)))
    assert run_node(Entropy(), flow=[flow]).answers[0].box == (0, 0, 32, 8)


def test_a_window_holds_exactly_what_is_within_reach():
    times = np.random.default_rng(0).choice([0.04, 0.1, 0.3, 2], 200).cumsum().tolist()
    window = Window(0.45)
    given = [*(pair for time in times for pair in window.add(time, time)), *window.flush()]
    assert given == [(time, [other for other in times if abs(other - time) <= 0.45]) for time in times]
