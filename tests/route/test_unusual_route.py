import numpy as np
import pytest
from support.routes import (
    LAWN,
    LOWER,
    RATE,
    SQUARE,
    UPPER,
    one_by_one,
    path,
    routes_in,
    run,
    sample_of,
    usual_dictionary,
    usual_paths,
)

from watchgraph import Context, Recording, Stamp, Tracks
from watchgraph.testing import check_node
from watchgraph_nodes.route.dictionary import Dictionary
from watchgraph_nodes.route.residual import Residual
from watchgraph_nodes.route.sample import SampleRoutes
from watchgraph_nodes.route.sectors import Sectors
from watchgraph_nodes.route.spline import Spline
from watchgraph_nodes.score.route import DELAY, UnusualRoute
from watchgraph_nodes.types.routes.dictionary import RouteDictionary, learn
from watchgraph_nodes.types.routes.sample import RouteSample


def scores_of(paths, dictionary=None):
    tracks = one_by_one(paths)
    return run(
        UnusualRoute(), tracks=tracks, routes=routes_in(tracks), dictionary=dictionary or usual_dictionary()
    ).answers


@pytest.mark.parametrize(
    "corners",
    [[(400, UPPER), (0, UPPER)], [(0, LAWN), (400, LAWN)], [(200, 0), (200, 300)]],
    ids=["wrong way", "lawn", "across"],
)
def test_an_unusual_route_is_raised_on_the_frames_of_its_track(corners):
    before, odd, after = path((0, UPPER), (400, UPPER)), path(*corners), path((0, LOWER), (400, LOWER))
    scores = scores_of([before, odd, after])
    raised = [i - len(before) for i, score in enumerate(scores) if score.value > 0.5]
    assert len(scores) == len(before) + len(odd) + len(after)
    assert raised == list(range(len(raised)))
    assert 0.8 * len(odd) < len(raised) <= len(odd)
    score = scores[len(before) + 20]
    assert (score.kind, score.tracks) == ("unusual_route", (2,))
    assert np.allclose(score.box, [*(odd[20] - (5, 15)), 10, 30])


def test_faults_of_the_tracker_raise_nothing():
    random = np.random.default_rng(0)
    fragments = [
        piece
        for whole in usual_paths(20, seed=2)
        for piece in np.split(whole, np.sort(random.integers(60, size=2)))
    ]
    swapped = np.r_[path((0, UPPER), (200, UPPER)), path((200, LOWER), (400, LOWER))]
    swollen = path((0, UPPER), (200, UPPER), (200, UPPER + 25), (205, UPPER), (400, UPPER))
    jitter_on_the_lawn = random.normal((200, LAWN), 4, (200, 2))
    assert max(score.value for score in scores_of([*fragments, swapped, swollen, jitter_on_the_lawn])) < 0.5


def test_where_people_go_everywhere_no_route_is_unusual():
    random = np.random.default_rng(0)
    paths = [path(*random.uniform(0, (400, 300), (3, 2)), step=10) for _ in range(120)]
    dictionary = learn(sample_of(paths))
    assert dictionary.known
    assert max(score.value for score in scores_of(paths, dictionary)) < 0.5


def test_routes_that_repeat_exactly_are_all_usual():
    random = np.random.default_rng(0)
    paths = [path(*random.uniform(0, (400, 300), (2, 2))) for _ in range(40)]
    dictionary = learn(RouteSample.merge([sample_of(paths)] * 100))
    assert dictionary.known
    assert max(score.value for score in scores_of(paths, dictionary)) < 0.5


def test_a_route_taken_again_and_again_is_usual_however_busy_the_rest():
    random, busy = np.random.default_rng(0), sample_of(usual_paths(80))
    days = [
        RouteSample(busy.points + random.normal(0, 0.002, 2).astype(np.float32), busy.tracks)
        for _ in range(200)
    ]
    postman = [path((0, LAWN), (400, LAWN)) + random.normal(0, 2, 2) for _ in range(9)]
    sample = RouteSample.merge([*days, sample_of(postman[1:])])
    assert max(score.value for score in scores_of(postman[:1], learn(sample))) < 0.5
    assert max(score.value for score in scores_of([postman[0][::-1]], learn(sample))) > 0.5


def test_without_a_dictionary_nothing_is_unusual():
    assert {score.value for score in scores_of([path((400, UPPER), (0, UPPER))], RouteDictionary())} == {0}


def test_the_delay_is_bounded():
    node = UnusualRoute()
    node.attach(Context(SQUARE))
    node.start(usual_dictionary())
    answered = sum(len(list(node.process(Tracks.of(), None, Stamp(i, i / RATE)))) for i in range(1000))
    assert 1000 - answered <= DELAY * RATE + 1


def test_sectors_count_the_recent_headings():
    turns = np.linspace(0, 2 * np.pi, 25)
    circle = np.column_stack([100 + 20 * np.sin(turns), 120 - 20 * np.cos(turns)])
    tracks = one_by_one([np.r_[path((0, 100), (100, 100)), circle, path((100, 100), (400, 100))]])
    counts = [each.features["sectors"][0] for each in run(Sectors(), tracks=tracks).answers]
    assert (counts[2], max(counts), counts[-1]) == (1, 8, 1)


@pytest.mark.parametrize("learned", [True, False])
def test_the_residual_tells_a_zigzag_from_a_walk(learned):
    zigzag = path(*[(x, UPPER + 20 * (x // 15 % 2)) for x in range(0, 400, 15)])
    tracks = one_by_one([path((0, UPPER), (400, UPPER)), zigzag])
    dictionary = usual_dictionary() if learned else None
    answers = run(Residual(), tracks=tracks, routes=routes_in(tracks), dictionary=dictionary).answers
    assert 0 <= answers[60].features["residual"][0] < 0.5 < answers[-1].features["residual"][0] < 1


def test_the_route_nodes_keep_the_contract():
    tracks = [*one_by_one([path((0, UPPER), (400, UPPER)), path((400, LAWN), (0, LAWN))] * 3), Tracks.of()]
    routes = routes_in(tracks)
    for node in (Spline(), Sectors()):
        check_node(node, video=SQUARE, tracks=tracks)
    video = Recording(SQUARE.width, SQUARE.height, RATE)
    for node in (Residual(), UnusualRoute()):
        check_node(node, video=video, tracks=tracks, routes=routes, dictionary=usual_dictionary())
    check_node(SampleRoutes(), video=SQUARE, routes=routes)
    check_node(Dictionary(), video=SQUARE, sample=sample_of(usual_paths(50)))
