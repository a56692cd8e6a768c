import csv
import re
import shlex

import pytest
from typer.testing import CliRunner

import watchgraph
from watchgraph.cli.main import app
from watchgraph.demo import STAGED, demo_scene

pytestmark = pytest.mark.slow


def assert_found(events, incidents):
    assert [event.kind for event in events] == [staged.kind for staged in incidents]
    for event, staged in zip(events, incidents, strict=True):
        assert (event.start_s, event.end_s) == pytest.approx((staged.start, staged.end), abs=1)


def test_the_demo_finds_what_was_staged_and_the_commands_that_it_offers_answer(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    done = CliRunner().invoke(app, ["demo", "-o", "my demo"], catch_exceptions=False)
    results = watchgraph.Results("my demo")
    assert_found(results.events, STAGED)
    assert done.exit_code == 0
    assert len(results.find()["track"]) == pytest.approx(len(demo_scene().actors), abs=2)
    *questions, review = (shlex.split(line) for line in re.findall(r"  watchgraph (.*)#", done.output))
    green, waiting, crossings = (CliRunner().invoke(app, [*words, "--csv"]).output for words in questions)
    assert [len(answer.splitlines()) for answer in (green, waiting)] == [2, 2]
    assert int(next(csv.DictReader(crossings.splitlines()))["count"]) == pytest.approx(6, abs=1)
    assert review == ["review", "my demo"]


def test_the_fight_and_the_runner_are_found_at_half_the_size_and_rate_too(tmp_path):
    video = demo_scene().save(tmp_path / "demo.mp4", 320, 240, 12.5)
    results = watchgraph.run("anomaly", video, tmp_path / "out", set={"clips": False}, workers=1)
    assert_found(results.events, STAGED[1:])
