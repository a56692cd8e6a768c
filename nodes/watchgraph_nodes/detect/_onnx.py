"""Detectors in ONNX files, whose layouts are told apart by their shapes and metadata."""

import ast
import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import onnxruntime
from numpy.typing import NDArray

from watchgraph import COCO_NAMES, UsageError
from watchgraph_nodes.detect._network import Candidates, Network

Array = NDArray[np.float32]

_KNOWN = "The layouts of YOLOX, Ultralytics' detectors and the DETR family are known."
_USUAL_SIDE, _DETR_SIDE = 640, 800
_STRIDES = (8, 16, 32, 64)
_IMAGENET_MEAN, _IMAGENET_SPREAD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)
_NUMBERS = {"tensor(float)": np.float32, "tensor(float16)": np.float16}
_UNUSED_COCO_IDS = (0, 12, 26, 29, 30, 45, 66, 68, 69, 71, 83)
"""DETR numbers its classes as COCO's files do, with gaps."""


class OnnxNetwork(Network):
    def __init__(self, path: Path, provider: str, side: int) -> None:
        self._path = path
        self._session = _open(path, provider)
        self._metadata = self._session.get_modelmeta().custom_metadata_map
        self._prepare_inputs(side)
        self._raw_bgr = False
        self._cells: Array | None = None
        """For boxes that come undecoded: the column, row and stride of each."""
        self._mean, self._spread = np.zeros((3, 1, 1), np.float32), np.full((3, 1, 1), 255, np.float32)
        self.names = self._stored_names()
        try:
            outputs = self._run(np.full((*self.size[::-1], 3), 114, np.uint8))
        except Exception as error:
            raise self._refusal(f"it fails on a picture of {self.size[0]}x{self.size[1]}: {error}") from None
        self._decode, classes = self._layout(outputs)
        self.names = self.names or _usual_names(classes)

    def candidates(self, picture: NDArray[np.uint8], least: float) -> Candidates:
        boxes, scores, classes = self._decode(self._run(picture), least)
        kept = scores >= least
        return Candidates(boxes[kept], scores[kept], classes[kept])

    def _prepare_inputs(self, side: int) -> None:
        first, *others = self._session.get_inputs()
        fixed = [length if isinstance(length, int) and length > 0 else None for length in first.shape]
        if len(fixed) != 4 or fixed[0] not in (1, None) or fixed[1] not in (3, None):
            raise self._refusal(f"it takes {first.shape}, and not 1 x 3 x height x width")
        if first.type not in _NUMBERS:
            raise self._refusal(f"it takes a {first.type}, and not floating-point numbers")
        usual = _DETR_SIDE if any(other.name == "pixel_mask" for other in others) else _USUAL_SIDE
        stored = self._literal("imgsz") or [usual] * 2
        self.size = width, height = fixed[3] or side or stored[-1], fixed[2] or side or stored[0]
        self._input, self._numbers = first.name, _NUMBERS[first.type]
        self._constants: dict[str, NDArray[np.int64]] = {}
        for other in others:
            if other.name == "pixel_mask":
                sides = zip(other.shape, (1, height, width), strict=True)
                shape = [given if isinstance(given, int) else full for given, full in sides]
                self._constants[other.name] = np.ones(shape, np.int64)
            elif other.name == "orig_target_sizes":
                self._constants[other.name] = np.array([self.size], np.int64)
            else:
                raise self._refusal(f"it has a second input, '{other.name}'")

    def _run(self, picture: NDArray[np.uint8]) -> list[Array]:
        planes = np.array(cv2.split(picture))
        values = planes if self._raw_bgr else (planes[::-1] - self._mean) / self._spread
        batch = np.ascontiguousarray(values[None], self._numbers)
        outputs = self._session.run(None, {self._input: batch} | self._constants)
        return [np.asarray(output, np.float32) for output in outputs]

    def _layout(self, outputs: list[Array]) -> tuple[Callable[[list[Array], float], Candidates], int]:
        """How to decode the outputs, and the number of classes. This also sets how pictures are given."""
        shapes = [output.shape for output in outputs]
        self._named = {output.name: index for index, output in enumerate(self._session.get_outputs())}
        if self._metadata.get("task", "detect") not in ("detect", "segment", "pose"):
            raise self._refusal(f"its task is '{self._metadata['task']}'")
        if {"labels", "boxes", "scores"} <= self._named.keys():
            return self._listed, len(COCO_NAMES)
        if (
            len(shapes) > 1
            and all(len(shape) == 3 for shape in shapes[:2])
            and shapes[0][:2] == shapes[1][:2]
        ):
            self._boxes_at = self._named.get("pred_boxes", int(shapes[0][2] != 4))
            if self._boxes_at < 2 and shapes[self._boxes_at][2] == 4:
                return self._detr, self._prepare_detr(shapes[1 - self._boxes_at][2])
        if len(shapes[0]) == 3 and (len(shapes) == 1 or self._metadata.get("task") == "segment"):
            _, rows, columns = shapes[0]
            cells = np.cumsum([(self.size[0] // s) * (self.size[1] // s) for s in _STRIDES])[2:].tolist()
            classes = len(self.names) or len(COCO_NAMES)
            is_detr = "RT-DETR" in self._metadata.get("description", "").upper()
            if self.names and columns == 4 + classes != rows and (columns != 6 or is_detr):
                return self._ultralytics_detr, classes
            if rows == 4 + classes and columns != 5 + classes:
                return self._ultralytics, classes
            if columns > 5 and rows in cells and "stride" not in self._metadata:
                self._prepare_yolox(outputs[0][0])
                return self._with_objectness, columns - 5
            if columns > 5 and rows / 3 in cells:
                return self._with_objectness, columns - 5
            if rows > 4 and columns in cells:
                return self._ultralytics, rows - 4
            if columns == 6 or self._metadata.get("end2end") == "True":
                return self._end_to_end, classes
        raise self._refusal(f"it gives {' and '.join(' x '.join(map(str, shape)) for shape in shapes)}")

    def _prepare_yolox(self, rows: Array) -> None:
        self._raw_bgr = True
        width, height = self.size
        cells = [(x, y, s) for s in _STRIDES for y in range(height // s) for x in range(width // s)]
        # An export may decode the boxes itself, and their centres then lie all over the picture.
        decoded = np.median(rows[:, :2]) > min(self.size) / 8
        self._cells = None if decoded else np.array(cells[: len(rows)], np.float32)

    def _prepare_detr(self, columns: int) -> int:
        """DETR itself has a last class for nothing. RT-DETR and its like take pictures unnormalised."""
        self._softmax = columns == len(self.names) + 1 if self.names else columns in (81, 92)
        normalised = self._softmax or columns == 91
        settings = self._beside("preprocessor_config.json")
        if settings.get("do_normalize", normalised):
            self._mean[:, 0, 0] = np.multiply(settings.get("image_mean", _IMAGENET_MEAN), 255)
            self._spread[:, 0, 0] = np.multiply(settings.get("image_std", _IMAGENET_SPREAD), 255)
        return columns - self._softmax

    def _with_objectness(self, outputs: list[Array], least: float) -> Candidates:
        likely = outputs[0][0, :, 4] >= least
        rows = outputs[0][0, likely]
        if self._cells is not None:
            cells = self._cells[likely]
            rows[:, :2] = (rows[:, :2] + cells[:, :2]) * cells[:, 2:]
            rows[:, 2:4] = np.exp(rows[:, 2:4].clip(max=20)) * cells[:, 2:]
        return _best(rows[:, :4], rows[:, 4:5] * rows[:, 5 : 5 + len(self.names)])

    def _ultralytics(self, outputs: list[Array], least: float) -> Candidates:
        scores = outputs[0][0, 4 : 4 + len(self.names)]
        likely = scores.max(axis=0) >= least
        return _best(outputs[0][0, :4, likely], scores[:, likely].T)

    def _ultralytics_detr(self, outputs: list[Array], least: float) -> Candidates:
        return _best(outputs[0][0, :, :4] * (self.size * 2), outputs[0][0, :, 4:])

    def _end_to_end(self, outputs: list[Array], least: float) -> Candidates:
        rows = outputs[0][0]
        return Candidates(rows[:, :4], rows[:, 4], rows[:, 5].astype(np.intp))

    def _listed(self, outputs: list[Array], least: float) -> Candidates:
        corners, scores, classes = (outputs[self._named[name]][0] for name in ("boxes", "scores", "labels"))
        return Candidates(corners, scores, classes.astype(np.intp))

    def _detr(self, outputs: list[Array], least: float) -> Candidates:
        from scipy.special import expit, softmax

        logits = outputs[1 - self._boxes_at][0]
        scores = softmax(logits, axis=1)[:, :-1] if self._softmax else expit(logits)
        return _best(outputs[self._boxes_at][0] * (self.size * 2), scores)

    def _stored_names(self) -> list[str]:
        """Ultralytics keeps them in the file, and an export from transformers in `config.json` beside it."""
        names = self._literal("names")
        if not names and "pred_boxes" in [output.name for output in self._session.get_outputs()]:
            names = self._beside("config.json").get("id2label")
        if not isinstance(names, dict):
            return [str(name) for name in names or ()]
        numbered = {int(number): str(name) for number, name in names.items()}
        return [numbered.get(number, "") for number in range(max(numbered, default=-1) + 1)]

    def _literal(self, key: str) -> Any:
        try:
            return ast.literal_eval(self._metadata.get(key, "None"))
        except (ValueError, SyntaxError):
            raise self._refusal(f"its metadata '{key}' cannot be read") from None

    def _beside(self, name: str) -> dict[str, Any]:
        path = self._path.with_name(name)
        return dict(json.loads(path.read_bytes())) if path.exists() else {}

    def _refusal(self, cause: str) -> UsageError:
        return UsageError(f"{self._path} is no detector that can be used: {cause}. {_KNOWN}")


def _open(path: Path, provider: str) -> Any:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1  # A worker is one core.
    options.log_severity_level = 4
    offered = {
        name.removesuffix("ExecutionProvider").lower(): name for name in onnxruntime.get_available_providers()
    }
    chosen = offered.get(provider.lower().removesuffix("executionprovider"))
    if chosen is None:
        raise UsageError(f"this onnxruntime has no provider '{provider}'. It has: {', '.join(offered)}.")
    try:
        session = onnxruntime.InferenceSession(path, options, [chosen], enable_fallback=False)
    except Exception as error:
        raise UsageError(f"{path} cannot be opened as an ONNX model: {error}") from None
    if chosen not in session.get_providers():
        raise UsageError(f"onnxruntime could not start its provider '{provider}' on this machine.")
    return session


def _best(centred: NDArray[np.floating], scores: NDArray[np.floating]) -> Candidates:
    """From centres and sizes, and a score per class."""
    corners = np.hstack([centred[:, :2] - centred[:, 2:] / 2, centred[:, :2] + centred[:, 2:] / 2])
    return Candidates(corners, scores.max(axis=1), scores.argmax(axis=1))


def _usual_names(classes: int) -> list[str]:
    if classes == len(COCO_NAMES) + len(_UNUSED_COCO_IDS):
        names = iter(COCO_NAMES)
        return ["" if number in _UNUSED_COCO_IDS else next(names) for number in range(classes)]
    return list(COCO_NAMES) if classes == len(COCO_NAMES) else [f"class {n}" for n in range(classes)]
