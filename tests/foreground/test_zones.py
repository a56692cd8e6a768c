import numpy as np
import pytest

from watchgraph import Recording, SourceFile, UsageError
from watchgraph.testing import check_node
from watchgraph_nodes.mask.zones import Zones

FULL = np.full((30, 40), 255, np.uint8)
FOOTAGE = [Recording(640, 360, files=(SourceFile(camera=name),)) for name in ("door", "till")]
LEFT = [True, False, True, False]


def quarters(camera="", **settings):
    """Whether each quarter of the picture is kept, in reading order."""
    video = Recording(400, 300, files=(SourceFile(camera=camera),))
    mask = check_node(Zones(**settings), video=video, mask=[FULL, FULL]).answers[0]
    return (mask[7::15, 10::20] > 0).ravel().tolist()


@pytest.mark.parametrize(
    "zone",
    [
        "0,0,0.5,0,0.5,1,0,1",
        "0,0 0.5,0 0.5,1 0,1",
        "(0, 0), (200, 0), (200, 300), (0, 300)",
        "0,0,0.5,1",
        "0%,0%,50%,100%",
        "0, 0, 200, 300",
        "0,0,0.5,0.5; 0,0.5,0.5,0.5;",
        [0, 0, 0.5, 1],
        [[0, 0], [0.5, 0], [0.5, 1], [0, 1]],
        [[[0, 0], [0.5, 0], [0.5, 1], [0, 1]]],
        ["0,0,0.5,0.5", [0, 0.5, 0.5, 0.5]],
    ],
)
def test_spellings_of_the_left_half(zone):
    assert quarters(watch=zone) == LEFT
    assert quarters(ignore=zone) == [not kept for kept in LEFT]


def test_ignoring_beats_watching():
    assert quarters(watch="0,0,0.5,1", ignore="0,0,1,0.5") == [False, False, True, False]


@pytest.mark.parametrize("zone", ["door: 0,0,0.5,1", {"door": "0,0,0.5,1"}, {"door": [[0, 0, 0.5, 1]]}])
def test_a_zone_for_one_camera(zone):
    assert quarters("Door", watch=zone) == LEFT
    assert quarters("till", watch=zone) == [True] * 4


def test_a_file_of_zones(tmp_path):
    corners = ("0,0", "200,0", "200,300", "0,300")
    (tmp_path / "zones.csv").write_text(
        "camera,zone,kind,x,y\n" + "".join(f"door,a,Watch,{c}\n" for c in corners)
    )
    assert quarters("door", file=tmp_path / "zones.csv") == LEFT
    assert quarters("till", file=tmp_path / "zones.csv") == [True] * 4


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        ("a,hide,0,0\n", "neither watch nor ignore"),
        ("a,watch,0,0\na,watch,1,1\n", "no area"),
        ("", "no zones"),
    ],
)
def test_refuses_a_wrong_file(tmp_path, rows, cause):
    (tmp_path / "zones.csv").write_text("zone,kind,x,y\n" + rows)
    with pytest.raises(UsageError, match=cause):
        Zones(file=tmp_path / "zones.csv")


@pytest.mark.parametrize(
    ("zone", "cause"),
    [
        ("0,0,1,1,0", "no polygon"),
        ("0.2,0.2 0.5,0.5", "no polygon"),
        ([[0.2, 0.2], [0.5, 0.5]], "no polygon"),
        ("left half", "other than numbers"),
        ("0,0,0.5,0.5,1,1", "no area"),
        ("0.1,0.2,300,200", "mixes fractions"),
        ("0,0,nan,1,1,1", "far beyond"),
    ],
)
def test_refuses_a_wrong_zone(zone, cause):
    with pytest.raises(UsageError, match=cause):
        Zones(watch=zone)


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"watch": "dor: 0,0,0.5,1"}, "camera 'dor'. The footage has 'door', 'till'"),
        ({"ignore": {"yard": "0,0,0.5,1"}}, "camera 'yard'"),
        ({"watch": "900,0,100,100"}, "outside the 640x360"),
        ({"ignore": "0,0,0.1,0.1; 1.2,0,0.5,0.5"}, "zone 2 of `ignore` lies outside"),
        ({"watch": "0,50,100,50"}, "0,0.5,1,0.5 for percent"),
        ({"watch": "20,20,90,90"}, "percent"),
        ({"ignore": "10,10 90,10 50,80"}, "percent"),
        ({"ignore": "0,0,1,1"}, "hide everything"),
        ({"ignore": "0,0,0.5,1; 0.5,0,0.5,1"}, "hide everything"),
        ({"watch": "till: 0.2,0.2,0.1,0.1", "ignore": "0,0,0.5,0.5"}, "hide everything"),
        ({"watch": "0.5,0.25,0.9,0.75"}, "two corners, give 0.5,0.25,0.4,0.5"),
        ({"ignore": "door: 300,100,600,300"}, "two corners, give 300,100,300,200"),
    ],
)
def test_refuses_zones_that_do_not_fit_the_footage(settings, cause):
    with pytest.raises(UsageError, match=cause):
        Zones(**settings).check_footage(FOOTAGE)


@pytest.mark.parametrize(
    "zone", ["0,0.3,1,0.7", "0.7,0.7,0.31,0.31", "90,80,40,30", "0,0,200,30", "-0.2,0 1.2,0 0.5,0.5"]
)
def test_accepts_ordinary_zones(zone):
    Zones(watch=zone).check_footage(FOOTAGE)
    Zones(ignore=zone).check_footage(FOOTAGE)


def test_a_table_for_a_whole_site_serves_some_of_its_cameras(tmp_path):
    def table(*cameras):
        rows = [f"{camera},a,watch,{corner}\n" for camera in cameras for corner in ("0,0", "1,0", "1,1")]
        (tmp_path / "zones.csv").write_text("camera,zone,kind,x,y\n" + "".join(rows))
        return Zones(file=tmp_path / "zones.csv")

    table("door", "till", "yard").check_footage(FOOTAGE)
    with pytest.raises(UsageError, match="camera 'til'"):
        table("door", "til").check_footage(FOOTAGE)
