"""The page with `watchgraph review` behind it, in a real browser."""

import json
import shutil
from datetime import UTC, datetime, timedelta

import pytest
from playwright.sync_api import expect
from support.browser import at_full_speed, click_timeline, comes_to_rest_on, has_said, press_on_timeline
from support.questions import Walk, across, records_of
from support.review import event, results_for, rows_of, serving
from support.videos import RATE, numbered, write_video

from watchgraph import Events, Gap, IndexWriter, Results, load_site

pytestmark = pytest.mark.slow

WALKS = [
    across(0.2, 0.4, color="red", look=(1, 0)),
    across(0.5, 0.8, backward=True, color="blue", look=(0, 1)),
    Walk([(1, 0.1, 0.9), (4, 0.2, 0.9)], "car", color="white", look=(1, 1)),
    across(3, 0.4, color="red", look=(1, 0.1)),
]


def film(root, second, suffix=".mp4", **options):
    path = root / "in" / "door" / f"door_20270105_2200{second:02}{suffix}"
    write_video(
        path, range(second * RATE, (second + 5) * RATE), draw=lambda n: numbered(n, 640, 480), **options
    )


def analyse(root, *spans):
    def found(video):
        if video.files[0].start_time.second:
            return {}
        if not (root / "out" / "index").exists():
            index = IndexWriter(root / "out")
            index.add(records_of(WALKS, video).result)
            index.flush()
        return {"events": Events(tuple(event(video, *span) for span in spans))}

    return results_for(root / "out", root / "in", found)


@pytest.fixture(scope="module")
def footage(tmp_path_factory):
    """Ten seconds of HEVC and AVI, a hole of ten, and five more."""
    root = tmp_path_factory.mktemp("footage")
    film(root, 0, codec="libx265"), film(root, 5, ".avi", codec="mpeg4"), film(root, 20, ".ts")
    return root / "in"


@pytest.fixture
def root(tmp_path, page, footage):
    shutil.copytree(footage, tmp_path / "in")
    with serving(analyse(tmp_path, (1, 2, 0.9), (6, 7, 0.7))) as address:
        page.goto(address)
        yield tmp_path
        page.goto("about:blank")


def test_any_moment_plays_with_boxes_across_files_and_holes(page, root):
    for presses, second in ((2, 3), (4, 7)):
        press_on_timeline(page, *["ArrowRight"] * presses)
        expect(page.locator("#title")).to_have_text(f"2027-01-05 22:00:0{second} · door")
        comes_to_rest_on(page, range(second * RATE - 1, second * RATE + 2))
    press_on_timeline(page, *["ArrowLeft"] * 3)
    expect(page.locator("#boxes text")).to_have_text(["vehicle", "person", "person", "person"])
    page.uncheck("#show-boxes")
    expect(page.locator("#boxes *")).to_have_count(0)
    at_full_speed(page)
    page.evaluate("said = []")
    page.keyboard.press("Space")
    has_said(page, "source", "220005.avi")
    click_timeline(page, "door", 9 / 25)
    has_said(page, "remark", "Skipped 10 s: not recorded")
    has_said(page, "source", "door/door_20270105_220020.ts at 0:0")


def test_playing_goes_on_past_damage_within_a_file(page, tmp_path):
    times = [frame / RATE + 3 * (frame >= 20) for frame in range(40)]

    def damage(run):
        run.videos[0].gaps = [Gap(1, 4, "packets are lost")]

    video = write_video(tmp_path / "a.mkv", range(40), times=times)
    with serving(results_for(tmp_path / "out", video, change=damage)) as address:
        page.goto(address)
        at_full_speed(page)
        press_on_timeline(page, "Enter")
        expect(page.locator("#remark")).to_have_text("The footage of this camera ends here.")
        comes_to_rest_on(page, [39])
        page.goto("about:blank")


def draw(page, button, *points):
    page.click(f"text={button}")
    size = page.locator("#overlay").bounding_box()
    for x, y in points:
        page.click("#overlay", position={"x": x * size["width"], "y": y * size["height"]})


def test_search_draw_and_save(page, root):
    page.click("text=Search objects")
    expect(page.locator("#found")).to_have_text("4 objects")
    expect(page.locator("#chart .partial")).to_have_count(1)
    page.locator("text=More like this").first.click()
    expect(page.locator("#gallery b")).to_have_text(["Person in red", "Person in blue"])
    page.click("#unlike")

    draw(page, "Draw a line", (0.5, 0.99), (0.5, 0.1))
    expect(page.locator("#found-how")).to_have_text("Crossings: 2 with the arrow, 1 against it")
    arrow = page.locator("#shapes path").bounding_box()
    assert arrow["x"] + arrow["width"] / 2 > page.locator("#shapes polygon").bounding_box()["x"] + 5

    draw(page, "Draw a zone", (0.02, 0.7), (0.98, 0.7), (0.98, 0.97), (0.02, 0.97))
    expect(page.locator("#found")).to_have_text("2 objects")
    page.click("#drawing-done")
    page.select_option("#search [name=label]", "person")
    expect(page.locator("#gallery b")).to_have_text(["Person in blue"])
    page.fill("#saving input", "<b>step")
    page.click("text=Save as a rule")
    expect(page.locator("#shapes text")).to_have_text("<b>step")
    site = load_site(root / "out" / "site.yaml")
    assert site.rules == {"<b>step": {"camera": "door", "label": "person", "in": "<b>step"}}
    assert Results(root / "out").find(site=site.path, **site.rules["<b>step"])["color"].tolist() == ["blue"]

    page.evaluate("void (window.confirm = () => true)")
    page.click("#site-entries summary")
    page.locator("#site-entries button").first.click()
    expect(page.locator("#saved")).to_contain_text("delete that rule first")
    for left in (1, 0):
        page.locator("#site-entries button").last.click()
        expect(page.locator("#site-entries li")).to_have_count(left)
    assert "step" not in site.path.read_text()

    page.fill("#search [name=hours]", "soon")
    page.keyboard.press("Enter")
    expect(page.locator("#found-how")).to_contain_text("'hours' are two different times of day")
    page.set_viewport_size({"width": 360, "height": 740})
    assert page.evaluate("document.documentElement.scrollWidth") <= 360


def test_mark_and_export(page, root):
    page.keyboard.type("jc")
    page.fill("#marking [name=note]", "the <i>cleaner")
    page.keyboard.press("Enter")
    page.keyboard.type("jf")
    expect(page.locator("#list .verdict")).to_have_text(["confirmed", "false"])
    marks = [(row["verdict"], row["note"]) for row in rows_of(root / "out" / "marks.csv")]
    assert marks == [("confirmed", "the <i>cleaner"), ("false", "")]
    page.reload()
    page.click("#tabs >> text=Marks")
    expect(page.locator("#marked")).to_contain_text("the <i>cleaner")

    page.click("#export")
    page.fill("#export-form [name=end]", "2027-01-05T22:00:03")
    page.click("#export-form [name=go]")
    with page.expect_download() as download:
        page.locator("#exported a").first.click()
    [exported] = (root / "out" / "exports").glob("*.mp4")
    assert download.value.path().read_bytes() == exported.read_bytes()


def test_a_live_folder_shows_its_cameras_and_new_events(page, root):
    def report(age=0, **camera):
        now = (datetime.now(UTC) - timedelta(seconds=age)).isoformat()
        (root / "out" / "live").mkdir(exist_ok=True)
        state = {"camera": "door", "state": "watching", "detail": "", "since": now, "updated": now}
        (root / "out" / "live" / "door.json").write_text(json.dumps(state | camera))

    alert = {"camera": "door", "kind": "fight", "state": "start", "score": 0.95, "reason": "Two people."}
    report(events=[alert | {"start_time": "2027-01-05T22:00:08+01:00", "end_time": None}])
    expect(page.locator("#cameras")).to_have_text("door watching")
    expect(page.locator("#alerts")).to_contain_text("Two people.")
    page.keyboard.type("jj")
    analyse(root, (1, 2, 0.9), (6, 7, 0.7), (8, 9, 0.95))
    expect(page.locator("h1")).to_contain_text("3 events")
    expect(page.locator("#just-now")).to_be_hidden()
    expect(page.locator(".card[aria-current] .score")).to_have_text("0.70")
    report(age=60)
    expect(page.locator("#cameras")).to_contain_text("not running")
