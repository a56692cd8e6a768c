"""The fast pieces against plain references."""

import numpy as np
import pytest

from watchgraph_nodes.follow import _filter
from watchgraph_nodes.follow._hog import FLAT, hog
from watchgraph_nodes.follow._patch import find_peak, sample
from watchgraph_nodes.follow._subspaces import MIXES, histograms, variance_ratio


def plain_hog(patch):
    pixels = np.atleast_3d(patch).astype(float)
    rows, columns = len(pixels) // 4, pixels.shape[1] // 4
    tall = np.pad(pixels, ((1, 1), (0, 0), (0, 0)), "edge")
    gradients = 1j * (tall[2:] - tall[:-2])
    gradients[:, 1:-1] += pixels[:, 2:] - pixels[:, :-2]
    steepest = np.take_along_axis(gradients, np.abs(gradients).argmax(axis=2)[..., None], 2)[..., 0]
    apart = (np.angle(steepest)[..., None] * 9 / np.pi - np.arange(18) + 9) % 18 - 9
    votes = np.abs(steepest)[..., None] * np.maximum(1 - np.abs(apart), 0)
    down, across = (
        np.maximum(1 - np.abs((np.arange(4 * count) - 1.5) / 4 - np.arange(count)[:, None]), 0)
        for count in (rows, columns)
    )
    directions = np.einsum("ay,bx,yxd->abd", down, across, votes)
    orientations = directions[..., :9] + directions[..., 9:]
    energy = np.pad(np.square(orientations).sum(axis=2), 1, "edge")
    blocks = np.sqrt(energy[:-1, :-1] + energy[1:, :-1] + energy[:-1, 1:] + energy[1:, 1:] + FLAT)
    both = np.dstack([directions, orientations])
    corners = [blocks[y : y + rows, x : x + columns, None] for y in (0, 1) for x in (0, 1)]
    features = sum(np.minimum(both / block, 0.2) for block in corners) / 2
    return np.dstack([features, 0.12 * features.sum(axis=2)])


@pytest.mark.parametrize("shape", [(24, 16), (12, 20, 3)])
def test_hog(shape):
    patch = np.random.default_rng(0).integers(0, 256, shape, np.uint8)
    np.testing.assert_allclose(hog(patch), plain_hog(patch), atol=0.01)


def test_the_filter_reaches_the_least_squares_solution(monkeypatch):
    monkeypatch.setattr(_filter, "RIM_RIDGE", 0)
    first, second, fresh = windows = np.random.default_rng(0).normal(size=(3, 12, 12, 2)).astype(np.float32)
    windows -= windows.mean(axis=(1, 2), keepdims=True)
    fitted = _filter.CorrelationFilter(first, np.array([3.0, 3.0]))
    # More than the memory holds: merging the copies loses nothing.
    for _ in range(15):
        fitted.remember(second, 0.05)
    fitted.fit(40)

    def shifts(window):
        return np.array(
            [np.roll(window, (-y, -x), (0, 1))[:5, :5].ravel() / 3 for y, x in np.ndindex(12, 12)]
        )

    peak = np.exp(-0.5 * ((np.arange(12) - 3.5) / (3 * _filter.PEAK_WIDTH)) ** 2)
    samples = [(0.95**15, shifts(first)), (1 - 0.95**15, shifts(second))]
    normal = sum(share * rows.T @ rows for share, rows in samples) + _filter.RIDGE * np.eye(50)
    weights = np.linalg.solve(
        normal, sum(share * rows.T @ np.outer(peak, peak).ravel() for share, rows in samples)
    )
    expected = (shifts(fresh) @ weights).reshape(12, 12)[:8, :8]
    np.testing.assert_allclose(fitted.respond(fresh)[::2, ::2], expected, atol=0.02 * np.abs(expected).max())


def test_subspace_histograms():
    random = np.random.default_rng(0)
    pixels, weights = random.integers(0, 256, (2, 60, 3), np.uint8), random.random(60, np.float32)
    pixels[0, :8] = 255 * np.array(list(np.ndindex(2, 2, 2)))
    values = pixels @ MIXES[:, :3].T + MIXES[:, 3]
    shares = np.maximum(1 - np.abs(values[..., None] - np.arange(32)), 0)
    expected = np.einsum("wpmb,p->wmb", shares, weights / weights.sum())
    assert len(MIXES) == 49
    np.testing.assert_allclose(histograms(pixels, weights, MIXES), expected, atol=1e-5)


def test_the_most_salient_subspace_ignores_what_does_not_tell_the_target_apart():
    pixels = np.random.default_rng(0).integers(0, 256, (2, 2000, 3), np.uint8)
    pixels[0, :, 1], pixels[1, :, 1] = 100, 140
    best = variance_ratio(*histograms(pixels, np.ones(2000, np.float32), MIXES)).argmax()
    assert (MIXES[best, :3] != 0).tolist() == [False, True, False]


def test_a_window_holds_the_pixels_of_its_box():
    picture = np.random.default_rng(0).integers(0, 256, (40, 50), np.uint8)
    centre, size = np.array([20.0, 14.0]), np.array([12.0, 12.0])
    np.testing.assert_array_equal(sample(picture, centre, size, (12, 12)), picture[8:20, 14:26])
    np.testing.assert_array_equal(
        sample(picture, centre, size, (12, 12), np.pi / 2), np.rot90(picture[8:20, 14:26])
    )


def test_a_peak_between_samples():
    y, x = np.indices((9, 9))
    np.testing.assert_allclose(find_peak(-((x - 3.3) ** 2) - (y - 5.6) ** 2)[0], (3.3, 5.6))
