"""Running from Python, and what comes back."""

import json

import numpy as np
import pandas
import pytest
from support.engine import graph, levels, probe, tables, written

import watchgraph
from watchgraph import Results, UsageError


def test_an_empty_scene_has_empty_tracks(out):
    results = watchgraph.run("tracks", np.zeros((10, 48, 64), np.uint8), out)
    assert pandas.DataFrame(results.tracks()).shape == (0, 8)


def test_arrays_are_a_video_too(out):
    frames = (np.full((24, 32), value, np.uint8) for value in levels(30))
    results = watchgraph.run(graph(), frames, out, fps=10)
    assert written(results) == levels(30)
    assert results.videos[0].duration_s == 3
    with pytest.raises(UsageError, match="frame 1 has the shape"):
        watchgraph.run(graph(), [np.zeros((24, 32), np.uint8), np.zeros((20, 32), np.uint8)], out)


def test_the_resolved_graph_in_run_json_repeats_the_run(footage, out, tmp_path):
    nodes = {"copies": probe("Plus", "level", each="1,2", amount="${item}"), "sum": probe("Sum", "copies")}
    first = watchgraph.run(graph(**nodes), footage, out)
    assert written(first, "a.mkv")[0] == f"1={levels(1)[0] + 1} 2={levels(1)[0] + 2}"
    watchgraph.run(
        json.loads((out / "run.json").read_text())["graph"], footage, tmp_path / "again", cache=False
    )
    assert tables(tmp_path / "again") == tables(out)


def test_results_open_again_and_go_into_pandas(footage, out):
    watchgraph.run(graph(), footage, out)
    assert pandas.DataFrame(Results(out).videos)["frames"].tolist() == [40, 40, 40]
    content = json.loads((out / "run.json").read_text())
    (out / "run.json").write_text(json.dumps(content | {"format": 99}))
    with pytest.raises(UsageError, match="newer watchgraph"):
        Results(out)


def test_any_output_can_be_saved_without_editing_the_graph(footage, out):
    description = graph(mask=probe("Threshold", "gray"), area=probe("Area", "mask"))
    results = watchgraph.run(description, footage / "a.mkv", out, save=["mask", "level"])
    assert (results.folder_of() / "mask-mask.mp4").stat().st_size > 0
    assert pandas.read_csv(results.folder_of() / "level-int.csv").iloc[:, -1].tolist() == levels(40)
