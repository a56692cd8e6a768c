import math
import re
from collections.abc import Iterator
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated, Any, NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray
from pydantic import BeforeValidator, Field

from watchgraph import COCO_NAMES, Detections, Frame, Gray, Mask, Node, Stamp, UsageError, label_of, warm_up
from watchgraph_nodes.common.limits import MAX_OBJECTS
from watchgraph_nodes.common.words import Words
from watchgraph_nodes.detect._gaze import Gaze
from watchgraph_nodes.detect._known import LEAST_SCORE, KnownObjects, one_per_object
from watchgraph_nodes.detect._models import is_onnx, open_network
from watchgraph_nodes.detect._mosaic import BLANK, Mosaic
from watchgraph_nodes.detect._network import Candidates

_SEAM = 4
"""Blank rows between two looks that share a picture."""


class _Shot(NamedTuple):
    gray: Gray
    mask: Mask
    time: float
    look: Mosaic | None = None
    mirrored: bool = False


def _path_or_name(model: Any) -> Any:
    """Only `owner/name` is a name, and only if nothing here could be meant by it."""
    if not isinstance(model, str):
        return model
    named = re.fullmatch(r"(\w[\w.-]*)/\w[\w.-]*", model)
    local = not named or Path(named[1]).exists() or re.search(r"\.(onnx|pth?|engine)$", model, re.IGNORECASE)
    return Path(model) if local else model


class FindObjects(Node):
    """Recognise objects with a neural detector, and give their boxes on every frame.

    It looks a few times a second while something moves, at the moving parts enlarged, seldom at what stands
    still, and not again at an empty scene. Between looks, each box follows the pixels inside it.
    The feature `riding` marks a person under whom the last look saw a bicycle or motorcycle, however faintly.
    """

    memory = warm_up(3.0)

    model: Annotated[Path | str, BeforeValidator(_path_or_name)] = Field(
        description="An `.onnx` file, a model folder, or a name on Hugging Face such as `owner/model`."
    )
    rate: float = Field(4.0, gt=0, le=120, description="Looks a second while something moves.")
    pair: bool = Field(
        True, description="Let a look wait for the next, if both fit into one of the network's pictures."
    )
    min_score: float = Field(
        0.4, ge=0.05, le=1, description="Of an object, averaged over its last looks and raised if it travels."
    )
    names: Words = Field(
        [], description="The model's classes in order, if they are not COCO's and it does not hold them."
    )
    also: Words = Field(
        [], description="Classes of COCO to report although they have no label, such as `umbrella`."
    )
    side: int = Field(0, ge=0, le=4096, multiple_of=32, description="For a model that takes any size.")
    provider: str = Field(
        "cpu", description="The provider of onnxruntime, such as `cuda`, or for transformers the device."
    )
    gpu: float = Field(0.0, ge=0, le=1, description="The share of a GPU that Ray keeps for each worker.")

    def check(self) -> None:
        if self.gpu and self.provider.lower().startswith("cpu"):
            raise UsageError("a share of a GPU needs a `provider` that uses it, such as cuda.")
        if self.gpu:
            self.__dict__["resources"] = {"GPU": self.gpu}
        if unknown := [name for name in self.also if name.casefold() not in COCO_NAMES]:
            raise UsageError(f"'{unknown[0]}' is no class of COCO.")
        if not is_onnx(self.model):
            if find_spec("transformers") is None:
                raise UsageError(f"the detector {self.model} needs transformers. Install the extra `hub`.")
            return
        # With a share of a GPU, the provider may be on the workers alone.
        classes = len(open_network(self.model, "cpu" if self.gpu else self.provider, self.side).names)
        if self.names and len(self.names) != classes:
            raise UsageError(f"{self.model} has {classes} classes, but `names` lists {len(self.names)}.")

    def load(self) -> None:
        self._network = open_network(self.model, self.provider, self.side)
        names = [name.casefold() for name in self.names or self._network.names]
        clutter = {name for name in COCO_NAMES if label_of(name) == "unknown"}
        clutter -= {name.casefold() for name in self.also}
        self._names = np.array(["" if name in clutter else name for name in names] + [""])

    def answers_within(self) -> float:
        return 1 / self.rate if self.pair else 0.0

    def start(self) -> None:
        self._frame = self.video.width, self.video.height
        width, height = self._network.size
        self._half = width, (height - _SEAM) // 2
        self._slot: int | None = None
        self._waiting: list[_Shot] = []
        self._forget()

    def process(self, frame: Frame, mask: Mask, at: Stamp) -> Iterator[Detections]:
        if at.after_break or at.sparse:
            yield from self.flush()
            self._forget()
        if at.sparse:
            yield self._known.detections()
            return
        shot, slot = _Shot(frame.gray(), mask, at.time), math.floor(at.time * self.rate + 1e-6)
        if slot == self._slot and self._waiting:
            self._waiting.append(shot)
            return
        if not self._waiting:
            self._known.carry(shot.gray, at.time)
        look = None if slot == self._slot else self._gaze.choose(self._known, shot.gray, mask, slot, at.time)
        self._slot = slot
        half = look and self.pair and self._gaze.shrink(look, self._half)
        if not half:
            yield from self.flush()
        if look is None:
            self._known.carry(shot.gray, at.time)
            yield self._known.detections()
            return
        is_second = bool(self._waiting)
        self._waiting.append(self._draw(frame, shot._replace(look=half or look, mirrored=slot % 2 == 1)))
        if is_second or not half:
            yield from self.flush()

    def flush(self) -> Iterator[Detections]:
        waiting, self._waiting = self._waiting, []
        candidates = self._network.candidates(self._picture, LEAST_SCORE) if waiting else None
        for shot in waiting:
            self._known.carry(shot.gray, shot.time)
            if shot.look and candidates:
                found = self._found(candidates, shot.look, shot.mirrored)
                self._known.update(found, shot.look, shot.gray, shot.mask)
            yield self._known.detections()

    def _forget(self) -> None:
        self._known = KnownObjects(self._frame, self.min_score)
        self._gaze = Gaze(self._frame, self._network.size)
        self._slot = None

    def _draw(self, frame: Frame, shot: _Shot) -> _Shot:
        """Every other look is at the mirror image, so that a mistake is less likely to be made twice."""
        assert shot.look
        look, top = shot.look, self._half[1] + _SEAM if self._waiting else 0
        if top:
            look = look._replace(places=np.add(look.places, (0, top)))
        else:
            self._picture = np.full((*self._network.size[::-1], 3), BLANK, np.uint8)
        image = frame.color(max(self._frame) >> max(int(-math.log2(look.scale)), 0))
        look.draw(image, self._frame[0], self._picture)
        if shot.mirrored:
            self._picture[top:] = cv2.flip(self._picture[top:], 1)
        return shot._replace(look=look)

    def _found(self, candidates: Candidates, look: Mosaic, mirrored: bool) -> Detections:
        corners, scores, classes = candidates
        if mirrored:
            corners = corners[:, [2, 1, 0, 3]] * (-1, 1, -1, 1) + (self._network.size[0], 0) * 2
        corners, whole = look.to_source(np.asarray(corners, np.float64), self._frame)
        names: NDArray[np.str_] = self._names[classes.clip(-1, len(self._names) - 1)]
        rows = np.flatnonzero(whole & (names != ""))
        rows = rows[np.argsort(-scores[rows], kind="stable")[:MAX_OBJECTS]]
        return one_per_object(Detections.from_corners(corners[rows], scores[rows].clip(0, 1), names[rows]))
