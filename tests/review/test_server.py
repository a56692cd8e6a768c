"""The server's answers and refusals, without a browser."""

import io
import json
import re
import shutil
import signal
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import av
import httpx
import numpy as np
import pytest
from support.review import event, results_for, rows_of, serving
from support.videos import RATE, number_of, write_video

from watchgraph import ArrayFrame, Events, Results, UsageError, load_site, write_table
from watchgraph.catalog.discover import find_footage
from watchgraph.evaluate.events import evaluate
from watchgraph.review.answers import Review
from watchgraph.review.server import Server

DOOR = "door/door_20270105_220000.mp4"
THRESHOLD = {"use": "events.threshold", "threshold": 0.5, "sensitivity": 1.0, "min_seconds": 0.4}


@pytest.fixture
def client_of():
    """A client whose paths begin below the token."""

    def connect(folder, site=None):
        base = stack.enter_context(serving(folder, site)).replace("?token=", "")
        # The server closes an idle connection, which on a slow machine could meet the next request.
        options = {"headers": {"Connection": "close"}, "trust_env": False, "timeout": 120}
        return stack.enter_context(httpx.Client(base_url=base, **options))

    with ExitStack() as stack:
        yield connect


def data_of(client):
    return json.loads(re.search(r'id="data"[^>]*>(.*?)</script>', client.get("").text, re.S)[1])


def run_again(root, *spans):
    def found(video):
        return {"events": Events(tuple(event(video, *span) for span in spans))}

    def change(run):
        run.graph["nodes"]["events"] = THRESHOLD
        run.files.append("events.csv")
        run.videos[0].frames = 100

    folder = results_for(root / "out", root / "in", found, change)
    header = (
        "video,start_s,end_s,first_frame,last_frame,kind,score,camera,start_time,reason,x,y,w,h,tracks,clip"
    )
    rows = [
        [DOOR, a, b, round(a * RATE), round(b * RATE), "running", score, *[None] * 9] for a, b, score in spans
    ]
    write_table(folder / "events.csv", header.split(","), rows)
    return folder


@pytest.fixture
def folder(tmp_path):
    write_video(tmp_path / "in" / DOOR)
    return run_again(tmp_path, (0.5, 1, 0.9), (2, 2.5, 0.7), (4, 4.5, 0.6))


def test_only_its_own_page_with_the_token_is_answered(client_of, folder):
    client = client_of(folder)
    origin, token, _ = str(client.base_url).rsplit("/", 2)
    assert client.get(f"{origin}/?token={token}").status_code == 200
    assert client.get("run.json", headers={"Host": "localhost:9000"}).status_code == 200
    mark = {"event": data_of(client)["events"][0]["id"], "verdict": "false"}
    refused = [
        *(client.get(origin + path) for path in ("/", "/?token=wrong", "/?token=é", "/api/state")),
        client.get(f"{origin}/run.json?token={token}"),
        *(client.get("", headers={"Host": host}) for host in ("evil.example", "127.0.0.1.evil.example", "")),
        *(
            client.post("api/mark", json=mark, headers={"Origin": origin})
            for origin in ("http://evil.example", "null", "http://127.0.0.1:1")
        ),
    ]
    assert {answer.status_code for answer in refused} == {403}
    assert not any(token in answer.text for answer in refused) and not (folder / "marks.csv").exists()
    assert client.post("api/mark", json=mark, headers={"Origin": origin}).status_code == 200


def test_only_these_results_and_their_footage_are_served(client_of, folder, tmp_path):
    own = folder / Results(folder).videos[0].folder
    own.mkdir(parents=True)
    outside = write_video(tmp_path / "outside.mp4")
    for path in (own / "a.jpg", folder / "mine.jpg", folder / "mine.csv", folder / "site.yaml"):
        path.write_text("")
    (own / "link.mp4").symlink_to(outside)
    client, below = client_of(folder), own.relative_to(folder)
    assert client.get(f"{below}/a.jpg").status_code == 200
    climbing = f"{below}/" + "%2e%2e/" * (len(below.parts) + 1) + "outside.mp4"
    for name in (
        "mine.jpg",
        "mine.csv",
        "site.yaml",
        f"{below}/link.mp4",
        climbing,
        f"%2f{outside}",
        "%00.jpg",
    ):
        assert client.get(name).status_code == 404, name
    assert client.get("api/exported", params={"name": "../run.json"}).status_code == 404
    assert client.get("api/footage", params={"video": outside, "start": 0, "end": 1}).status_code == 400


@pytest.mark.parametrize("query", ["start=nan&end=1", "start=0&end=1e9", "start=2&end=1", "start=0", "x=1"])
def test_a_bad_request_is_refused_in_words(client_of, folder, query):
    answer = client_of(folder).get(f"api/footage?video={DOOR}&{query}")
    assert answer.status_code == 400 and answer.text


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("a.mp4", {"codec": "libx265"}),
        ("a.avi", {"codec": "mpeg4"}),
        ("a.ts", {"times": [3600 + frame / RATE for frame in range(100)]}),
        ("a.h264", {}),
        ("入口 50%d #1 &.mkv", {"pixels": "yuv444p"}),
    ],
)
def test_a_stretch_of_any_format_is_h264_that_fills_its_time(client_of, tmp_path, name, options):
    client = client_of(results_for(tmp_path / "out", write_video(tmp_path / name, **options)))
    answer = client.get("api/footage", params={"video": name, "start": 2.52, "end": 3.5})
    with av.open(io.BytesIO(answer.content)) as container:
        frames = list(container.decode(video=0))
        assert container.streams.video[0].codec_context.name == "h264"
    assert [number_of(ArrayFrame(frame.to_ndarray(format="bgr24"))) for frame in frames] == list(
        range(50, 70)
    )
    assert [frame.time for frame in frames[1:]] == pytest.approx(np.arange(51, 70) / RATE - 2.52, abs=1e-3)


def test_footage_that_has_gone_is_named(client_of, folder, tmp_path):
    (tmp_path / "in" / DOOR).unlink()
    answer = client_of(folder).get("api/footage", params={"video": DOOR, "start": 0, "end": 1})
    assert answer.status_code == 409 and DOOR in answer.text


def mark(client, rank, verdict, note=""):
    asked = {"event": data_of(client)["events"][rank]["id"], "verdict": verdict, "note": note}
    return client.post("api/mark", json=asked).raise_for_status().json()["marks"]


def test_marks_outlast_a_run_and_are_truth_for_eval(client_of, folder, tmp_path):
    client = client_of(folder)
    mark(client, 0, "false"), mark(client, 2, "false"), mark(client, 2, "")
    mark(client, 0, "confirmed", '=cmd, "é"'), mark(client, 1, "false")
    assert [row["note"] for row in rows_of(folder / "marks.csv")] == ['\'=cmd, "é"', ""]
    row = evaluate(Results(folder), folder / "marks.csv").tables["Events"][-1]
    assert [row[name] for name in ("incidents", "caught", "false events", "not marked")] == [1, 1, 1, 1]

    run_again(tmp_path, (4, 4.5, 0.9), (0.3, 1.2, 0.8))
    marks, events = client.get("api/marks").json()["marks"], data_of(client)["events"]
    assert [(m["event"], m["note"]) for m in marks] == [(events[1]["id"], '=cmd, "é"'), (None, "")]


def test_marks_that_went_through_a_spreadsheet_lose_nothing(client_of, folder):
    client, path = client_of(folder), folder / "marks.csv"
    mark(client, 0, "false")
    header, row = path.read_text().replace(",", ";").replace("false", "FALSE").splitlines()
    path.write_bytes(f"\ufeff{header};told\r\n{row.replace('0.5', '0,5')};Sam\r\n".encode())
    mark(client, 1, "confirmed")
    assert [(row["verdict"], row["told"]) for row in rows_of(path)] == [("false", "Sam"), ("confirmed", "")]
    path.write_text(damaged := path.read_text().replace("false", "maybe"))
    with pytest.raises(httpx.HTTPStatusError):
        mark(client, 2, "false")
    assert path.read_text() == damaged


def test_what_each_sensitivity_would_have_raised(client_of, folder):
    scores = np.zeros(100)
    scores[10:21], scores[40:51], scores[45] = 0.7, 0.45, 0.99
    own = folder / Results(folder).videos[0].folder
    own.mkdir(parents=True)
    write_table(
        own / "scores.csv", ["frame", "time_s", "score"], ([n, n / RATE, s] for n, s in enumerate(scores))
    )
    client = client_of(folder)
    mark(client, 0, "confirmed"), mark(client, 1, "false")
    rows = {
        row["sensitivity"]: (row["confirmed"], row["false"])
        for row in client.get("api/sensitivity").json()["rows"]
    }
    assert [rows[value] for value in (0.25, 0.5, 1, 1.5)] == [(0, 0), (1, 0), (1, 0), (1, 1)]


def test_the_site_file_is_saved_but_its_passwords_are_never_served(client_of, folder, tmp_path):
    site = tmp_path / "site.yaml"
    site.write_text("cameras:\n  door: {stream: 'rtsp://a:hunter2@x/1'}\nnotify: ['mqtt://a:hunter2@x/t']\n")
    client = client_of(folder, site)
    saved = client.post("api/save", json={"video": DOOR, "lines": {"gate": [[0.5, 0], [0.5, 1]]}})
    assert saved.json()["shapes"]["door"]["lines"] == load_site(site).cameras["door"].lines != {}
    assert "hunter2" not in saved.text + client.get("").text


def test_a_zone_on_footage_with_no_camera_reaches_the_next_run(client_of, tmp_path):
    video = write_video(tmp_path / "in" / "my [1] clip.mp4")
    write_video(tmp_path / "in" / "other.mp4")
    client = client_of(results_for(tmp_path / "out", video.parent))
    for name in ("a", "b"):
        saved = client.post("api/save", json={"video": video.name, "zones": {name: [[0, 0], [1, 0], [1, 1]]}})
    site = load_site(saved.json()["path"])
    zones = [
        list(site.camera(found.camera).zones) for found in find_footage([video.parent], site=site).recordings
    ]
    assert sorted(zones) == [[], ["a", "b"]]


def test_results_without_report_json_are_drawn_from_their_tables(client_of, folder):
    (folder / "report.json").unlink()
    assert [event["start_s"] for event in data_of(client_of(folder))["events"]] == [0.5, 2, 4]


def test_results_of_the_first_release_open(client_of):
    folder = Path(__file__).parents[1] / "stored" / "format_1" / "results"
    data = data_of(client_of(folder))
    assert len(data["events"]) == len(Results(folder).events) > 0 and data["lanes"][0]["series"]


def test_a_port_that_is_taken_is_refused(folder):
    with serving(folder) as address, pytest.raises(UsageError, match="Choose another --port"):
        Server(Review(folder), httpx.URL(address).port)


@pytest.mark.slow
def test_the_command_prints_its_address_and_ends_quietly(folder):
    command = [shutil.which("watchgraph", path=Path(sys.executable).parent), "review", folder, "--no-browser"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        try:
            address = re.search(r"http://127\.0\.0\.1:\S+", process.stdout.readline())[0]
            assert "3 events" in httpx.get(address, trust_env=False, timeout=60).text
        finally:
            process.send_signal(signal.SIGINT)
        assert (process.communicate()[1], process.returncode) == ("", 0)
