"""The manual's commands and code run, in the order of the page, in a folder that holds some footage.

A block that starts with a comment naming a file is saved as that file. Blocks fenced as `text` do not run.
"""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from support.engine import WATCHGRAPH

from watchgraph.graph import reference
from watchgraph.graph.registry import installed_nodes
from watchgraph.scene import RUN, Person, Scene, travel

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page):
    found = re.findall(r"^```(sh|python|yaml)\n(.*?)^```", page.read_text(encoding="utf-8"), re.M | re.S)
    # Installing needs the network, and is what brought these tests about.
    return [(language, text) for language, text in found if not text.startswith("pip install")]


@pytest.fixture(scope="module")
def footage(tmp_path_factory):
    folder = tmp_path_factory.mktemp("manual")
    people = [
        Person(travel(0, (0.2, 0.5), (1.1, 0.5))),
        Person(travel(3, (1.1, 0.8), (-0.1, 0.8), speed=RUN)),
    ]
    Scene(people, seconds=6, noise=1).save(folder / "footage.mp4", 320, 240, 10)
    (folder / "footage").mkdir()
    shutil.copy(folder / "footage.mp4", folder / "footage" / "yard.mp4")
    return folder


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("bash"), reason="needs bash")
@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page)], ids=lambda page: page.name)
def test_the_page_runs(page, footage, tmp_path):
    shutil.copytree(footage, tmp_path, dirs_exist_ok=True)
    environment = os.environ | {"PATH": f"{Path(WATCHGRAPH).parent}{os.pathsep}{os.environ['PATH']}"}
    for language, text in blocks(page):
        if named := re.match(r"# ([\w-]+\.\w+)\n", text):
            (tmp_path / named[1]).write_text(text, encoding="utf-8")
        elif language != "yaml":
            program = ["bash", "-ec"] if language == "sh" else [sys.executable, "-c"]
            done = subprocess.run(
                [*program, text], cwd=tmp_path, env=environment, capture_output=True, text=True
            )
            assert done.returncode == 0, f"{text}\n{done.stdout}\n{done.stderr}"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text(encoding="utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_the_node_reference_is_current():
    nodes = {
        name: kind
        for name, kind in installed_nodes()[0].items()
        if kind.__module__.startswith("watchgraph_nodes")
    }
    written = (ROOT / "docs" / "nodes.md").read_text(encoding="utf-8")
    assert written == reference.markdown(nodes) + "\n", "run: watchgraph nodes --markdown > docs/nodes.md"
