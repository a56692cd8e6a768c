"""Tiny models of each layout. Each sees one car, at the same place, if it is given pictures as it expects."""

import json
from importlib.util import find_spec

import numpy as np
import pytest
from support.detector import save_model

from watchgraph import COCO_NAMES, UsageError, iou
from watchgraph.scene import Person, Scene
from watchgraph.testing import run_node
from watchgraph_nodes.detect.objects import FindObjects

SIDE, CELLS, CAR = 64, 84, 2
CORNERS, CENTRED = np.array([8.0, 16, 40, 32]), np.array([24.0, 24, 32, 16])
PICTURE = np.full((2 * SIDE, 2 * SIDE, 3), (10, 100, 200), np.uint8)
RAW_BGR, UNIT_RGB, IMAGENET_RGB = 10, 200 / 255, (200 / 255 - 0.485) / 0.229
NAMED = {"names": dict(enumerate(COCO_NAMES)), "stride": 32}


def model(path, first_value, outputs, inputs="", sides=f"{SIDE},{SIDE}", **metadata):
    """Gives `outputs`, but with no scores unless the first channel's middle holds `first_value`."""
    declared = ", ".join(
        f"float[{','.join(map(str, value.shape))}] {name}" for name, value in outputs.items()
    )
    gates = "".join(f"{name} = Where(right, {name}_value, {name}_blank)\n" for name in outputs)
    text = f"""tiny (float[1,3,{sides}] images{inputs}) => ({declared}) {{
        at = Constant<value_ints=[0,0,{SIDE // 4},{SIDE // 4}]>()
        pixel = GatherND(images, at)
        offset = Sub(pixel, expected)
        distance = Abs(offset)
        right = Less(distance, tolerance)
        {gates}}}"""
    constants = {"expected": first_value, "tolerance": 0.01}
    for name, value in outputs.items():
        constants |= {f"{name}_value": value, f"{name}_blank": np.where(value == value.max(), -9, value)}
        if metadata.get("decoded") or name in ("output", "scores"):
            constants[f"{name}_blank"] = np.where((value > 0) & (value < 1), 0, value)
    return save_model(path, text, constants, **metadata)


def table(count, columns, *row, fill=0.0, at=0):
    rows = np.full((1, count, columns), fill)
    row = np.hstack(row)
    rows[0, at, : len(row)] = row
    return rows


def scores(car=CAR, sure=0.9, others=0.0):
    return [others] * car + [sure]


def yolox_decoded():
    rows = table(CELLS, 85, CENTRED, 0.95, scores())
    rows[0, 1:, :2] = SIDE / 2
    return rows


BOXES = table(10, 4, CENTRED / SIDE)
LAYOUTS = {
    # The box belongs to the fourth cell of the third row, at a stride of 8.
    "YOLOX": (RAW_BGR, {"output": table(CELLS, 85, 0, 1, np.log([4, 2]) + 1e-9, 0.95, scores(), at=19)}, {}),
    "YOLOX, decoded": (RAW_BGR, {"output": yolox_decoded()}, {}),
    "YOLOv5": (UNIT_RGB, {"output": table(3 * CELLS, 85, CENTRED, 0.95, scores())}, NAMED),
    "YOLOv8": (UNIT_RGB, {"output": table(CELLS, 84, CENTRED, scores()).transpose(0, 2, 1)}, NAMED),
    "YOLOv8, bare": (UNIT_RGB, {"output": table(CELLS, 84, CENTRED, scores()).transpose(0, 2, 1)}, {}),
    "YOLOv8, own classes": (
        UNIT_RGB,
        {"output": table(CELLS, 6, CENTRED, scores(1)).transpose(0, 2, 1)},
        {"names": {0: "cone", 1: "Car"}},
    ),
    "YOLOv10": (UNIT_RGB, {"output": table(300, 6, CORNERS, 0.9, CAR)}, NAMED),
    "Ultralytics' RT-DETR": (UNIT_RGB, {"output": table(300, 84, CENTRED / SIDE, scores())}, NAMED),
    "DETR": (IMAGENET_RGB, {"logits": table(10, 92, scores(3, 9), fill=0.0), "pred_boxes": BOXES}, {}),
    "Deformable DETR": (
        IMAGENET_RGB,
        {"pred_boxes": BOXES, "logits": table(10, 91, scores(3, 3, -9), fill=-9.0)},
        {},
    ),
    "RT-DETR": (UNIT_RGB, {"logits": table(10, 80, scores(CAR, 3, -9), fill=-9.0), "pred_boxes": BOXES}, {}),
    "RT-DETR, by its makers": (
        UNIT_RGB,
        {"labels": np.array([[CAR, 0]]), "boxes": table(2, 4, CORNERS), "scores": np.array([[0.9, 0]])},
        {"inputs": ", int64[1,2] orig_target_sizes"},
    ),
}


def found_by(path, picture=PICTURE, **settings):
    mask = np.zeros(picture.shape[:2], np.uint8)
    return run_node(FindObjects(model=path, **settings), frame=[picture], mask=[mask]).answers[0]


@pytest.mark.parametrize("layout", LAYOUTS)
def test_each_layout_gives_the_car(tmp_path, layout):
    first_value, outputs, more = LAYOUTS[layout]
    path = model(tmp_path / "model.onnx", first_value, outputs, **more)
    found = found_by(path)
    assert (found.labels.tolist(), found.class_names.tolist()) == (["vehicle"], ["car"])
    assert found.corners[0] == pytest.approx(2 * CORNERS, abs=0.01)
    assert not found_by(path, PICTURE[..., ::-1].copy())


def test_a_model_of_any_size_takes_its_own_or_the_users(tmp_path):
    first_value, outputs, more = LAYOUTS["YOLOv8"]
    stored = model(tmp_path / "a.onnx", first_value, outputs, sides="h,w", imgsz=[SIDE, SIDE], **more)
    free = model(tmp_path / "b.onnx", first_value, outputs, sides="h,w", **more)
    for found in (found_by(stored), found_by(free, side=SIDE)):
        assert found.corners[0] == pytest.approx(2 * CORNERS)


def test_class_names_come_from_a_config_beside_the_model_or_from_the_user(tmp_path):
    outputs = {"logits": table(10, 3, scores(1, 9)), "pred_boxes": BOXES}
    path = model(tmp_path / "model.onnx", IMAGENET_RGB, outputs)
    (tmp_path / "config.json").write_text(json.dumps({"id2label": {"0": "cone", "1": "Pallet"}}))
    found = found_by(path)
    assert (found.labels.tolist(), found.class_names.tolist()) == (["unknown"], ["pallet"])
    assert found_by(path, names="cone, Dog").labels.tolist() == ["animal"]
    with pytest.raises(UsageError, match="has 2 classes, but `names` lists 1"):
        FindObjects(model=path, names="dog")


def test_furniture_is_reported_only_when_asked_for(tmp_path):
    rows = table(300, 6, CORNERS, 0.9, COCO_NAMES.index("chair"))
    path = model(tmp_path / "model.onnx", UNIT_RGB, {"output": rows})
    assert not found_by(path)
    assert found_by(path, also="chair").class_names.tolist() == ["chair"]


@pytest.mark.parametrize(
    ("outputs", "more", "message"),
    [
        ({"output": np.ones((1, 1000))}, {}, "it gives 1 x 1000. The layouts of YOLOX"),
        ({"output": np.ones((1, 50, 7))}, {}, "it gives 1 x 50 x 7"),
        ({"output": np.ones((1, 20, CELLS))}, {"task": "obb"}, "its task is 'obb'"),
        ({"output": np.ones((1, 300, 6))}, {"inputs": ", float[1] text"}, "a second input, 'text'"),
    ],
)
def test_any_other_layout_is_refused(tmp_path, outputs, more, message):
    with pytest.raises(UsageError, match=message):
        FindObjects(model=model(tmp_path / "model.onnx", 0, outputs, **more))


def test_what_cannot_run_is_refused(tmp_path):
    (tmp_path / "page.onnx").write_text("<html>Not Found</html>")
    with pytest.raises(UsageError, match="cannot be opened as an ONNX model"):
        FindObjects(model=tmp_path / "page.onnx")
    path = model(tmp_path / "model.onnx", *LAYOUTS["YOLOX"][:2])
    with pytest.raises(UsageError, match=r"no provider 'abacus'. It has: .*cpu"):
        FindObjects(model=path, provider="abacus")
    with pytest.raises(UsageError, match="needs a `provider`"):
        FindObjects(model=path, gpu=0.5)
    assert FindObjects(model=path, gpu=0.5, provider="cuda").resources == {"GPU": 0.5}


@pytest.mark.skipif(find_spec("transformers") is not None, reason="the extra is installed")
def test_a_name_needs_the_extra():
    with pytest.raises(UsageError, match="extra `hub`"):
        FindObjects(model="facebook/detr-resnet-50")


@pytest.mark.slow
def test_detr_from_the_hub_and_from_a_folder(tmp_path):
    transformers = pytest.importorskip("transformers")
    name = "facebook/detr-resnet-50"
    try:
        for part in (transformers.AutoImageProcessor, transformers.AutoModelForObjectDetection):
            part.from_pretrained(name).save_pretrained(tmp_path)
    except OSError:
        pytest.skip("the model hub cannot be reached")
    shot = next(iter(Scene([Person([(0, 0.5, 0.8), (9, 0.5, 0.8)], height=0.4)], 1).shots(640, 480)))
    for source in (name, str(tmp_path)):
        # It finds the drawn figure, but takes it for all sorts of things.
        found = found_by(source, shot.color, also=list(COCO_NAMES), min_score=0.1)
        assert iou(found.boxes, shot.tracks.boxes).max() > 0.7
