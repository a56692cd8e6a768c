import os
import subprocess
import sys
import zipfile
from pathlib import Path

import cv2
import numpy as np
import pytest
from hatchling.builders.wheel import WheelBuilder
from support.engine import command

from watchgraph import Results
from watchgraph.scene import Person, Scene, travel

EXAMPLES = Path(__file__).parents[2] / "examples"

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def footage(tmp_path_factory):
    """One person crosses to the right, and meets one who crosses to the left, lower down."""
    people = [Person(travel(1, (-0.1, 0.5), (1.1, 0.5))), Person(travel(3, (1.1, 0.85), (-0.1, 0.85)))]
    path = tmp_path_factory.mktemp("examples") / "yard.mp4"
    Scene(people, seconds=16, noise=1).save(path, 320, 240, 10)
    return path


def test_the_heatmap(footage, tmp_path):
    assert command("run", EXAMPLES / "heatmap" / "graph.yaml", footage, "-o", tmp_path).returncode == 0
    picture = cv2.imread(str(Results(tmp_path).folder_of() / "heatmap.jpg")).astype(int)
    redness = np.median(picture[..., 2] - picture[..., 0], axis=1)
    assert min(redness[[120, 204]]) > max(redness[[30, 165]]) + 50


def test_the_crowding_alarm_as_an_installed_package(footage, tmp_path):
    [wheel] = WheelBuilder(str(EXAMPLES / "crowding")).build(directory=str(tmp_path), versions=["standard"])
    zipfile.ZipFile(wheel).extractall(tmp_path / "site")
    environment = {"PYTHONPATH": os.pathsep.join([str(tmp_path / "site"), *sys.path])}
    for most, raised in [(2, []), (1, [("crowding", (1, 2))])]:
        words = [EXAMPLES / "crowding" / "graph.yaml", footage, "-o", tmp_path / "out", f"--set=most={most}"]
        assert command("run", *words, env=environment).returncode == 0
        assert [(event.kind, event.tracks) for event in Results(tmp_path / "out").events] == raised


def test_from_footage_to_a_table(footage, tmp_path):
    printed = subprocess.check_output(
        [sys.executable, EXAMPLES / "footage_to_table.py", footage], cwd=tmp_path, text=True
    )
    assert [line.split()[:2] for line in printed.splitlines()[1:]] == [["1", "yard.mp4"], ["2", "yard.mp4"]]
