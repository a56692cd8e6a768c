"""The shipped graphs, and `eval follow`."""

from xml.etree import ElementTree

import cv2
import numpy as np
import pytest
from support.targets import film

import watchgraph
from watchgraph import UsageError
from watchgraph.evaluate.follow import Comparison, evaluate, read_truth
from watchgraph.evaluate.plot import line_plot

SVG = "{http://www.w3.org/2000/svg}"


@pytest.fixture(scope="module")
def sequence(tmp_path_factory):
    """In the layout of OTB. The target is out of view in the last 4 of 16 frames."""
    folder = tmp_path_factory.mktemp("sequence")
    (folder / "img").mkdir()
    pictures, truth = film(lambda frame: (80 + 3 * frame, 120) if frame < 12 else None, frames=16)
    for number, picture in enumerate(pictures, 1):
        cv2.imwrite(str(folder / "img" / f"{number:04}.jpg"), picture)
    np.savetxt(folder / "groundtruth_rect.txt", np.nan_to_num(truth + np.array([1, 1, 0, 0])), "%g", ",")
    return folder


def follow(graph, sequence, output):
    return watchgraph.run(graph, sequence / "img", output=output, set={"box": "58,98,44,44"}, workers=1)


@pytest.mark.parametrize(
    "graph", ["follow", "papers/spatio_temporal_context", "papers/subspace_particles", "papers/mean_shift"]
)
def test_a_graph_follows_and_is_scored(graph, sequence, tmp_path):
    results = follow(graph, sequence, tmp_path / "out")
    assert (results.folder_of() / "tracks.txt").read_text().startswith("1,1,59.0,99.0,44.0,44.0,")
    assert results.tracks()["frame"].tolist() == list(range(12))
    evaluation = evaluate(results, sequence)
    [row] = evaluation.tables["Following"]
    assert row["success AUC"] > 0.75
    assert (row["precision"], row["lost"], evaluation.notes) == (1, 0, [])
    assert set(evaluation.plots) == {"centre_error.svg", "success.svg"}


def test_a_box_outside_any_video_is_refused_before_the_first_is_analysed(sequence, tmp_path):
    cv2.imwrite(str(tmp_path / "0001.jpg"), np.zeros((40, 40), np.uint8))
    with pytest.raises(UsageError, match="outside the 40x40 frame"):
        watchgraph.run(
            "follow", [sequence / "img", tmp_path], tmp_path / "out", set={"box": "58,98,44,44"}, workers=1
        )
    assert not (tmp_path / "out").exists()


def test_truth_that_does_not_fit_the_run_is_pointed_out(sequence, tmp_path):
    results, truth = follow("follow", sequence, tmp_path / "out"), tmp_path / "truth.txt"
    truth.write_text("59 99 44 44\n" + "0 0 0 0\n" * 18 + "59 99 44 44\n")
    evaluation = evaluate(results, truth)
    assert evaluation.tables["Following"][0]["lost"] == 0.5
    assert "20 boxes, but the run read 16" in evaluation.notes[0]
    assert "out of view: 11" in evaluation.notes[1]
    with pytest.raises(UsageError, match="found no truth"):
        evaluate(results, tmp_path)


def test_figures():
    truth = np.array([[0, 0, 10, 10]] * 4 + [[np.nan] * 4])
    found = np.array([[0, 0, 10, 10], [0, 0, 10, 5], [30, 40, 10, 10], [np.nan] * 4, [0, 0, 10, 10]])
    assert Comparison.of(truth, found).figures == pytest.approx(
        {"success AUC": (20 + 10) / 21 / 4, "precision": 0.5, "centre error": 52.5 / 3, "lost": 0.25}
    )


@pytest.mark.parametrize(
    "text",
    [
        "11,21,30,40\n0,0,0,0\n",
        "11\t21\t30\t40\r\n0\t0\t0\t0\r\n",
        "width;height;left;top\n30;40;11;21\n0;0;1;1",
    ],
)
def test_truth_as_it_is_saved(text, tmp_path):
    (tmp_path / "truth.txt").write_text(text)
    np.testing.assert_array_equal(read_truth(tmp_path / "truth.txt"), [[10, 20, 30, 40], [np.nan] * 4])


@pytest.mark.parametrize(
    ("text", "cause"),
    [("", "no boxes"), ("1,2,-3,4", "line 1.*negative"), ("1,1,59,99,44,44,1,-1,-1,-1", "more than four")],
)
def test_wrong_truth_is_refused(text, cause, tmp_path):
    (tmp_path / "truth.txt").write_text(text)
    with pytest.raises(UsageError, match=cause):
        read_truth(tmp_path / "truth.txt")


def test_a_plot_leaves_gaps_and_keeps_labels_as_text():
    plot = ElementTree.fromstring(line_plot({"<a> & b": (range(5), [0, 1, np.nan, 3, 4])}, "title", "x", "y"))
    [line] = plot.findall(f".//{SVG}g[@id='line-0']/{SVG}path")
    assert (line.get("d").count("M"), line.get("d").count("L")) == (2, 2)
    assert "<a> & b" in [text.text for text in plot.iter(f"{SVG}text")]
