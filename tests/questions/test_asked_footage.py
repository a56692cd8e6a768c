"""Questions and rules, from rendered footage and a site file."""

import pandas
import pytest
from support.detector import BLUE, GREEN, RED, save_detector

import watchgraph
from watchgraph import Reader, UsageError
from watchgraph.scene import Person, Scene

pytestmark = pytest.mark.slow

SITE = """
set: {detector: detector.onnx}
cameras:
  door:
    files: "door*"
    zones: {step: [[0, 0.3], [0.35, 0.3], [0.35, 0.5], [0, 0.5]]}
    lines: {gate: [[0.5, 1], [0.5, 0.55]]}
rules:
  loitering: {in: step, for: %d, label: person}
  wrong_way: {cross: gate, direction: backward, hours: "22:00-06:00"}
"""
STANDS = Person([(0.5, -0.1, 0.4), (3, 0.2, 0.4), (15, 0.2, 0.4), (17.5, -0.1, 0.4)], color=RED)
SWAYS = [(6 + step, 0.5 + 0.025 * (-1) ** step, 0.68) for step in range(5)]
DITHERS = Person([(1, 1.1, 0.68), *SWAYS, (15, -0.1, 0.68)], color=BLUE)
PASSES = Person([(7, -0.1, 0.95), (17, 1.1, 0.95)], color=GREEN)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("asked")
    Scene([STANDS, DITHERS, PASSES], seconds=19, noise=1).save(
        folder / "door_20270105_220000.mp4", 320, 240, 10
    )
    save_detector(folder / "detector.onnx")
    return folder


def run(graph, folder, seconds=10, site=SITE):
    (folder / "site.yaml").write_text(site % seconds)
    [video] = folder.glob("*.mp4")
    return watchgraph.run(graph, video, folder / graph, site=folder / "site.yaml", workers=1)


def raised(results):
    return [event for event in results.events if event.kind in ("loitering", "wrong_way")]


@pytest.mark.parametrize("graph", ["tracks", "anomaly", "motion"])
def test_each_rule_raises_one_event_with_a_clip(graph, folder):
    results = run(graph, folder)
    assert results.complete
    events = raised(results)
    assert [event.kind for event in events] == ["loitering", "wrong_way"]
    assert events[0].end_s - events[0].start_s == pytest.approx(15.2, abs=1)
    assert all((results.folder / event.clip).stat().st_size for event in events)


@pytest.mark.parametrize("graph", ["tracks", "anomaly"])
def test_find_and_count(graph, folder):
    results = run(graph, folder)
    [row] = pandas.DataFrame(results.count(cross="gate")).itertuples()
    assert (row.camera, row.label, row.count, row.forward, row.backward) == ("door", "person", 2, 1, 1)
    [row] = pandas.DataFrame(results.find(in_="step", for_=10)).itertuples()
    assert (row.color, (row.id,)) == ("red", raised(results)[0].tracks)
    assert row.start_s == pytest.approx(raised(results)[0].start_s, abs=0.3)
    assert (results.folder / row.picture).read_bytes().startswith(b"\xff\xd8")
    assert results.find(for_=1)["color"].tolist() == ["red", "blue", "green"]


def test_changing_a_rule_decodes_only_new_clips(folder, monkeypatch):
    run("anomaly", folder)
    spans, frames = [], Reader.frames
    monkeypatch.setattr(
        Reader, "frames", lambda self, span, **how: spans.append(span) or frames(self, span, **how)
    )
    results = run("anomaly", folder, seconds=30)
    assert [event.kind for event in raised(results)] == ["wrong_way"]
    assert results.status.segments_cached == results.status.segments
    assert sum(span.end - span.start for span in spans) < 0.01  # one frame, to draw the routes on anew


def test_a_rule_about_people_needs_a_detector(folder):
    with pytest.raises(UsageError, match="the rule 'loitering': only a detector"):
        run("anomaly", folder, site=SITE.replace("set: {detector: detector.onnx}", ""))
