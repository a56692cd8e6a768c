import numpy as np
import pytest

from watchgraph import Results, RunStatus, UsageError, VideoStatus, write_table
from watchgraph.evaluate.events import evaluate

EVENT_COLUMNS = (
    "video,start_s,end_s,first_frame,last_frame,kind,score,camera,start_time,reason,x,y,w,h,tracks,clip"
)


@pytest.fixture
def judge(tmp_path):
    """Evaluate a run at 10 frames a second. A NaN score is unread, and `None` for a video's scores failed."""

    def judge(scores, events, labels, recording=None):
        videos = []
        for number, (name, values) in enumerate(scores.items()):
            status = "failed" if values is None else "partial" if np.isnan(values).any() else "complete"
            videos.append(
                VideoStatus(name, f"/footage/{name}", str(number), status, recording=recording or name)
            )
            if values is not None:
                videos[-1].frames = len(values)
                rows = [
                    [i, i / 10, *([None] * 2 if np.isnan(v) else [v, 1 - v])] for i, v in enumerate(values)
                ]
                (tmp_path / str(number)).mkdir(exist_ok=True)
                write_table(tmp_path / str(number) / "scores.csv", ["frame", "time_s", "score", "calm"], rows)
        (tmp_path / "run.json").write_text(RunStatus(videos=videos, files=["events.csv"]).to_json())
        rows = [[name, a / 10, b / 10, a, b, kind, 0.9, *[None] * 9] for name, a, b, kind in events]
        write_table(tmp_path / "events.csv", EVENT_COLUMNS.split(","), rows)
        (tmp_path / "labels.csv").write_text("video,first_frame,last_frame,label\n" + labels, "utf-8")
        return evaluate(Results(tmp_path), tmp_path / "labels.csv")

    return judge


def overall(evaluation):
    return evaluation.tables["Events"][-1]


def test_the_figures_of_a_small_run(judge):
    evaluation = judge(
        {"a.mp4": [0.1] * 100 + [0.8] * 50 + [0.1] * 50, "b.mp4": [0.1] * 150 + [0.6] * 10},
        [("a.mp4", 100, 129, "fight"), ("a.mp4", 130, 149, "running"), ("b.mp4", 150, 159, "fight")],
        "a.mp4,100,159,fight\n",
    )
    auc = round((50 + 10 * 290 / 300 / 2) / 60, 3)
    assert overall(evaluation) == {
        "video": "all",
        "frame AUC": auc,
        "precision": round(50 / 60, 3),
        "false-alarm rate": round(10 / 300, 3),
        "incidents": 1,
        "caught": 1,
        "false events": 1,
        "false per hour": 100.0,
    }
    _, scores, confusion = evaluation.tables.values()
    assert scores[0] == {"score": "score", "frame AUC": auc, "clip AUC": 1.0}
    assert scores[1]["frame AUC"] == pytest.approx(1 - auc)
    assert confusion == [
        {"label": "fight", "fight": 30, "running": 20, "no event": 10},
        {"label": "normal", "fight": 10, "running": 0, "no event": 290},
    ]
    assert f"score (AUC {auc})" in evaluation.plots["roc.svg"]


def test_scores_are_not_normalised_per_video(judge):
    evaluation = judge({"a": [0.1, 0.2], "b": [0.3, 0.4]}, [], "a,1,1,x\nb,1,1,x")
    assert overall(evaluation)["frame AUC"] == 0.75


@pytest.mark.parametrize(
    ("first", "last", "caught"),
    [(80, 85, 1), (80, 84, 0), (135, 140, 1), (136, 140, 0), (40, 110, 1), (39, 110, 0)],
)
def test_an_event_catches_a_label_only_near_it(judge, first, last, caught):
    row = overall(judge({"a": [0.0] * 200}, [("a", first, last, "fight")], "a,100,120,fight"))
    assert (row["caught"], row["false events"]) == (caught, 1 - caught)


def test_unread_footage_is_not_quiet(judge):
    evaluation = judge(
        {"cut": [0.9] * 10 + [0.1] * 90 + [np.nan] * 900, "lost": None},
        [("cut", 0, 9, "fight")],
        "cut,500,600,fight\nlost,0,10,fight",
    )
    row = overall(evaluation)
    assert (row["false-alarm rate"], row["false per hour"]) == (0.1, 360)
    assert (row["incidents"], row["caught"], row["frame AUC"]) == (2, 0, "")
    assert evaluation.notes[0].startswith("cut (partial): only the 100 frames")
    assert evaluation.notes[1].startswith("lost (failed)")


def test_an_event_runs_on_into_the_next_file_of_a_recording(judge):
    run = {"a": [0.0] * 100, "b": [0.0] * 100}, [("a", 95, 119, "fight")], "b,0,19,fight"
    assert [overall(judge(*run, recording="a"))[name] for name in ("caught", "precision")] == [1, 0.8]
    assert overall(judge(*run))["caught"] == 0


@pytest.mark.parametrize("name", ["yard/a.mp4", "a.mp4", "a", "A.MP4", "yard\\a.mp4", "footage/yard/a.mp4"])
def test_a_video_may_be_named_in_any_clear_way(judge, name):
    evaluation = judge({"yard/a.mp4": [0.0, 1.0], "b.mp4": [0.0, 0.0]}, [], f"{name},1,1,fight\nb,0,1,Normal")
    assert (overall(evaluation)["frame AUC"], evaluation.notes) == (1.0, [])


def test_accents_match_however_they_are_stored(judge):
    assert overall(judge({"cafe\u0301.mp4": [0.0, 1.0]}, [], "caf\xe9.mp4,1,1,x"))["frame AUC"] == 1


def test_a_table_without_labels_is_reported(judge):
    assert "holds no labels" in judge({"a": [0.0, 1.0]}, [], "").notes[0]


def test_labels_for_other_videos_are_reported(judge):
    assert "typo.mp4" in judge({"a": [0.0, 1.0]}, [], "a,1,1,x\ntypo.mp4,0,1,x").notes[0]


@pytest.mark.parametrize(
    ("labels", "cause"),
    [
        ("a.mp4,0,1,x", "line 2: 'a.mp4' may be"),
        ("c.mp4,0,1,x", "no label names a video"),
        ("x/a.mp4,5,1,x", "line 2: the last frame comes before"),
        ("x/a.mp4,-1,1,x", "line 2: frames count from 0"),
    ],
)
def test_wrong_labels_are_refused(judge, labels, cause):
    with pytest.raises(UsageError, match=cause):
        judge({"x/a.mp4": [0.0], "y/a.mp4": [0.0]}, [], labels)
