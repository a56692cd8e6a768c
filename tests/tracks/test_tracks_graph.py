from pathlib import Path

import numpy as np
import pytest
from onnx import TensorProto, helper, numpy_helper, save

import watchgraph
from watchgraph import PEDESTRIAN, VEHICLE, UsageError, VideoWriter, read_boxes
from watchgraph.evaluate.tracks import evaluate, measure
from watchgraph.scene import Car, Person, Scene, travel

EXAMPLE = Path(__file__).parents[2] / "examples" / "onnx_detector" / "graph.yaml"


@pytest.fixture(scope="module")
def street(tmp_path_factory):
    """Two walk in side by side, two cross their way, and a car passes. The truth is in gt/gt.txt."""
    folder = tmp_path_factory.mktemp("street")
    routes = [(1, -0.1, 0.5, 1.1), (1, -0.15, 0.53, 1.05), (2, 1.1, 0.56, -0.1), (0.5, 1.1, 0.3, -0.1)]
    people = [Person(travel(start, (x, y), (end, y))) for start, x, y, end in routes]
    scene = Scene([*people, Car(travel(3, (-0.3, 0.95), (1.3, 0.95), speed=2))], seconds=13)
    scene.save(folder / "street.mp4", 320, 240, 12)
    (folder / "gt").mkdir()
    rows = [
        f"{n},{identity},{x + 1},{y + 1},{w},{h},1,-1,-1,-1\n"
        for n, shot in enumerate(scene.shots(320, 240, 12), 1)
        for identity, (x, y, w, h) in zip(shot.tracks.ids, shot.tracks.boxes, strict=True)
    ]
    (folder / "gt" / "gt.txt").write_text("".join(rows))
    return folder


def run(street, output, **settings):
    results = watchgraph.run("tracks", street / "street.mp4", output=output, set=settings, workers=1)
    return results, evaluate(results, street).tables["Tracking"][-1]


@pytest.mark.slow
def test_from_pixels_everyone_keeps_one_id_and_the_right_class(street, tmp_path):
    results, figures = run(street, tmp_path, overlay=True)
    tracks = results.tracks()
    kinds = sorted(kind for _, kind in set(zip(tracks["id"], tracks["class"], strict=True)))
    assert kinds == [PEDESTRIAN] * 4 + [VEHICLE]
    assert figures["IDF1"] > 85
    assert figures["id switches"] == 0
    assert list(results.folder_of().glob("*.mp4"))


@pytest.mark.slow
def test_segments_change_no_identity(street, tmp_path):
    results, figures = run(street, tmp_path, **{"video.segment": 5})
    assert results.status.segments > 1
    assert figures["IDF1"] > 80
    assert figures["id switches"] == 0


@pytest.mark.slow
@pytest.mark.parametrize(
    ("settings", "least"),
    [({}, 90), ({"relink": False}, 60)]
    + [({"method": method}, 40) for method in ("stc", "particles", "mean_shift", "correlation")],
)
def test_every_method_takes_detections(street, tmp_path, settings, least):
    assert run(street, tmp_path, detections=str(street / "gt" / "gt.txt"), **settings)[1]["IDF1"] > least


def figures_of(tmp_path, truth, tracks):
    (tmp_path / "truth.txt").write_text("\n".join(truth))
    (tmp_path / "tracks.txt").write_text("\n".join(tracks))
    return measure({"a": (read_boxes(tmp_path / "truth.txt"), read_boxes(tmp_path / "tracks.txt"))})[0]


def test_figures_worked_out_by_hand(tmp_path):
    """One object in 10 frames, under a new id from half way. The truth's second object is dropped."""
    truth = [f"{n},{k},{100 * k},1,9,9,{2 - k},-1,-1,-1" for n in range(1, 11) for k in (1, 2)]
    figures = figures_of(tmp_path, truth, [f"{n},{n // 6},100,1,9,9,1" for n in range(1, 11)])
    assert (figures["HOTA"], figures["MOTA"], figures["IDF1"]) == (70.7, 90, 50)
    assert figures_of(tmp_path, truth, [])["missed"] == 10


def test_a_box_on_a_distractor_is_not_false(tmp_path):
    tracks = ["1,1,1,1,9,9,1", "1,2,50,1,9,9,1"]
    assert figures_of(tmp_path, ["1,1,1,1,9,9,1,1,1", "1,2,50,1,9,9,0,8,1"], tracks)["false"] == 0
    assert figures_of(tmp_path, ["1,1,1,1,9,9,1,1,1", "1,2,50,1,9,9,0,3,1"], tracks)["false"] == 1


@pytest.mark.parametrize(
    ("truth", "message"),
    [(["1,-1,1,1,9,9,1"], "line 1: .*no id"), (["1,1,1,1,9,9,1"] * 2, "line 2: .*twice")],
)
def test_truth_that_is_none(tmp_path, truth, message):
    with pytest.raises(UsageError, match=message):
        figures_of(tmp_path, truth, [])


def red_spotter(path, side, cell):
    """A network that offers a box for each cell, and scores it as a car by how red the cell is."""
    centres = np.arange(cell / 2, side, cell)
    xs, ys = (grid.ravel() for grid in np.meshgrid(centres, centres))
    weights = np.zeros((3, 3, cell, cell))
    weights[2, 0], weights[2, 2] = 1 / cell**2, -1 / cell**2
    constants = {
        "boxes": np.array([[xs, ys, xs * 0 + cell, ys * 0 + cell]], "f"),
        "weights": weights.astype("f"),
    }
    graph = helper.make_graph(
        [
            helper.make_node("Conv", ["image", "weights"], ["map"], strides=[cell, cell]),
            helper.make_node("Reshape", ["map", "shape"], ["scores"]),
            helper.make_node("Concat", ["boxes", "scores"], ["output"], axis=1),
        ],
        "red",
        [helper.make_tensor_value_info("image", TensorProto.FLOAT, [1, 3, side, side])],
        [helper.make_tensor_value_info("output", TensorProto.FLOAT, [1, 7, len(xs)])],
        [numpy_helper.from_array(v, k) for k, v in (constants | {"shape": np.array([1, 3, -1])}).items()],
    )
    save(helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=9), path)


@pytest.mark.slow
def test_the_onnx_example(tmp_path):
    red_spotter(tmp_path / "red.onnx", side=64, cell=8)
    picture = np.zeros((128, 256, 3), np.uint8)
    picture[32:64, 160:192, 2] = 255
    with VideoWriter(tmp_path / "red.mp4", 256, 128, 10) as writer:
        for n in range(30):
            writer.write(picture, n / 10)
    settings = {"weights": str(tmp_path / "red.onnx"), "side": 64}
    tracks = watchgraph.run(
        EXAMPLE, tmp_path / "red.mp4", output=tmp_path / "out", set=settings, workers=1
    ).tracks()
    rows = np.column_stack([tracks[name] for name in ("id", "x", "y", "w", "h", "class")])
    assert rows.tolist() == [[1, 160, 32, 32, 32, VEHICLE]] * 30
