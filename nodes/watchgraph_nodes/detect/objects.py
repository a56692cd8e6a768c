import math
import re
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated, Any

import cv2
import numpy as np
from numpy.typing import NDArray
from pydantic import BeforeValidator, Field

from watchgraph import COCO_NAMES, Detections, Frame, Gray, Mask, Node, Stamp, UsageError, label_of, warm_up
from watchgraph_nodes.common.limits import MAX_OBJECTS
from watchgraph_nodes.common.words import Words
from watchgraph_nodes.detect._known import LEAST_SCORE, KnownObjects, one_per_object
from watchgraph_nodes.detect._models import is_onnx, open_network
from watchgraph_nodes.detect._mosaic import Corners, Mosaic, join_overlapping, pack, whole_frame
from watchgraph_nodes.detect._regions import find_regions

_WHOLE_EVERY = 4
"""Of so many looks, one is at the whole frame."""
_SETTLING_LOOKS, _STANDING_SECONDS = 2, 10.0
_MARGIN, _LEAST_MARGIN = 0.3, 0.02
"""Around a part: in sizes of its object, and at least in longer sides of the frame."""
_GOOD_SIZE = 56
"""In the network's pixels, the size of an object that gains nothing from a closer look."""
_SHARP_SCALE, _LARGEST_SCALE = 0.8, 2.0
"""Video is softer than the photographs that detectors learn from, so only what is too small is enlarged."""
_CHANGE, _LEAST_PIXELS, _MOST_PARTS = 12, 8, 60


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
    """

    memory = warm_up(3.0)

    model: Annotated[Path | str, BeforeValidator(_path_or_name)] = Field(
        description="An `.onnx` file, a model folder, or a name on Hugging Face such as `owner/model`."
    )
    rate: float = Field(4.0, gt=0, le=120, description="Looks a second while something moves.")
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

    def start(self) -> None:
        self._frame = self.video.width, self.video.height
        self._whole = whole_frame(self._frame, self._network.size, _SHARP_SCALE)
        self._forget()

    def process(self, frame: Frame, mask: Mask, at: Stamp) -> Detections:
        if at.sparse:
            return Detections.of(class_names=())
        if at.after_break:
            self._forget()
        gray = frame.gray()
        self._known.carry(gray, at.time)
        slot = math.floor(at.time * self.rate + 1e-6)
        if slot != self._slot:
            self._slot = slot
            if look := self._choose_look(gray, mask, slot, at.time):
                self._known.update(self._look(frame, look, mirrored=slot % 2 == 1), look, gray, mask)
                self._looked, self._last_gray = at.time, gray
        return self._known.detections()

    def _forget(self) -> None:
        self._known = KnownObjects(self._frame, self.min_score)
        self._last_gray: Gray | None = None
        self._slot: int | None = None
        self._looked = -math.inf
        self._owed = 0

    def _choose_look(self, gray: Gray, mask: Mask, slot: int, time: float) -> Mosaic | None:
        if self._last_gray is None:
            self._owed = _SETTLING_LOOKS
            return self._whole
        known, is_whole_due = self._known, slot % _WHOLE_EVERY == 0
        moving, changed = self._moving_regions(gray, self._last_gray, mask), known.changed
        if len(moving):
            self._owed = _SETTLING_LOOKS
            return self._whole if is_whole_due else self._closer(np.vstack([moving, known.corners[changed]]))
        if len(known) and self._owed:
            self._owed -= 1
            return self._whole if self._owed else self._closer(known.corners)
        # What changes outside the foreground is in another light, or in a zone that is ignored.
        stirring = is_whole_due and (changed & known.believed).any()
        is_check_due = time // _STANDING_SECONDS != self._looked // _STANDING_SECONDS
        return self._closer(known.corners) if stirring or (is_check_due and known.believed.any()) else None

    def _moving_regions(self, gray: Gray, before: Gray, mask: Mask) -> Corners:
        """The regions of the foreground that have changed since the last look."""
        extents = find_regions(mask).extents
        extents = extents[extents[:, 4] >= _LEAST_PIXELS]
        if not len(extents):
            return np.zeros((0, 4))
        extents = extents[np.argsort(-extents[:, 4], kind="stable")[:_MOST_PARTS], :4]
        change = cv2.resize(cv2.absdiff(gray, before), mask.shape[::-1], interpolation=cv2.INTER_NEAREST)
        changed = (change > _CHANGE) & (mask > 0)
        moves = [np.count_nonzero(changed[y0:y1, x0:x1]) >= _LEAST_PIXELS / 2 for x0, y0, x1, y1 in extents]
        return np.asarray(extents[moves] * (self._frame[0] / mask.shape[1]))

    def _closer(self, places: Corners) -> Mosaic:
        sizes = np.sqrt((places[:, 2:] - places[:, :2]).prod(axis=1))
        margins = np.maximum(_MARGIN * sizes, _LEAST_MARGIN * max(self._frame))[:, None]
        parts = join_overlapping((places + margins * (-1, -1, 1, 1)).round().clip(0, self._frame * 2))
        parts = parts[(parts[:, 2:] > parts[:, :2]).all(axis=1)]
        largest = min(_GOOD_SIZE / np.median(sizes), _LARGEST_SCALE)
        closer = len(parts) and pack(parts, self._network.size, 1.15 * self._whole.scale, largest)
        return closer or self._whole

    def _look(self, frame: Frame, look: Mosaic, mirrored: bool) -> Detections:
        """Every other look is at the mirror image, so that a mistake is less likely to be made twice."""
        longest = max(self._frame)
        image = frame.color(longest >> max(int(-math.log2(look.scale)), 0))
        picture = look.draw(image, self._frame[0], self._network.size)
        if mirrored:
            picture = cv2.flip(picture, 1)
        corners, scores, classes = self._network.candidates(picture, LEAST_SCORE)
        if mirrored:
            corners = corners[:, [2, 1, 0, 3]] * (-1, 1, -1, 1) + (picture.shape[1], 0) * 2
        corners, whole = look.to_source(np.asarray(corners, np.float64), self._frame)
        names: NDArray[np.str_] = self._names[classes.clip(-1, len(self._names) - 1)]
        rows = np.flatnonzero(whole & (names != ""))
        rows = rows[np.argsort(-scores[rows], kind="stable")[:MAX_OBJECTS]]
        return one_per_object(Detections.from_corners(corners[rows], scores[rows].clip(0, 1), names[rows]))
