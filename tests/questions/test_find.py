import shutil

import duckdb
import fsspec
import numpy as np
import pandas
import pyarrow.parquet
import pytest
from support.questions import Walk, across, recording, records_of, results_of

from watchgraph import Gap, IndexWriter, Results, UsageError, load_site
from watchgraph.results import index

GATE, LEFT = "0.5,1,0.5,0", "0,0,0.3,1"
STANDS = Walk([(20, 0.9, 1), (24, 0.1, 1), (40, 0.1, 1), (44, 0.9, 1)], color="green")
DOOR = [
    across(1, color="red", lower_color="blue", look=(1, 0, 0)),
    across(10, backward=True, name="truck", color="blue", look=(1, 0.1, 0)),
    STANDS,
]
YARD = [across(2, look=(0, 1, 0)), across(5, look=(1, 0.2, 0), name="")]


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    filmed = (recording(files=2), DOOR), (recording("yard"), YARD)
    return results_of(tmp_path_factory.mktemp("asked"), *filmed)


@pytest.mark.parametrize(
    ("words", "tracks"),
    [
        ({}, [1, 4, 5, 2, 3]),
        ({"camera": "YARD"}, [4, 5]),
        ({"label": "vehicle"}, [2]),
        ({"label": "Truck"}, [2]),
        ({"label": "car"}, []),
        ({"label": ["vehicle", "unknown"]}, [5, 2]),
        ({"color": "blue"}, [1, 2]),
        ({"color": "blue", "label": "person"}, [1]),
        ({"for_": 10}, [3]),
        ({"in_": LEFT, "for_": 17.9}, [3]),
        ({"in": LEFT, "for": "18.2s"}, []),
        ({"in_": [[0, 0.9], [1, 0.9], [1, 1], [0, 1]]}, [3]),
        ({"in_": "0,400,640,80"}, [3]),
        ({"cross": GATE, "direction": "backward"}, [2, 3]),
        ({"cross": "0.5,0.6,0.5,0"}, [1, 4, 5, 2]),
        ({"cross": GATE, "from_": "2027-01-05 22:00:05", "to": "22:00:20"}, [5, 2]),
        ({"hours": "22:00:30-06:00"}, [3]),
        ({"hours": "23:00-22:00:03"}, [1, 4]),
        ({"hours": "6am-10pm"}, []),
    ],
)
def test_filters(results, words, tracks):
    assert results.find(**words)["track"].tolist() == tracks


def test_a_row_says_where_to_play_the_match(results):
    [row] = pandas.DataFrame(results.find(cross=GATE, direction="forward", color="green")).to_dict("records")
    assert (row["camera"], row["video"], row["label"], row["id"]) == ("door", "door/22-1.mp4", "person", 3)
    assert (row["start_s"], row["start_time"]) == (12, "2027-01-05T22:00:42.000")
    assert (row["forward"], row["backward"]) == (1, 0)
    assert (results.folder / row["picture"]).read_bytes() == b"jpeg"


def test_no_match_has_the_same_columns(results):
    some, none = (pandas.DataFrame(results.find(color=color)) for color in ("red", "pink"))
    assert list(none) == list(some) and len(none) == 0
    assert list(some)[:8] == ["camera", "video", "track", "label", "color", "start_s", "end_s", "start_time"]


def test_like_ranks_the_others_of_its_kind_across_cameras(results):
    found = results.find(like=1)
    assert found["track"].tolist() == [5, 4, 3]
    assert found["similarity"] == pytest.approx([0.98, 0, np.nan], abs=0.01, nan_ok=True)
    assert results.find(like=1, label="vehicle")["track"].tolist() == [2]
    assert results.find(like=1, limit=1)["track"].tolist() == [5]


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ({"camera": "dor"}, "Did you mean 'door'"),
        ({"camera": "x' OR 1=1 --"}, "no camera"),
        ({"label": "people"}, "Did you mean 'person'"),
        ({"label": "dragon"}, "no label"),
        ({"color": "redd"}, "Did you mean 'red'"),
        ({"colr": "red"}, "Did you mean 'color'"),
        ({"in_": "step"}, "no zone 'step'"),
        ({"in_": ""}, "is empty"),
        ({"in_": "700,0,50,50"}, "outside"),
        ({"cross": "50,0,50,100"}, "percent"),
        ({"in_": "0.5,0.5,0.9,0.9"}, "two corners"),
        ({"cross": "0.5,0.5,0.5,0.5"}, "no length"),
        ({"direction": "forward"}, "needs 'cross'"),
        ({"hours": "22:00"}, "times of day"),
        ({"hours": "25:00-03:00"}, "times of day"),
        ({"for_": -1}, "length of time"),
        ({"from_": "5s"}, "single video"),
        ({"from_": "2027-01-06", "to": "2027-01-05"}, "not after"),
        ({"like": 99}, "no track"),
        ({"like": 3}, "no picture"),
    ],
)
def test_a_wrong_question_is_refused(results, words, message):
    with pytest.raises(UsageError, match=message):
        results.find(**words)


def test_names_come_from_the_site_file_as_it_is_now_or_else_as_it_was(tmp_path):
    site = tmp_path / "site.yaml"
    text = "cameras:\n  door:\n    zones: {%s: [[0, 0], [0.3, 0], [0.3, 1], [0, 1]]}\n"
    site.write_text(text % "step")
    filmed = (recording(), DOOR), (recording("yard"), YARD)
    results = results_of(tmp_path / "out", *filmed, site=load_site(site))
    assert results.find(in_="Step")["track"].tolist() == [1, 2, 3]
    site.write_text(text % "porch")
    assert results.count(in_="porch", for_=5)["camera"].tolist() == ["door"]
    with pytest.raises(UsageError, match="none of these cameras has 'porch'"):
        results.find(in_="porch", camera="yard")
    site.unlink()
    assert len(results.find(in_="step")["track"]) == 3


def test_a_label_is_refused_where_nothing_could_give_one(tmp_path):
    results = results_of(tmp_path, (recording(), [across(1, name="")]))
    with pytest.raises(UsageError, match="this run had no detector"):
        results.count(label="person")
    mixed = results_of(tmp_path / "mixed", (recording(), [across(1, name="")]), (recording("yard"), YARD))
    with pytest.raises(UsageError, match="the camera 'door' had no detector"):
        mixed.find(label="person")
    assert len(mixed.find(label="person", camera="yard")["track"]) == 1


def test_a_detector_that_recognised_nothing_counts_0(tmp_path):
    results = results_of(tmp_path, (recording(), []))
    writer = IndexWriter(tmp_path)
    writer.add(records_of([across(1, name="")], recording(), detector="models/nano.onnx").result)
    writer.flush()
    assert results.count(label="person")["count"].tolist() == [0]


def test_footage_without_a_clock(tmp_path):
    results = results_of(tmp_path, (recording(start=None), DOOR))
    found = results.find(from_="12", to="21")
    assert (found["start_s"].tolist(), found["start_time"].tolist()) == ([12, 20], ["", ""])
    with pytest.raises(UsageError, match="no clock"):
        results.find(hours="22:00-06:00")


def test_what_a_question_could_not_see_is_told(tmp_path):
    def break_it(videos):
        videos[0].gaps = [Gap(30, 50, "damaged")]

    filmed = (recording(), DOOR), (recording("yard", None), YARD)
    results = results_of(tmp_path, *filmed, change=break_it)
    assert results.unseen() == ["door was not fully analysed: 40 s analysed, 20 s unreadable."]
    [sentence] = results.unseen(to="2027-01-05 22:00:30")
    assert sentence.startswith("yard was not analysed") and "without a clock" in sentence


def test_paths_and_boxes(results):
    path = pandas.DataFrame(results.paths(3))
    assert (
        np.interp(25, path.time_s[path.video == "door/22-0.mp4"], path.x[path.video == "door/22-0.mp4"]) == 49
    )
    assert (path.time.iloc[0], path.camera.iloc[0]) == ("2027-01-05T22:00:20.000", "door")
    assert len(path) <= 8
    boxes = results.boxes("door/22-0.mp4", 2, 3)
    assert (boxes["track"].tolist(), boxes["time_s"].tolist()) == ([1, 1], [1, 5])
    assert set(results.paths()["track"]) == {1, 2, 3, 4, 5}
    assert list(results.boxes("other.mp4")) == list(boxes)


def test_the_index_opens_as_it_is_in_pandas_and_duckdb(results):
    tracks = pandas.read_parquet(results.folder / "index/tracks")
    assert tracks.start_time[0] == pandas.Timestamp("2027-01-05 22:00:01")
    joined = "read_parquet(?) JOIN read_parquet(?) USING (track)"
    query = f"SELECT camera, max(feet_y) FROM {joined} GROUP BY 1 ORDER BY 1"
    files = [str(results.folder / "index" / table / "*.parquet") for table in ("tracks", "paths")]
    assert duckdb.execute(query, files).fetchall() == [("door", 479), ("yard", 240)]


def test_an_empty_index_has_its_columns(tmp_path):
    results = results_of(tmp_path, (recording(), []))
    assert "label" in pandas.read_parquet(tmp_path / "index/tracks")
    assert not len(results.find(cross=GATE, label="person")["track"]) and not len(results.paths()["x"])


def test_an_index_grows_over_parts_and_restarts(tmp_path, monkeypatch):
    monkeypatch.setattr(index, "_POINTS_PER_PART", 9)
    results = results_of(tmp_path, (recording(), []))
    records = records_of(YARD, recording()).result
    for turn in range(1, 8):
        writer = IndexWriter(tmp_path)
        writer.add(records)
        writer.flush()
        assert sorted(results.find(cross=GATE)["track"]) == list(range(1, 2 * turn + 1))
    assert len(list(tmp_path.glob("index/tracks/*"))) == 3


def test_paths_that_are_written_ahead_of_their_tracks_do_no_harm(tmp_path):
    results = results_of(tmp_path, (recording(), YARD))
    part = tmp_path / "index/tracks/000000.parquet"
    before = part.read_bytes()
    writer = IndexWriter(tmp_path)
    writer.add(records_of(DOOR, recording()).result)
    writer.flush()
    part.write_bytes(before)
    assert results.find(cross=GATE)["track"].tolist() == [1, 2]


def test_a_damaged_missing_or_newer_index_says_so(results, tmp_path):
    shutil.copytree(results.folder, tmp_path, dirs_exist_ok=True)
    paths, tracks = (tmp_path / "index" / table / "000000.parquet" for table in ("paths", "tracks"))
    paths.write_bytes(paths.read_bytes()[:100])
    with pytest.raises(UsageError, match="damaged"):
        Results(tmp_path).count(cross=GATE)
    newer = pyarrow.parquet.read_table(tracks).replace_schema_metadata({"watchgraph.index": "2"})
    pyarrow.parquet.write_table(newer, tracks)
    with pytest.raises(UsageError, match="newer"):
        Results(tmp_path).find()
    shutil.rmtree(tmp_path / "index")
    with pytest.raises(UsageError, match="no index"):
        Results(tmp_path).find()


def test_results_in_a_bucket(results):
    store = fsspec.filesystem("memory")
    store.put(str(results.folder), "/asked", recursive=True)
    try:
        assert Results("memory://asked").find(cross=GATE)["track"].tolist() == [1, 4, 5, 2, 3]
    finally:
        store.rm("/asked", recursive=True)


def test_objects_of_unknown_colour_are_mentioned(results):
    assert results.unseen(color="red", camera="door") == []
    [sentence] = results.unseen(color="red", label="person")
    assert "colour of 1 object" in sentence


def test_a_site_file_that_is_named_must_exist(results, tmp_path):
    with pytest.raises(UsageError, match="cannot read"):
        results.find(site=tmp_path / "absent.yaml")


def test_footage_with_no_clock_is_listed_by_video_and_then_by_time(tmp_path):
    first = recording("a", start=None), [across(1, seconds=20), across(3), across(0.5, seconds=9)]
    found = results_of(tmp_path, first, (recording("b", start=None), [across(0)])).find()
    assert list(zip(found["camera"], found["start_s"], strict=True)) == [
        ("a", 0.5),
        ("a", 1),
        ("a", 3),
        ("b", 0),
    ]
