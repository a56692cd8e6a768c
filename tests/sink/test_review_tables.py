from dataclasses import dataclass, replace

import numpy as np
import pytest
from support.review import NIGHT, drive, drive_run, event, record, rows_of

from watchgraph import Events, Gap, Reader, Score, Timeline, Tracks
from watchgraph_nodes.sink._growing_table import GrowingTable
from watchgraph_nodes.sink.clips import Clip, Clips
from watchgraph_nodes.sink.events import WriteEvents
from watchgraph_nodes.sink.scores import WriteScores
from watchgraph_nodes.sink.table import WriteTable


@pytest.fixture(scope="module")
def video(tmp_path_factory):
    return record(tmp_path_factory.mktemp("in"), "a.mp4", "=1+1.mp4", camera="door", clock=NIGHT)


def test_no_events_still_give_a_header(video, tmp_path):
    run = drive_run(WriteEvents(), tmp_path, [(video, {"events": Events()})])
    assert (tmp_path / "events.csv").read_text().splitlines() == [
        "video,start_s,end_s,first_frame,last_frame,kind,score,camera,start_time,reason,x,y,w,h,tracks,clip"
    ]
    assert not run.notes and not (tmp_path / "movement.csv").exists()


def test_an_event_is_counted_from_the_file_in_which_it_starts(video, tmp_path):
    across = event(video, 4.0, 6.5, box=(1.2, 2, 30, 40), tracks=(3, 4), shares={"speed": 1.0})
    later = event(video, 8.0, 9.0, shares={"route": 0.75, "speed": 0.25})
    clips = Clips((Clip("a.mp4/clips/x.mp4", 2, 8), Clip("", 6, 6)))
    drive_run(WriteEvents(), tmp_path, [(video, {"events": Events((across, later)), "clips": clips})])
    assert (tmp_path / "events.csv").read_text().splitlines()[1:] == [
        "a.mp4,4.0,6.5,40,65,running,0.8,door,2027-01-05T22:00:04.000,It ran.,1,2,30,40,3 4,0.0,1.0,"
        "a.mp4/clips/x.mp4",
        "'=1+1.mp4,3.0,4.0,30,40,running,0.8,door,2027-01-05T22:00:08.000,It ran.,,,,,,0.75,0.25,",
    ]


@pytest.mark.parametrize(
    ("starts", "said"),
    [
        ([], "Nothing moved in the footage that was read."),
        ([1], "Something moved once, for 0.5 s in all: at 2027-01-05 22:00:01 (door)."),
        ([1, 2, 3, 6, 7], "22:00:03 (door) and 2 more."),
    ],
)
def test_calm_is_not_empty(video, tmp_path, starts, said):
    movement = Events(tuple(event(video, start, start + 0.5) for start in starts))
    run = drive_run(WriteEvents(), tmp_path, [(video, {"events": Events(), "movement": movement})])
    assert len(run.notes) == 1 and said in run.notes[0]
    assert len(rows_of(tmp_path / "movement.csv")) == len(starts)


def scores_of(video, folder, samples, reader=None):
    timeline = drive(WriteScores(), video, folder, samples, reader)
    return timeline, [rows_of(folder / file.folder / "scores.csv") for file in video.files]


def test_every_source_frame_takes_the_nearest_score(video, tmp_path):
    samples = [(frame / 10, Score(frame / 100, terms={"speed": frame})) for frame in range(0, 100, 3)]
    timeline, (first, second) = scores_of(video, tmp_path, samples)
    assert list(first[0]) == ["frame", "time_s", "score", "speed"]
    assert [(int(row["frame"]), float(row["time_s"])) for row in second] == [(n, n / 10) for n in range(50)]
    assert [float(row["speed"]) for row in first + second] == [3 * round(n / 3) for n in range(100)]
    assert np.nanmax(timeline.series["score"]) == pytest.approx(0.99)


def test_idle_frames_score_zero_and_unread_frames_nothing(video, tmp_path):
    reader = Reader(video)
    reader.log.gaps["=1+1.mp4"] = [Gap(2.0, 5.0, "cannot be decoded")]
    timeline, (first, second) = scores_of(video, tmp_path, [(0.0, Score(0.9)), (6.9, Score(0.2))], reader)
    assert [first[n]["score"] for n in (0, 9, 11, 49)] == ["0.9", "0.9", "0.0", "0.0"]
    assert second[19]["score"] == "0.2"
    assert {row["score"] for row in second[20:]} == {""}
    assert timeline.times[-1] < 7


def test_only_the_selected_frames_have_rows(video, tmp_path):
    part = replace(video, files=(replace(video.files[0], begin=1.0, end=2.0),))
    _, [rows] = scores_of(part, tmp_path, [(1.0, Score(0.1, terms={"score": 0.3}))])
    assert [int(row["frame"]) for row in rows] == list(range(10, 20))
    assert (rows[0]["score"], rows[0]["term_score"]) == ("0.1", "0.3")


def test_a_column_may_appear_late(tmp_path):
    table = GrowingTable(tmp_path / "t.csv", ["n"])
    for n in range(5000):
        table.add({"n": n} if n < 4500 else {"late": 1, "n": n})
    table.close()
    assert rows_of(tmp_path / "t.csv") == [{"n": str(n), "late": "1" * (n >= 4500)} for n in range(5000)]


def test_a_timeline_keeps_each_peak_in_a_fixed_space():
    random = np.random.default_rng(0)
    times, values = random.uniform(-500, 9000, 3000), random.random(3000).astype(np.float32)
    timeline = Timeline(64)
    for part in np.array_split(np.argsort(np.abs(times)), 30):
        timeline.add(times[part], {"score": values[part]})
    timeline.shrink(16)
    assert 8 <= len(timeline) <= 16
    expected = [values[np.abs(times - middle) < timeline.step / 2].max() for middle in timeline.times]
    assert timeline.series["score"].tolist() == expected


@dataclass
class Reading:
    label: str
    flow: np.ndarray


TRACKS = Tracks.of([[1, 2, 3, 4], [5, 6, 7, 8]], [7, 9])
TRACKS.features["area"] = np.array([12, 56])


@pytest.mark.parametrize(
    ("value", "lines"),
    [
        (3, ["value", "3"]),
        (np.float32(0.1), ["value", "0.1"]),
        ((1, 2), ["value_0,value_1", "1,2"]),
        ({"frame": 9, "in": 2}, ["value_frame,in", "9,2"]),
        (Reading("=x", np.zeros((40, 30))), ["label,flow", "'=x,40 x 30 values"]),
        ([Reading("a", np.ones(1)), Reading("b", np.zeros(1))], ["label,flow_0", "a,1.0", "b,0.0"]),
        (
            Score(0.5, (1, 2, 3, 4), kind="run", terms={"speed": 0.5}),
            ["value,x,y,w,h,kind,reason,terms_speed", "0.5,1,2,3,4,run,,0.5"],
        ),
        (
            TRACKS,
            [
                "x,y,w,h,score,class,features_area,id",
                "1.0,2.0,3.0,4.0,1.0,8,12,7",
                "5.0,6.0,7.0,8.0,1.0,8,56,9",
            ],
        ),
    ],
)
def test_any_record_becomes_rows(video, tmp_path, value, lines):
    drive(WriteTable(), video, tmp_path, [(0.0, None), (1.0, Tracks.of()), (5.5, value)], name="saved")
    assert (tmp_path / "a.mp4/saved.csv").read_text().splitlines() == ["frame,time_s"]
    written = (tmp_path / "=1+1.mp4/saved.csv").read_text().splitlines()
    assert written == [f"frame,time_s,{lines[0]}", *(f"5,0.5,{line}" for line in lines[1:])]


def test_a_value_for_the_whole_video_becomes_rows(video, tmp_path):
    drive(
        WriteTable(), video, tmp_path, name="saved", result=Events((event(video, 1, 2), event(video, 6, 7)))
    )
    rows = rows_of(tmp_path / "a.mp4/saved.csv")
    assert [(row["first_video"], row["last_frame"]) for row in rows] == [("a.mp4", "20"), ("'=1+1.mp4", "20")]


def test_a_term_that_appears_late_in_a_file_is_blank_before(video, tmp_path, monkeypatch):
    monkeypatch.setattr("watchgraph_nodes.sink.scores._SAMPLES_AT_ONCE", 8)
    samples = [(n / 10, Score(0.1, terms={"score": n} if n >= 30 else {})) for n in range(100)]
    _, (first, second) = scores_of(video, tmp_path, samples)
    assert [row["term_score"] for row in first + second] == [""] * 30 + [f"{n}.0" for n in range(30, 100)]
