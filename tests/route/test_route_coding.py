import numpy as np
import pytest
from scipy.interpolate import make_lsq_spline
from scipy.optimize import lsq_linear, minimize
from support.routes import (
    LAWN,
    SQUARE,
    UPPER,
    one_by_one,
    path,
    points_of,
    routes_in,
    sample_of,
    usual_dictionary,
    usual_paths,
)

from watchgraph import Stamp, Tracks
from watchgraph.testing import run_node
from watchgraph_nodes.route.spline import Spline
from watchgraph_nodes.types.routes.coder import SOFTENING, remainders, sparse_code
from watchgraph_nodes.types.routes.dictionary import LAYERS, RouteDictionary, learn
from watchgraph_nodes.types.routes.sample import SAMPLE_SIZE, RouteSample
from watchgraph_nodes.types.routes.spline import LENGTH, POINTS, choose_count, decode, encode


@pytest.mark.parametrize("count", [4, 7, 12])
def test_the_fit_is_scipys_least_squares_spline(count):
    points = np.random.default_rng(count).normal(size=(2, POINTS, 2))
    along = np.linspace(0, 1, POINTS)
    knots = np.r_[0, 0, 0, np.linspace(0, 1, count - 2), 1, 1, 1]
    curves = np.array([make_lsq_spline(along, route, knots)(along) for route in points])
    vectors = encode(points, count)
    assert np.allclose(decode(vectors), curves)
    rms = np.sqrt(((curves[0] - curves[1]) ** 2).sum(1).mean())
    assert np.linalg.norm(vectors[0] - vectors[1]) == pytest.approx(rms)


def test_winding_routes_get_more_control_points():
    straight = points_of(path((0, 0), (400, 300)))
    winding = points_of(path(*[(x, 100 + 20 * (x // 20 % 2)) for x in range(0, 400, 20)], step=2))
    assert choose_count(straight, 0.001) == 4
    assert choose_count(winding, 0.001) >= 7


def test_routes_have_one_length_at_any_pace_and_overlap_by_half():
    slow, fast = (points_of(path((0, 100), (330, 100), step=step)) for step in (0.5, 25))
    assert np.allclose(slow, fast, atol=1e-6)
    assert np.allclose(slow[:, 0, 0], np.arange(7) * LENGTH / 2, atol=1e-6)
    assert np.allclose(slow[:, -1, 0] - slow[:, 0, 0], LENGTH)


def test_jitter_in_place_makes_no_route():
    assert not any(routes_in(one_by_one([np.random.default_rng(0).uniform(100, 101, (500, 2))])))


@pytest.mark.parametrize("fault", ["none", "jump", "gap", "break"])
def test_no_route_spans_a_fault_in_the_track(fault):
    tracks = [Tracks.of([6 * i + 60 * (fault == "jump" and i >= 10), 50, 10, 30], [1]) for i in range(20)]
    stamps = [
        Stamp(i, i / 10 + 5 * (fault == "gap" and i >= 10), fault == "break" and i == 10) for i in range(20)
    ]
    assert any(run_node(Spline(), video=SQUARE, stamps=stamps, tracks=tracks).answers) == (fault == "none")


@pytest.mark.parametrize("noise", [0, 0.3])
@pytest.mark.parametrize("seed", range(5))
def test_the_coder_agrees_with_a_general_purpose_solver(seed, noise):
    random = np.random.default_rng(seed)
    atoms = random.normal(size=(14, 10))
    target = random.uniform(0.2, 1, 4) @ atoms[:4] + random.normal(0, noise, 10)
    bound = 0.3
    limit = 2 * lsq_linear(atoms.T, target, (0, 1), tol=1e-12).cost + bound**2
    within = {"type": "ineq", "fun": lambda code: limit - ((code @ atoms - target) ** 2).sum()}
    weights = np.ones(14)
    for rounds in (1, 2, 3):
        solved = minimize(weights.dot, np.zeros(14), bounds=[(0, 1)] * 14, constraints=within, tol=1e-9).x
        assert np.allclose(sparse_code(atoms, target, bound, rounds), solved, atol=0.01)
        weights = 1 / (solved + SOFTENING)


def test_reweighting_makes_codes_sparser():
    random = np.random.default_rng(0)
    problems = [(random.normal(size=(30, 10)), random.normal(size=10)) for _ in range(20)]
    plain, reweighted = (
        sum(np.count_nonzero(sparse_code(*p, 0.5, rounds)) for p in problems) for rounds in (1, 3)
    )
    assert reweighted < 0.9 * plain


def test_only_the_children_of_a_used_atom_help():
    roots = [[0, 0, 0], [1, 0, 0]]
    children = [[0, 0.2, 0], [0, -0.2, 0], [0, 0, 0.2], [0, 0, -0.2]]
    left = remainders(np.array(roots + children), 2, np.array([[0, 0.1, 0.1], [1, 0.1, 0.1]]))
    assert np.allclose(left, [[0, 0, 0.1], [0, 0.1, 0]], atol=0.004)


def test_each_layer_explains_more():
    dictionary = usual_dictionary()
    roots = len(dictionary.atoms) // (2**LAYERS - 1)
    vectors = encode(points_of(*usual_paths(20, seed=1)), dictionary.atoms.shape[1] // 2)
    left = [np.linalg.norm(remainders(dictionary.atoms[: roots * n], roots, vectors)) for n in (1, 3, 7, 15)]
    assert all(np.diff(left) < 0)
    assert left[-1] < 0.7 * left[0]


def test_the_calibration_holds_for_new_routes_and_a_swerve_is_odd():
    dictionary = usual_dictionary()
    assert (
        0.01
        < (dictionary.oddness(points_of(*usual_paths(60, seed=1))) > dictionary.usual_oddness[90]).mean()
        < 0.2
    )
    swerve = points_of(path((0, UPPER), (190, UPPER), (195, UPPER + 10), (200, UPPER), (400, UPPER), step=3))
    assert dictionary.oddness(swerve).max() > dictionary.usual_oddness[100]


@pytest.mark.parametrize(("takers", "learned"), [(1, False), (2, False), (8, True)])
def test_a_route_is_usual_only_once_several_take_it(takers, learned):
    lawn = path((0, LAWN), (400, LAWN))
    dictionary = learn(sample_of([*usual_paths(60), *[lawn] * takers]))
    assert (dictionary.distance(points_of(lawn)) < 0.05).tolist() == [learned] * 8


def test_too_few_tracks_teach_nothing():
    assert not learn(RouteSample()).known
    assert not learn(sample_of(usual_paths(49))).known


def test_a_merged_sample_is_bounded_and_even():
    random = np.random.default_rng(0)
    parts = [
        RouteSample(random.uniform(i, i + 1, (3000, POINTS, 2)).astype(np.float32), np.arange(3000))
        for i in range(4)
    ]
    merged = RouteSample.merge(parts)
    assert len(np.unique(merged.tracks)) == len(merged.points) < 3 * SAMPLE_SIZE
    assert merged.even.sum() == SAMPLE_SIZE
    assert np.allclose(np.bincount(merged.points[merged.even, 0, 0].astype(int)), SAMPLE_SIZE / 4, rtol=0.1)
    assert np.array_equal(np.sort(RouteSample.merge(parts[::-1]).points, 0), np.sort(merged.points, 0))


def test_a_dictionary_survives_storage():
    points = points_of(*usual_paths(2, seed=1))
    stored = RouteDictionary.from_arrays(usual_dictionary().arrays())
    assert np.array_equal(stored.oddness(points), usual_dictionary().oddness(points))
    assert not RouteDictionary.from_arrays(RouteDictionary().arrays()).known


@pytest.mark.parametrize("name", RouteDictionary().arrays())
@pytest.mark.parametrize("damage", [lambda a: a[1:], lambda a: a * np.nan, lambda a: a[None], None])
def test_a_damaged_dictionary_is_refused(name, damage):
    arrays = usual_dictionary().arrays()
    whole = arrays.pop(name)
    with pytest.raises(ValueError, match="damaged"):
        RouteDictionary.from_arrays(arrays | ({name: damage(whole)} if damage else {}))


@pytest.mark.parametrize("least", [0.005, 0.03])
def test_leaving_out_the_routes_near_an_atom_loses_no_distant_one(least):
    points = points_of(*usual_paths(20, seed=2))
    points = points + np.random.default_rng(0).normal(0, 0.03, (len(points), 1, 2))
    full, quick = (usual_dictionary().distance(points, bound) for bound in (0, least))
    assert np.array_equal(quick[full >= least], full[full >= least])
    assert (full >= least).any()
    assert least < 0.01 or not quick.all()
