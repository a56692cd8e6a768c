"""Results of format 2 keep opening, with version 1 of the index and of `report.json`.

`format_2/` holds a site file, and what `anomaly` made with it from rendered footage, with the paths made
relative and a reviewer's mark added. Never write them again: a new format gets a folder of its own.
"""

import json
import shutil
from pathlib import Path

import pytest
from support.questions import across, recording, records_of

from watchgraph import IndexWriter, Results, load_site
from watchgraph.results.marks import read_marks
from watchgraph.review.findings import Findings

STORED = Path(__file__).with_name("format_2")


@pytest.fixture
def results(tmp_path, monkeypatch):
    """Away from any site file, so that names come from the run's own copy."""
    monkeypatch.chdir(tmp_path)
    return Results(STORED / "results")


def test_the_site_file_and_the_run_s_copy_of_it(results):
    site = load_site(STORED / "site.yaml")
    assert site.rules["wrong_way"]["hours"] == "22:00-06:00"
    assert (results.status.site.timezone, results.status.site.rules) == ("Europe/London", site.rules)


def test_the_account(results):
    assert [(stretch.state, stretch.seconds) for stretch in results.status.account] == [
        ("analysed", 6),
        ("not recorded", 54),
        ("analysed", 4),
        ("not recorded", 56),
        ("unreadable", 0),
    ]


def test_events_near_misses_and_movement(results):
    assert [(event.kind, event.tracks) for event in results.events] == [
        ("running", (2,)),
        ("wrong_way", (2,)),
    ]
    assert [(row.start_time, row.score) for row in results.near_misses] == [
        ("2027-07-05T22:01:00.300+01:00", 0.446)
    ]
    assert [row.end_s for row in results.movement] == [5.1, 3.3]


def test_the_index(results):
    found = results.find()
    assert (found["color"].tolist(), found["id"].tolist()) == (["red", "blue", "green"], [1, 2, 1])
    assert all((results.folder / picture).is_file() for picture in found["picture"])
    assert results.find(in_="step", label="person")["track"].tolist() == [1]
    assert results.find(like=1)["similarity"] == pytest.approx([0.734, 0.717], abs=1e-3)
    counts = results.count(cross="gate", to="2027-07-05T21:01Z")
    assert (counts["forward"].tolist(), counts["backward"].tolist()) == ([1], [1])


def test_a_live_run_can_go_on_with_the_index(results, tmp_path):
    shutil.copytree(results.folder, tmp_path / "out")
    writer = IndexWriter(tmp_path / "out")
    writer.add(records_of([across(1)], recording()).result)
    writer.flush()
    assert sorted(Results(tmp_path / "out").find(cross="gate")["track"]) == [1, 2, 3, 4]


def test_the_findings_and_the_marks(results):
    findings = Findings.from_dict(json.loads((results.folder / "report.json").read_bytes()))
    assert (findings.event_count, len(findings.cards)) == (2, 3)
    [mark] = read_marks(results.folder / "marks.csv")
    assert (mark.kind, mark.first_frame, mark.verdict, mark.note) == ("running", 26, "confirmed", "=seen")
