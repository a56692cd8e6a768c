from functools import cache

import numpy as np
import pytest
from support.disturbances import lights, yard
from support.foreground import f_measure, masks_of, mixture_of_one_pixel, sparse_part_by_svd

from watchgraph import InputError, Recording, Stamp
from watchgraph.graph.registry import find_node
from watchgraph.scene import Person, Scene
from watchgraph.testing import check_node, run_node
from watchgraph_nodes.background._low_rank import sparse_part
from watchgraph_nodes.background._plane import median
from watchgraph_nodes.background.nmf import _factorise
from watchgraph_nodes.mask.morphology import Morphology

LEAST_F = {
    "adaptive": 0.85,
    "difference": 0.45,
    "mean": 0.6,
    "gaussian": 0.6,
    "gmm": 0.8,
    "rpca": 0.7,
    "nmf": 0.7,
    "mog2": 0.6,
    "knn": 0.6,
}


def model(method, **settings):
    return find_node(f"background.{method}").load()(**settings)


@cache
def crossing():
    walker = Person([(4, 0.05, 0.8), (7, 0.95, 0.8)], height=0.45, color=(130, 65, 25))
    return list(Scene([walker], 8, noise=2).shots(131, 97, 10))


@pytest.mark.parametrize("method", LEAST_F)
def test_contract(method):
    shots = list(Scene([Person([(96, 0.1, 0.8), (99, 0.9, 0.8)], 0.5)], 100).shots(40, 30, 2))
    check_node(model(method), video=Recording(40, 30, 2), image=[shot.gray for shot in shots])


@pytest.mark.parametrize("picture", ["gray", "color"])
@pytest.mark.parametrize("method", LEAST_F)
def test_finds_a_walker_and_the_empty_scene(method, picture):
    shots = crossing()
    pictures = [getattr(shot, picture) for shot in shots]
    answers = run_node(model(method), video=Recording(131, 97, 10), image=pictures).answers
    assert all(set(np.unique(answer.mask)) <= {0, 255} for answer in answers)
    assert f_measure([answer.mask for answer in answers], [shot.mask for shot in shots]) > LEAST_F[method]
    assert np.abs(answers[-1].background.astype(int) - shots[0].gray).mean() < 5


@pytest.mark.parametrize("level", [0, 255])
@pytest.mark.parametrize("frames", [1, 30])
@pytest.mark.parametrize("method", LEAST_F)
def test_a_blank_video_has_no_foreground(method, frames, level):
    assert not np.any(masks_of(model(method), [np.full((9, 11), level, np.uint8)] * frames, 5))


def test_adaptive_refuses_a_picture_too_small_for_its_kernels():
    with pytest.raises(InputError, match="8 by 8"):
        masks_of(model("adaptive"), [np.zeros((20, 1), np.uint8)], 5)


@pytest.mark.parametrize(("channels", "components"), [(1, 3), (3, 3), (1, 5)])
def test_mixture_matches_a_plain_one(channels, components):
    random = np.random.default_rng(0)
    levels = random.choice(
        [40, 90, 140, 180, 210, 240], (150, 5, 14, 1), p=[0.5, 0.3, 0.05, 0.05, 0.05, 0.05]
    )
    values = (levels + random.integers(-12, 13, (150, 5, 14, channels))).astype(np.uint8)
    node = model("gmm", components=components, seconds=1, min_variance=20)
    fast = np.array(masks_of(node, list(values[..., 0] if channels == 1 else values), 10)) > 0
    plain = [
        mixture_of_one_pixel(node, pixel, 10) for pixel in values.reshape(150, -1, channels).swapaxes(0, 1)
    ]
    # The first frames weigh the same, and rounding settles the ties between them.
    assert np.mean(fast.reshape(150, -1).T[:, 30:] == np.array(plain)[:, 30:]) > 0.995
    assert 0.05 < fast.mean() < 0.5


def test_mean_follows_small_changes_at_once_and_large_ones_slowly():
    pictures = [np.full((8, 8), level, np.uint8) for level in [100] * 11 + [120, 140, 240, 240]]
    answers = run_node(model("mean"), video=Recording(8, 8, 1), image=pictures).answers[-4:]
    assert [answer.background[0, 0] for answer in answers] == [120, 140, 145, 154]
    assert [answer.mask[0, 0] for answer in answers] == [0, 0, 255, 255]


def test_difference_sees_no_motion_across_a_break():
    pictures = [np.full((8, 8), level, np.uint8) for level in (0, 100, 124, 149)]
    stamps = [Stamp(frame, frame, after_break=frame == 1) for frame in range(4)]
    answers = run_node(model("difference"), stamps=stamps, image=pictures).answers
    assert [answer.mask[0, 0] for answer in answers] == [0, 0, 0, 255]


def test_robust_pca_recovers_a_planted_matrix():
    random = np.random.default_rng(0)
    low_rank = random.uniform(0, 8, (80, 3)) @ random.uniform(0, 8, (3, 700))
    planted = random.choice([-90, 0, 90], low_rank.shape, p=[0.025, 0.95, 0.025])
    found = sparse_part((low_rank + planted).astype(np.float32), 1.0, 1.5, 1.25, 1e-5)
    assert np.linalg.norm(found - planted) / np.linalg.norm(planted) < 1e-3


def test_robust_pca_matches_full_svds():
    frames = np.reshape([shot.gray[30:80] for shot in crossing()[40:70]], (30, -1))
    fast, plain = (solve(frames, 1.2, 2.0, 1.25, 1e-3) for solve in (sparse_part, sparse_part_by_svd))
    assert np.abs(fast - plain).max() < 0.5 < 50 < np.abs(plain).max()


def test_robust_pca_from_a_sample_of_the_pixels_finds_the_same_foreground(monkeypatch):
    frames = np.reshape([shot.gray for shot in crossing()[40:70]], (30, -1))
    exact = np.abs(sparse_part_by_svd(frames, 1.2, 2.0, 1.25, 1e-3)) >= 20
    monkeypatch.setattr("watchgraph_nodes.background._low_rank.SAMPLE", 2000)
    sampled = np.abs(sparse_part(frames, 1.2, 2.0, 1.25, 1e-3)) >= 20
    assert (exact & sampled).sum() > 0.98 * (exact | sampled).sum()


@pytest.mark.parametrize("rank", [1, 3])
def test_nmf_matches_the_plain_rule(rank):
    random = np.random.default_rng(0)
    frames = random.integers(0, 256, (6, 5000), np.uint8)
    basis, weights = random.random((rank, 5000), np.float32), random.random((6, rank), np.float32)
    v, w, h = frames.T.astype(float), basis.T.astype(float), weights.T.astype(float)
    for _ in range(4):
        h *= w.T @ v / (w.T @ w @ h)
        w *= v @ h.T / (w @ h @ h.T)
    _factorise(frames, basis, weights, 4)
    assert weights @ basis == pytest.approx((w @ h).T, rel=1e-3, abs=0.01)


def test_nmf_of_rank_1_reaches_the_best_fit_of_its_window():
    pictures = np.random.default_rng(0).integers(0, 256, (9, 70, 90), np.uint8) // np.uint8(
        [[[2]], [[1]], [[3]]] * 3
    )
    answers = run_node(model("nmf", window=6, spacing=0, cold=True, updates=10), image=list(pictures)).answers
    u, s, vt = np.linalg.svd(pictures[-6:].reshape(6, -1).astype(float), full_matrices=False)
    assert answers[-1].background.ravel() == pytest.approx(u[-1, 0] * s[0] * vt[0], abs=0.51)


def test_nmf_recovers_from_a_black_start():
    scene = crossing()[0].gray
    assert not np.any(masks_of(model("nmf"), [scene * 0] * 60 + [scene] * 20, 10))


def test_robust_pca_loses_no_foreground_by_passing_over_steady_pixels():
    pictures = [shot.gray for shot in crossing()[40:70]]
    whole = sparse_part(np.reshape(pictures, (30, -1)), 1.2, 2.0, 1.25, 1e-3)
    masks = np.reshape(masks_of(model("rpca"), pictures, 10), whole.shape)
    assert masks.any()
    assert np.mean((masks > 0) != (np.abs(whole).round() >= 20)) < 1e-5


def test_robust_pca_fills_up_a_last_window_of_one_frame():
    shots = crossing()[:61]
    masks = masks_of(model("rpca", seconds=2), [shot.gray for shot in shots], 10)
    assert f_measure(masks[-1:], [shots[-1].mask]) > 0.7


def test_nmf_from_the_last_factors_is_as_good_as_a_cold_start():
    pictures, truths = zip(*((shot.gray, shot.mask) for shot in crossing()), strict=True)
    warm, cold = (masks_of(model("nmf", **how), pictures, 10) for how in ({}, {"cold": True, "updates": 10}))
    assert f_measure(warm, truths) > f_measure(cold, truths) - 0.01


def test_nmf_survives_the_change_of_light_that_floods_a_mixture():
    pictures = [lights(shot.color, shot.time) for shot in Scene([], 4.1, ground=yard()).shots(80, 60, 10)]
    nmf, gmm = (np.mean(masks_of(model(method), pictures, 10)[-1] > 0) for method in ("nmf", "gmm"))
    assert nmf < 0.01 < 0.9 < gmm


def test_median_matches_numpy():
    pictures = np.random.default_rng(0).integers(0, 256, (13, 6, 7), np.uint8)
    assert np.array_equal(median(list(pictures)), np.median(pictures, axis=0))


def test_morphology_drops_specks_closes_gaps_and_keeps_thin_figures():
    mask = np.zeros((60, 80), np.uint8)
    mask[5, 5] = mask[20:40, 10:12] = mask[20:40, 40:50] = mask[20:40, 52:60] = 255
    cleaned = check_node(Morphology(), mask=[mask, mask]).answers[0]
    assert [cleaned[5, 5], cleaned[30, 10], cleaned[30, 51], cleaned[30, 30]] == [0, 255, 255, 0]
