"""The report, in a real browser."""

import shutil
from dataclasses import replace
from datetime import timedelta

import pytest
from playwright.sync_api import expect, sync_playwright
from support.review import NIGHT, OFF_THE_NETWORK, drive, drive_run, event, record, write_week

from watchgraph import Events, Gap, RunStatus, Score, Tracks, VideoStatus
from watchgraph.core.status import NotRecorded
from watchgraph_nodes.sink.clips import WriteClips
from watchgraph_nodes.sink.report import WriteReport
from watchgraph_nodes.sink.routes import DrawRoutes
from watchgraph_nodes.sink.scores import WriteScores
from watchgraph_nodes.sink.thumbnails import WriteThumbnails

CHROMIUM = shutil.which("chromium")
MARKUP = "<b>x</b></script><img src=x onerror=alert(1)>"
AWKWARD = "入口 caméra 50%d [0@1] #1.MP4"
NOTE_FRAMES = """
    window.shown = [];
    const note = (_, frame) => (shown.push(frame.mediaTime), player.requestVideoFrameCallback(note));
    addEventListener("DOMContentLoaded", () => player.requestVideoFrameCallback(note));
    addEventListener("loadstart", () => (shown = []), true);
"""

pytestmark = [pytest.mark.slow, pytest.mark.skipif(not CHROMIUM, reason="no chromium on PATH")]


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM, args=OFF_THE_NETWORK)


@pytest.fixture
def page(browser):
    """Fails its test on any error in the page, or any request that leaves the disk."""
    page = browser.new_page(viewport={"width": 1280, "height": 900}, timezone_id="Asia/Tokyo")
    page.add_init_script(NOTE_FRAMES)
    faults = []
    page.on("console", lambda message: message.type == "error" and faults.append(message.text))
    page.on("pageerror", lambda error: faults.append(str(error)))
    page.on("dialog", lambda dialog: (faults.append("a dialog"), dialog.dismiss()))
    page.on("request", lambda sent: sent.url.startswith(("file:", "data:")) or faults.append(sent.url))
    yield page
    page.close()
    assert not faults


def reviewed(video, folder, *events):
    events = Events(events)
    tracks = [(n / 2, Tracks.of([[20 * n, 60, 20, 40]], [1])) for n in range(10)]
    scores = [(n / 2, Score(n / 20, terms={MARKUP: n / 20})) for n in range(10)]
    return video, {
        "events": events,
        "clips": drive(WriteClips(), video, folder, events=events),
        "thumbnails": drive(WriteThumbnails(), video, folder, events=events),
        "routes": drive(DrawRoutes(), video, folder, tracks, events=events),
        "scores": drive(WriteScores(), video, folder, scores),
        "movement": events,
    }


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    """Four events of two cameras and a file with no clock, in a folder that has been moved."""
    root = tmp_path_factory.mktemp("report")
    door = record(root, AWKWARD, "b.mp4", camera="door", clock=NIGHT)
    yard = record(root, "c.mp4", camera=MARKUP, clock=NIGHT + timedelta(seconds=15))
    loose = record(root, "d.mp4")
    loose = replace(loose, files=(replace(loose.files[0], name="<b>x.mp4"),))
    out = root / "out"
    videos = [
        reviewed(door, out, event(door, 1, 2, 0.9), event(door, 4, 6, 0.6, "scuffle")),
        reviewed(yard, out, event(yard, 1, 2, 0.7, MARKUP, MARKUP, shares={MARKUP: 1.0})),
        reviewed(loose, out, event(loose, 3, 4, 0.8)),
    ]
    run = RunStatus(command=f"watchgraph run anomaly '{MARKUP}'", node_seconds={MARKUP: 1.5})
    run.videos.append(VideoStatus("broken.mp4", "", "", "failed", error=MARKUP))
    run.videos.append(
        VideoStatus("cut.mp4", "", "", "partial", gaps=[Gap(13, 24, "cut short")], duration_s=24)
    )
    run.videos.append(VideoStatus("e.mkv", "", "", "complete", pauses=[Gap(5, 65, "")], duration_s=70))
    run.not_recorded.append(NotRecorded("door", "2027-01-05T22:00:10", "2027-01-05T23:00:10"))
    drive_run(WriteReport(), out, videos, run)
    return (out.rename(root / "moved here") / "report.html").as_uri()


def scores(page):
    return page.locator("#list li:not([hidden]) .score").all_text_contents()


def plays(page, name):
    """Wait until the file `name` is playing, and return the time at which it began."""
    page.wait_for_function(
        "name => decodeURIComponent(player.currentSrc).endsWith(name) && shown.length > 3", arg=name
    )
    return page.evaluate("shown[1]")


def click_timeline(page, lane, share):
    canvas = page.locator(".lane", has_text=lane).locator("canvas")
    canvas.click(position={"x": canvas.bounding_box()["width"] * share, "y": 30})


def test_the_top_says_what_was_read_and_what_was_not(page, report):
    page.goto(report)
    expect(page.locator("h1")).to_have_text("4 events in 43 s of footage")
    top = page.locator("header").inner_text()
    for said in ("broken.mp4 (not read at all)", "0:13 to 0:24", "1 h 1 min not recorded", "moved 4 times"):
        assert said in top


def test_users_text_stays_text_and_every_link_works(page, report):
    page.goto(report)
    page.locator(".card").nth(2).click()
    for place in ("#unread", "#list", "#title", "#reason", "#shares", "#legend", "#lanes", "#command"):
        expect(page.locator(place)).to_contain_text(MARKUP)
    assert not page.locator("b:not(.kind), img[onerror]").count()
    page.wait_for_function(
        "[...document.querySelectorAll('.card img, .routes img')].every(i => i.naturalWidth)"
    )
    assert page.locator(".card img, .routes img").count() == 4 + 3


def test_keys_step_through_clips_that_play(page, report):
    page.goto(report)
    page.keyboard.press("j")
    plays(page, "d.mp4/clips/00h00m03s_running.mp4")
    page.keyboard.press("k")
    plays(page, f"{AWKWARD}/clips/door_2027-01-05_22-00-01_running.mp4")
    page.keyboard.press("Space")
    assert page.evaluate("player.paused")
    page.keyboard.press("/")
    page.keyboard.type("jk")
    assert scores(page) == []


def test_m_steps_through_movement_in_the_original(page, report):
    page.goto(report)
    for _ in range(3):
        page.keyboard.press("m")
    assert plays(page, "/c.mp4") >= 1
    page.keyboard.press("Shift+M")
    expect(page.locator("#title")).to_have_text("2027-01-05 22:00:04 · door")


def test_m_keeps_to_the_chosen_clock_times(page, report):
    page.goto(report)
    page.fill("[name=clockFrom]", "2027-01-05T22:00:12")
    page.keyboard.press("Escape")
    for _ in range(2):
        page.keyboard.press("m")
        expect(page.locator("#source")).to_have_text("c.mp4 at 0:01")


def test_the_keys_work_after_a_click_on_a_control(page, report):
    page.goto(report)
    page.locator("[name=score]").click(position={"x": 2, "y": 16})
    page.keyboard.press("j")
    expect(page.locator("#source")).to_have_text("<b>x.mp4 at 0:03")
    page.click("#next")
    page.keyboard.press("Space")
    expect(page.locator("#source")).to_have_text("c.mp4 at 0:01")
    assert page.evaluate("player.paused")


def test_without_clips_space_plays_the_original(page, tmp_path):
    video = record(tmp_path, "a.mp4")
    drive_run(WriteReport(), tmp_path, [(video, {"events": Events((event(video, 3, 4),))})])
    page.goto((tmp_path / "report.html").as_uri())
    page.keyboard.press("Space")
    assert plays(page, "/a.mp4") >= 1


def test_filters(page, report):
    page.goto(report)
    assert scores(page) == ["0.90", "0.80", "0.70", "0.60"]
    for name, value, left in [
        ("kind", "running", ["0.90", "0.80"]),
        ("kind", MARKUP, ["0.70"]),
        ("camera", "door", ["0.90", "0.60"]),
        ("score", "0.7", ["0.90", "0.80", "0.70"]),
        ("words", "CAMÉRA scuffle", ["0.60"]),
        ("clockFrom", "2027-01-05T22:00:05", ["0.70", "0.60"]),
        ("clockTo", "2027-01-05T22:00:03", ["0.90"]),
        ("offsetTo", "0:02", ["0.90", "0.70", "0.60"]),
    ]:
        control = page.locator(f"[name={name}]")
        control.select_option(value) if name in ("kind", "camera") else control.fill(value)
        assert scores(page) == left, name
        page.click("#reset")
    page.select_option("[name=order]", "time")
    assert scores(page) == ["0.90", "0.60", "0.70", "0.80"]


def test_a_click_on_the_timeline_goes_to_the_moment(page, report):
    page.goto(report)
    click_timeline(page, "door", 5 / 20)
    assert 2.9 <= plays(page, "_scuffle.mp4") <= 5
    click_timeline(page, "door", 8.5 / 20)
    assert 3.4 <= plays(page, "/b.mp4") <= 5
    click_timeline(page, "door", 12 / 20)
    expect(page.locator("#blank")).to_have_text("Nothing was recorded at this time.")


def test_dragging_on_the_timeline_narrows_the_time(page, report):
    page.goto(report)
    canvas = page.locator(".lane", has_text="door").locator("canvas")
    ends = [{"x": canvas.bounding_box()["width"] * time / 20, "y": 30} for time in (3.5, 7.5)]
    canvas.drag_to(canvas, source_position=ends[0], target_position=ends[1])
    assert scores(page) == ["0.60"]
    page.click("#zoom-out")
    assert len(scores(page)) == 4


def test_it_fits_a_phone_in_the_dark(page, report):
    page.set_viewport_size({"width": 360, "height": 740})
    page.emulate_media(color_scheme="dark")
    page.goto(report)
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
    expect(page.locator("body")).to_have_css("background-color", "rgb(16, 19, 24)")


def test_footage_that_was_not_read_is_not_called_quiet(page, tmp_path):
    run = RunStatus(videos=[VideoStatus("a.mp4", "", "", "failed", "door", NIGHT.isoformat(), error="empty")])
    drive_run(WriteReport(), tmp_path, [], run)
    page.goto((tmp_path / "report.html").as_uri())
    expect(page.locator("h1")).to_have_text("Nothing could be read")
    assert "No events" not in page.inner_text("body")


def test_only_the_highest_events_are_listed_and_all_are_counted(page, tmp_path, monkeypatch):
    monkeypatch.setattr("watchgraph_nodes.sink.report.MOST_EVENTS", 3)
    videos = [record(tmp_path, name, seconds=1) for name in ("a.mp4", "b.mp4")]
    found = [
        (video, {"events": Events(tuple(event(video, 0, 0.5, score) for score in some))})
        for video, some in zip(videos, [(0.6, 0.9, 0.5, 0.7), (0.55, 0.8)], strict=True)
    ]
    drive_run(WriteReport(), tmp_path, found)
    page.goto((tmp_path / "report.html").as_uri())
    assert scores(page) == ["0.90", "0.80", "0.70"]
    expect(page.locator("h1")).to_contain_text("6 events")


def test_a_week_of_three_cameras_is_a_small_page(page, tmp_path):
    path = write_week(tmp_path)
    assert path.stat().st_size < 3e6
    page.goto(path.as_uri())
    assert page.locator(".card").count() == 1000 and page.locator("canvas").count() == 3
    page.select_option("[name=camera]", "door")
    assert len(scores(page)) == 334 and page.locator("canvas").count() == 1
