"""The report, in a real browser."""

from dataclasses import replace
from datetime import timedelta

import cv2
import pytest
from playwright.sync_api import expect
from support.browser import at_full_speed, click_timeline, comes_to_rest_on, plays, press_on_timeline, scores
from support.review import NIGHT, drive, drive_run, event, record, results_for, write_week
from support.videos import RATE, numbered, write_video

from watchgraph import Events, Gap, RunStatus, Score, Tracks, VideoStatus
from watchgraph_nodes.sink.clips import WriteClips
from watchgraph_nodes.sink.report import WriteReport
from watchgraph_nodes.sink.routes import DrawRoutes
from watchgraph_nodes.sink.scores import WriteScores
from watchgraph_nodes.sink.thumbnails import WriteThumbnails

MARKUP = "<b>x</b></script><img src=x onerror=alert(1)>"
AWKWARD = "入口 caméra 50%d [0@1] #1.MP4"

pytestmark = pytest.mark.slow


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
    cut = [Gap(13, 24, "cut short")]
    run.videos.append(VideoStatus("cut.mp4", "", "", "partial", gaps=cut, duration_s=24))

    def cover(run):
        run.videos[-2].blind = [Gap(3, 5, "the camera is covered")]

    drive_run(WriteReport(), out, videos, run, cover)
    return (out.rename(root / "moved here") / "report.html").as_uri()


def test_the_top_says_what_was_read_and_what_was_not(page, report):
    page.goto(report)
    expect(page.locator("h1")).to_have_text("4 events in 31 s of footage")
    for place, said in [
        ("#unread", "broken.mp4 (not read at all)"),
        ("#unread", "cut.mp4 0:13 to 0:24 (11 s) cut short"),
        ("#blind-stretches", "2027-01-05 22:00:18 to 22:00:20 (2 s) c.mp4: the camera is covered"),
        ("#not-recorded", "door 2027-01-05 22:00:10 to 22:00:20 (10 s)"),
        ("header", "moved 4 times"),
    ]:
        expect(page.locator(place)).to_contain_text(said)
    for state in ("unreadable", "blind", "not recorded"):
        expect(page.locator("#legend")).to_contain_text(state)


def test_a_camera_that_died_early_is_not_read_without_loss(page, tmp_path):
    videos = [
        record(tmp_path, f"{name}.mp4", seconds=n, camera=name, clock=NIGHT)
        for name, n in (("a", 1), ("b", 5))
    ]
    drive_run(WriteReport(), tmp_path, [(video, {"events": Events()}) for video in videos])
    page.goto((tmp_path / "report.html").as_uri())
    assert "without loss" not in page.inner_text("header")
    expect(page.locator("#empty")).to_contain_text("a: 1 s analysed, 4 s not recorded")
    page.select_option("#filters [name=camera]", "b")
    expect(page.locator("#empty")).to_have_text("No events. All of this time was analysed.")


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
    plays(page, f"{AWKWARD}/clips/door_2027-01-05_22-00-01_running.mp4")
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
    expect(page.locator("#title")).to_contain_text("· door")
    expect(page.locator("#reason")).to_have_text("Something moved: 2 of 4.")
    click_timeline(page, "door", 12 / 20)
    page.keyboard.press("m")
    expect(page.locator("#reason")).to_have_text("Something moved: 3 of 4.")


def test_m_keeps_to_the_chosen_clock_times(page, report):
    page.goto(report)
    page.fill("[name=clockFrom]", "2027-01-05T22:00:12")
    page.keyboard.press("Escape")
    for _ in range(2):
        page.keyboard.press("m")
        expect(page.locator("#reason")).to_have_text("Something moved: 1 of 1.")


def test_the_keys_work_after_a_click_on_a_control(page, report):
    page.goto(report)
    page.locator("[name=score]").click(position={"x": 2, "y": 16})
    page.keyboard.type("jj")
    expect(page.locator("#source")).to_contain_text("<b>x.mp4")
    page.click("#next")
    page.keyboard.press("Space")
    expect(page.locator("#source")).to_contain_text("c.mp4")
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


def chosen(page):
    return page.locator(".card[aria-current] .score").all_text_contents()


def test_j_starts_over_after_a_change_of_order_and_space_plays_the_focused_card(page, report):
    page.goto(report)
    page.keyboard.type("jj")
    page.select_option("[name=order]", "time")
    page.keyboard.press("Escape")
    page.keyboard.press("j")
    assert chosen(page) == ["0.90"]
    page.locator(".card").nth(1).focus()
    page.keyboard.press("Space")
    plays(page, "_scuffle.mp4")


def test_an_empty_list_says_what_was_seen_and_leaves_no_event_in_the_player(page, report):
    page.goto(report)
    page.select_option("[name=camera]", "door")
    for start, end, said in [
        ("22:00:07", "22:00:08", "No event matches. All of this time was analysed."),
        ("22:00:08", "22:00:12", "door: 2 s analysed, 3 s not recorded"),
        ("22:00:12", "22:00:13", "None of this time was analysed"),
        ("23:00:01", "23:10:01", "out of range: the footage runs from 2027-01-05 22:00:00 to"),
    ]:
        page.fill("[name=clockFrom]", f"2027-01-05T{start}")
        page.fill("[name=clockTo]", f"2027-01-05T{end}")
        expect(page.locator("#empty")).to_contain_text(said)
        assert not chosen(page) and page.is_hidden("#player") and page.is_hidden("#still")
    page.click("#reset")
    page.fill("[name=words]", "nothing says this")
    expect(page.locator("#empty")).to_contain_text("Not read at all, and of unknown length: broken.mp4")


def test_to_includes_its_whole_second_and_near_misses_come_after_the_events(page, tmp_path):
    video = record(tmp_path, "a.mp4", camera="door", clock=NIGHT)
    events = Events((event(video, 2.3, 3),), near_misses=(event(video, 0.5, 1, 0.4),))
    drive_run(WriteReport(), tmp_path, [(video, {"events": events})])
    page.goto((tmp_path / "report.html").as_uri())
    page.keyboard.type("jj")
    expect(page.locator("#title")).to_contain_text("Near miss")
    for second, left in ((2, ["0.80"]), (1, [])):
        page.fill("[name=clockTo]", f"2027-01-05T22:00:0{second}")
        assert scores(page) == left


def test_zooming_one_file_leaves_the_others_alone(page, tmp_path):
    videos = [record(tmp_path, name) for name in ("a.mp4", "b.mp4")]
    found = [(v, {"events": Events((event(v, 0, 0.5, s),))}) for v, s in zip(videos, (0.9, 0.8), strict=True)]
    drive_run(WriteReport(), tmp_path, found)
    page.goto((tmp_path / "report.html").as_uri())
    press_on_timeline(page, "End", "+")
    assert scores(page) == ["0.80"]
    press_on_timeline(page, "0")
    assert scores(page) == ["0.90", "0.80"]


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("late.mp4", {"times": [60 + frame / RATE for frame in range(100)]}),
        ("late.mkv", {"times": [60 + frame / RATE for frame in range(100)]}),
        ("open_gop.mp4", {"options": {"x264-params": "open-gop=1:b-adapt=0:keyint=18"}}),
    ],
)
def test_a_seek_shows_the_picture_of_that_moment(page, tmp_path, name, options):
    out = results_for(tmp_path / "out", write_video(tmp_path / name, **options))
    page.goto((out / "report.html").as_uri())
    for second in (1, 2, 3):
        press_on_timeline(page, "ArrowRight")
        expect(page.locator("#source")).to_have_text(f"{name} at 0:0{second}")
        comes_to_rest_on(page, range(second * RATE - 1, (second + 1) * RATE - 1))
    at_full_speed(page)
    press_on_timeline(page, "Enter")
    expect(page.locator("#remark")).to_have_text("The footage of this camera ends here.")
    comes_to_rest_on(page, [99])


def test_a_seek_far_into_an_mp4_that_begins_late_arrives(page, tmp_path):
    frames = range(60 * RATE)
    video = write_video(tmp_path / "late.mp4", frames, times=[600 + frame / RATE for frame in frames])
    page.goto((results_for(tmp_path / "out", video) / "report.html").as_uri())
    press_on_timeline(page, "Home")
    comes_to_rest_on(page, [0])
    press_on_timeline(page, "End")
    comes_to_rest_on(page, range(59 * RATE - 1, 59 * RATE + 1))
    expect(page.locator("#remark")).to_have_text("")


def test_a_seek_past_the_end_that_the_browser_finds_does_not_start_the_file_again(page, tmp_path):
    out = results_for(tmp_path / "out", write_video(tmp_path / "cut.mp4"))
    write_video(tmp_path / "cut.mp4", range(40))
    page.goto((out / "report.html").as_uri())
    click_timeline(page, "cut", 0.8)
    expect(page.locator("#remark")).to_have_text("The footage of this camera ends here.")
    assert page.evaluate("played") == []


def test_without_clips_an_event_plays_where_it_is_clicked_and_on_into_the_next_file(page, tmp_path):
    video = record(tmp_path, "a.mp4", "b.mp4", seconds=2, camera="door", clock=NIGHT)
    drive_run(WriteReport(), tmp_path, [(video, {"events": Events((event(video, 0.5, 3.9),))})])
    page.goto((tmp_path / "report.html").as_uri())
    click_timeline(page, "door", 3 / 4)
    assert plays(page, "/b.mp4") >= 0.9
    at_full_speed(page)
    click_timeline(page, "door", 1.2 / 4)
    plays(page, "/a.mp4"), plays(page, "/b.mp4")
    expect(page.locator("#clock")).to_have_text("2027-01-05 22:00:04 · door")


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
    assert page.locator("[name=clockFrom]").bounding_box()["width"] > 280
    expect(page.locator("body")).to_have_css("background-color", "rgb(16, 19, 24)")


def test_footage_that_was_not_read_is_not_called_quiet(page, tmp_path):
    run = RunStatus(videos=[VideoStatus("a.mp4", "", "", "failed", "door", NIGHT.isoformat(), error="empty")])
    drive_run(WriteReport(), tmp_path, [], run)
    page.goto((tmp_path / "report.html").as_uri())
    expect(page.locator("h1")).to_have_text("Nothing could be read")
    assert "No events" not in page.inner_text("body")


def test_only_the_highest_events_are_listed_and_all_are_counted(page, tmp_path, monkeypatch):
    monkeypatch.setattr("watchgraph.review.report.MOST_EVENTS", 3)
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
    cv2.imwrite(str(tmp_path / "a.jpg"), numbered(0))
    path = write_week(tmp_path, thumbnail="a.jpg", cameras=3)
    assert path.stat().st_size < 3e6
    page.goto(path.as_uri())
    assert page.locator(".card").count() == 999 and page.locator("canvas").count() == 3
    page.select_option("[name=camera]", "door")
    assert len(scores(page)) == 333 and page.locator("canvas").count() == 1
