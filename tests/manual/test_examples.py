import csv
import os
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest
from hatchling.builders.wheel import WheelBuilder
from support.engine import command

from watchgraph import Results
from watchgraph.scene import Person, Scene, travel

EXAMPLES = Path(__file__).parents[2] / "examples"

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def footage(tmp_path_factory):
    """One person crosses to the right, and then one to the left."""
    people = [Person(travel(1, (-0.1, 0.5), (1.1, 0.5))), Person(travel(7, (1.1, 0.85), (-0.1, 0.85)))]
    path = tmp_path_factory.mktemp("examples") / "yard.mp4"
    Scene(people, seconds=20, noise=1).save(path, 320, 240, 10)
    return path


def test_the_line_counter(footage, tmp_path):
    assert command("run", EXAMPLES / "line_counter" / "graph.yaml", footage, "-o", tmp_path).returncode == 0
    with (Results(tmp_path).folder_of() / "crossings.csv").open() as file:
        assert [row["towards"] for row in csv.DictReader(file)] == ["right", "left"]


def test_the_loitering_alarm_as_an_installed_package(footage, tmp_path):
    [wheel] = WheelBuilder(str(EXAMPLES / "loitering")).build(directory=str(tmp_path), versions=["standard"])
    zipfile.ZipFile(wheel).extractall(tmp_path / "site")
    environment = {"PYTHONPATH": os.pathsep.join([str(tmp_path / "site"), *sys.path])}
    for seconds, kinds in [(60, set()), (4, {"loitering"})]:
        words = [
            EXAMPLES / "loitering" / "graph.yaml",
            footage,
            "-o",
            tmp_path / "out",
            f"--set=seconds={seconds}",
        ]
        assert command("run", *words, env=environment).returncode == 0
        assert {event.kind for event in Results(tmp_path / "out").events} == kinds


def test_from_footage_to_a_table(footage, tmp_path):
    printed = subprocess.check_output(
        [sys.executable, EXAMPLES / "footage_to_table.py", footage], cwd=tmp_path, text=True
    )
    assert printed.startswith("yard.mp4 complete")
    assert [line.split()[0] for line in printed.splitlines()[3:]] == ["1", "2"]
