import numpy as np
import pytest
import shapely

from watchgraph.core.paths import Paths, crossings, stays

UPRIGHT = np.array([[100.0, 200], [100, 0]])


def paths_of(*tracks, height=40):
    """Each track is a list of (x, y), a second apart."""
    time = np.concatenate([np.arange(len(track)) for track in tracks])
    x, y = np.concatenate(tracks).T
    columns = (np.asarray(column, np.float32) for column in (time, x, y, np.full(len(x), height)))
    return Paths(np.array([len(track) for track in tracks]), *columns)


def ways(xs, line=UPRIGHT, y=100):
    return crossings(paths_of([(x, y) for x in xs]), line).forward.tolist()


def wanderers(rng, count=200):
    return [rng.uniform(0, 200, (rng.integers(1, 9), 2)).astype(np.float32) for _ in range(count)]


@pytest.mark.parametrize("seed", range(5))
def test_time_in_any_zones_is_what_shapely_measures(seed):
    rng = np.random.default_rng(seed)
    zones = []
    for _ in range(1 + seed % 2):
        angles = np.arange(7) * 2 * np.pi / 7
        star = rng.uniform(15, 70, (7, 1)) * np.column_stack([np.cos(angles), np.sin(angles)])
        zones.append(rng.uniform(70, 130, 2) + star)
    area, tracks = shapely.union_all([shapely.Polygon(zone) for zone in zones]), wanderers(rng)
    found = stays(paths_of(*tracks), zones)
    for number, track in enumerate(tracks):
        steps = [shapely.LineString(track[at : at + 2]) for at in range(len(track) - 1)]
        own = found.track == number
        expected = sum(step.intersection(area).length / step.length for step in steps)
        assert (found.end - found.start)[own].sum() == pytest.approx(expected, abs=1e-3)
        assert own.any() == area.intersects(shapely.union_all([shapely.Point(track[0]), *steps]))


@pytest.mark.parametrize("seed", range(5))
def test_a_point_crosses_a_segment_at_any_angle_where_shapely_says(seed):
    rng = np.random.default_rng(seed)
    line, tracks = rng.uniform(20, 180, (2, 2)), wanderers(rng)
    found = crossings(paths_of(*tracks, height=0), line)
    expected = [
        (number, at, not shapely.LinearRing([*line, track[at]]).is_ccw)
        for number, track in enumerate(tracks)
        for at in range(len(track) - 1)
        if shapely.LineString(track[at : at + 2]).crosses(shapely.LineString(line))
    ]
    assert expected
    assert list(zip(found.track, found.time.astype(int), found.forward, strict=True)) == expected


def test_forward_is_from_the_left_to_the_right_of_one_who_looks_along_the_line():
    assert ways([50, 150]) == [True]  # drawn up the screen, so its right is the screen's
    assert ways([50, 150], UPRIGHT[::-1]) == [False]
    level = np.array([[0.0, 100], [200, 100]])
    assert crossings(paths_of([(50, 50), (50, 150)]), level).forward.tolist() == [True]


@pytest.mark.parametrize(
    ("xs", "expected"),
    [
        ([50, 108, 92, 110, 95, 105, 150], [True]),
        ([50, 108, 92, 110, 50], []),
        ([50, 150, 50], [True, False]),
        ([50, 100, 100, 150], [True]),
        ([99, 101, 99, 101], []),
        ([50, 104], [True]),
        ([96, 150], [True]),
        ([100], []),
    ],
)
def test_dithering_on_a_line_counts_once(xs, expected):
    assert ways(xs) == expected


def test_passing_the_end_of_a_line_is_no_crossing():
    assert ways([50, 150], y=210) == []


def test_no_step_is_made_from_one_track_to_the_next():
    paths = paths_of([(10, 100), (50, 100)], [(150, 100), (190, 100)])
    assert not len(crossings(paths, UPRIGHT).track)
    assert not len(stays(paths, [np.array([[90.0, 0], [110, 0], [110, 200], [90, 200]])]).track)


def test_a_stay_over_several_steps_is_one():
    zone = np.array([[90.0, 0], [130, 0], [130, 200], [90, 200]])
    found = stays(paths_of([(80, 9), (100, 9), (100, 9), (120, 9), (140, 9), (120, 9)]), [zone])
    assert np.column_stack([found.start, found.end]).tolist() == [[0.5, 3.5], [4.5, 5]]
