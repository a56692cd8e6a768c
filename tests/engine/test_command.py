import json
import shlex
import subprocess
import sys
import time
from pathlib import Path
from xml.etree import ElementTree

import jsonschema
import numpy as np
import pytest
import yaml
from support.engine import WATCHGRAPH, command, flat_video, graph, probe, tables

from watchgraph import VideoWriter
from watchgraph.cli.main import main
from watchgraph.core.yamlfile import read_yaml
from watchgraph.graph.document import shipped_graphs


@pytest.fixture
def cli(capsys, monkeypatch):
    """The command, in this process: its status, and what it printed on each stream."""

    def call(*words):
        monkeypatch.setattr(sys, "argv", ["watchgraph", *map(str, words)])
        monkeypatch.setattr("signal.signal", lambda *_: None)
        with pytest.raises(SystemExit) as end:
            main()
        return (end.value.code, *capsys.readouterr())

    return call


@pytest.fixture
def saved(tmp_path):
    def save(description):
        (tmp_path / "graph.yaml").write_text(yaml.safe_dump(description, sort_keys=False))
        return tmp_path / "graph.yaml"

    return save


@pytest.mark.parametrize(
    "address",
    [
        "rtsp://me:hunter2@cam.example/1",
        "https://me:a/b@hunter2@cam.example",
        "ftp://me:a hunter2@cam.example",
        "http://cam.example/?user=me&password=hunter2",
    ],
)
@pytest.mark.parametrize(
    "line", ["{}", "find {}", "find out {}", "eval events {}", "check {}", "check motion --set {}"]
)
def test_no_error_repeats_a_password(cli, line, address):
    status, printed, errors = cli(*(word.format(address) for word in line.split()))
    assert status == 2
    assert "hunter2" not in printed + errors


def test_a_missing_extra_is_named(cli, monkeypatch, tmp_path):
    results = Path(__file__).parents[1] / "stored/format_1/results"
    monkeypatch.setitem(sys.modules, "trackeval.metrics", None)
    (tmp_path / "door_20270105_220000.txt").write_text("1,1,10,10,20,40\n")
    status, _, errors = cli("eval", "tracks", results, "--truth", tmp_path)
    assert (status, errors) == (
        2,
        "error: `eval tracks` needs trackeval: install watchgraph with its extra `eval`.\n",
    )


def test_exit_status_and_one_line_errors(cli, saved, footage, out):
    file = saved(graph())
    status, printed, errors = cli("run", file, footage, "-o", out)
    assert (status, errors) == (0, "")
    assert "0:12.0 of 3 videos" in printed
    (footage / "[red]\x1b[2Jx.mp4").write_text("no video")
    status, _, errors = cli("run", file, footage, "-o", out)
    assert status == 1
    assert errors.startswith("failed: [red]")
    assert "\x1b" not in errors
    assert errors.count("\n") == 1
    for wrong in (["--set", "video.sise=1"], ["--set", "video"], ["--workers", "0"], [footage / "gone.mp4"]):
        status, _, errors = cli("run", file, footage, "-o", out, *wrong)
        assert (status, errors.count("\n")) == (2, 1)


def test_the_recorded_command_repeats_the_run(cli, saved, footage, out):
    cli(
        "run",
        saved(graph(plus=probe("Plus", "level"))),
        footage / "a.mkv",
        "-o",
        out,
        "--set",
        "plus.amount=4",
        "--to",
        "2",
    )
    first = tables(out)
    assert cli(*shlex.split(json.loads((out / "run.json").read_text())["command"])[1:])[0] == 0
    assert tables(out) == first


def test_show_prints_a_graph_to_start_from_and_draws_it(cli, saved, tmp_path):
    (tmp_path / "mine.yaml").write_text(cli("show", "motion")[1])
    assert cli("check", tmp_path / "mine.yaml")[0] == 0
    file = saved(graph(brightest=probe("Brightest", "gray")))
    assert '-->|"Gray"|' in cli("show", file, "--format", "mermaid")[1]
    assert "'brightest' must see the pixels" in "".join(
        ElementTree.fromstring(cli("show", file, "--format", "svg")[1]).itertext()
    )
    assert "not split" in cli("show", file)[2]


def test_nodes_come_from_the_declarations(cli):
    status, printed, errors = cli("nodes")
    assert (status, errors) == (0, "")
    assert "image.gray" in printed
    assert "frame: Frame" in cli("nodes", "image.gray")[1]
    assert "128" in cli("nodes", probe("Threshold")["use"])[1]
    assert cli("nodes", "image.grey")[0] == 2


def test_the_schema_takes_the_shipped_graphs_and_refuses_a_wrong_setting(cli):
    checker = jsonschema.Draft7Validator(json.loads(cli("schema")[1]))
    for path in shipped_graphs().values():
        checker.validate(read_yaml(path))
    assert not checker.is_valid({"nodes": {"gray": {"use": "image.gray", "sise": 3}}})
    assert not checker.is_valid({"nodes": {"gray": {"use": "image.gray", "size": -3}}})


def test_cache_shows_and_clears(cli, saved, footage, out):
    cli("run", saved(graph()), footage, "-o", out)
    assert "19 pieces" in cli("cache")[1]
    assert " 0 pieces" in cli("cache", "--clear")[1]


def test_verbose_shows_where_a_result_became_empty(cli, saved, footage, out):
    nodes = {
        "mask": probe("Threshold", "gray", level=255),
        "area": probe("Area", "mask"),
        "odd": probe("Odd", "area"),
    }
    for _ in ("fresh", "cached"):
        printed = cli("run", saved(graph(**nodes)), footage, "-o", out, "-v")[1]
        rows = {line.split()[0]: " ".join(line.split()[3:]) for line in printed.splitlines()}
        assert (rows["mask"], rows["odd"]) == ("120 mask: 120, all empty", "120 int: nothing")


def test_help_imports_nothing_heavy():
    program = "import sys, watchgraph.cli.main; print({'numpy', 'pydantic', 'av', 'ray'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "set()\n"
    assert command("--version").stdout.startswith("watchgraph 0.")


@pytest.mark.slow
def test_a_broken_plugin_is_named_and_harms_no_other(tmp_path):
    (tmp_path / "cracked-1.dist-info").mkdir()
    (tmp_path / "cracked-1.dist-info" / "METADATA").write_text("Name: cracked\nVersion: 1\n")
    entries = "[watchgraph.nodes]\ncracked = cracked\nimage = cracked\ncracked.one = cracked:One\n"
    (tmp_path / "cracked-1.dist-info" / "entry_points.txt").write_text(entries)
    (tmp_path / "cracked.py").write_text("import a_library_that_is_missing")
    environment = {"PYTHONPATH": str(tmp_path)}
    listing = command("nodes", "image", env=environment)
    assert listing.returncode == 0
    assert "image.gray" in listing.stdout
    assert "'cracked.one' is broken: ModuleNotFoundError" in listing.stderr
    assert command("check", "motion", env=environment).returncode == 0


@pytest.mark.slow
def test_after_kill_9_the_same_command_continues(saved, footage, out, tmp_path):
    stuck, log = tmp_path / "stuck", tmp_path / "log"
    file = saved(graph(log=log, trouble=probe("Trouble", "level", how="hang", once=str(stuck))))
    process = subprocess.Popen([WATCHGRAPH, "run", file, footage, "-o", out])
    while not stuck.exists():
        assert process.poll() is None
        time.sleep(0.05)
    process.kill()
    process.wait()
    assert not (out / "run.json").exists()
    log.write_text("")
    assert "6 of 12 segments from the cache" in command("run", file, footage, "-o", out).stdout
    assert log.read_text().splitlines()[1] == "b.mkv 20"
    command("run", file, footage, "-o", tmp_path / "clean", "--no-cache")
    assert tables(out) == tables(tmp_path / "clean")


def test_the_summary_lists_all_time_without_footage(cli, saved, tmp_path, out):
    flat_video(tmp_path / "in" / "door_20270105_230000.mkv", [0] * 10)
    with VideoWriter(tmp_path / "in" / "door_20270105_220000.mp4", 32, 24, 10) as writer:
        for step in [*range(20), *range(100, 120)]:
            writer.write(np.zeros((24, 32), np.uint8), step / 10)
    status, printed, _ = cli("run", saved(graph()), tmp_path / "in", "-o", out)
    assert status == 0
    assert "Analysed 0:05.0 of 2 videos" in printed
    assert "door from 2027-01-05 22:00:02 to 2027-01-05 22:00:10" in printed
    assert "door from 2027-01-05 22:00:12 to 2027-01-05 23:00:00" in printed
