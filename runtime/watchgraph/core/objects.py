"""The things seen in a frame, and what is known of a track when it ends."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from watchgraph.core.labels import CLASS_NUMBERS, COCO_NAMES, OTHER, label_of
from watchgraph.core.recording import Stamp

Box = tuple[float, float, float, float]
"""Left, top, width and height, in the pixels of the source."""
ClassNames = Sequence[str] | Mapping[int, str]

_LABEL_OF_NUMBER = {number: label for label, number in CLASS_NUMBERS.items()}


@dataclass(eq=False)
class _Objects:
    boxes: NDArray[np.float32]
    """N x 4: left, top, width and height, in the pixels of the source."""
    scores: NDArray[np.float32]
    classes: NDArray[np.int32]
    """Numbered as in MOTChallenge. Without a detector, this is a guess from the shape."""
    features: dict[str, NDArray[Any]] = field(default_factory=dict, kw_only=True)
    """Further arrays with a row per object. `class_name`, `color` and `lower_color` hold text."""

    def __len__(self) -> int:
        return len(self.boxes)

    def __getitem__(self, rows: NDArray[Any] | slice) -> Self:
        boxes, scores, classes = self.boxes[rows], self.scores[rows], self.classes[rows]
        features = {name: values[rows] for name, values in self.features.items()}
        return replace(self, boxes=boxes, scores=scores, classes=classes, features=features)

    @property
    def centres(self) -> NDArray[np.float32]:
        return self.boxes[:, :2] + self.boxes[:, 2:] / np.float32(2)

    @property
    def corners(self) -> NDArray[np.float32]:
        """N x 4: left, top, right and bottom."""
        return np.hstack([self.boxes[:, :2], self.boxes[:, :2] + self.boxes[:, 2:]])

    @property
    def class_names(self) -> NDArray[np.str_]:
        """The detector's own name for each, such as `truck`. It is empty for what was not recognised."""
        return self._text("class_name")

    @property
    def labels(self) -> NDArray[np.str_]:
        """One of `LABELS` for each: by its class name or, if there is no such feature, by its class."""
        if "class_name" in self.features:
            return np.array([label_of(name) for name in self.class_names.tolist()], np.str_)
        return np.array([_LABEL_OF_NUMBER.get(kind, "unknown") for kind in self.classes.tolist()], np.str_)

    def to_supervision(self) -> Any:
        """As `supervision.Detections`, with the features and `label` in its `data`."""
        import supervision

        data: dict[str, Any] = self.features | {"label": self.labels}
        ids = getattr(self, "ids", None)
        return supervision.Detections(
            self.corners, confidence=self.scores, class_id=self.classes, tracker_id=ids, data=data
        )

    def _text(self, feature: str) -> NDArray[np.str_]:
        return self.features[feature] if feature in self.features else np.zeros(len(self), np.str_)


@dataclass(eq=False)
class Detections(_Objects):
    """The objects seen in one frame."""

    @classmethod
    def of(cls, boxes: Any = (), *, scores: Any = None, class_names: Any = None) -> Self:
        """Detections that are certain and of no class unless told. With no boxes, the empty value."""
        rows = np.asarray(boxes, np.float32).reshape(-1, 4)
        sure = np.ones(len(rows), np.float32) if scores is None else _column(scores, np.float32, len(rows))
        if class_names is None:
            return cls(rows, sure, np.full(len(rows), OTHER, np.int32))
        names = _column(class_names, np.str_, len(rows))
        classes = np.array([CLASS_NUMBERS[label_of(name)] for name in names.tolist()], np.int32)
        return cls(rows, sure, classes, features={"class_name": names})

    @classmethod
    def from_corners(
        cls, corners: Any, scores: Any = None, classes: Any = None, *, names: ClassNames = COCO_NAMES
    ) -> Self:
        """From rows of left, top, right and bottom. `classes` are names, or numbers that index `names`."""
        boxes = np.array(corners, np.float32).reshape(-1, 4)
        boxes[:, 2:] -= boxes[:, :2]
        if (boxes[:, 2:] < 0).any():
            raise ValueError("corners are left, top, right and bottom, but a box here ends before it begins")
        if classes is not None:
            given = np.asarray(classes).reshape(-1).tolist()
            classes = [kind if isinstance(kind, str) else names[int(kind)] for kind in given]
        return cls.of(boxes, scores=scores, class_names=classes)

    @classmethod
    def from_supervision(cls, found: Any, *, names: ClassNames = COCO_NAMES) -> Self:
        """From `supervision.Detections`. If it has no `class_name`, its `class_id` indexes `names`."""
        data = {name: np.asarray(values) for name, values in found.data.items()}
        if data.pop("label", None) is not None and found.class_id is not None:
            # It came from `to_supervision`, so its classes are ours already.
            plain = cls.from_corners(found.xyxy, found.confidence)
            return cls(plain.boxes, plain.scores, found.class_id.astype(np.int32), features=data)
        classes = data.pop("class_name", found.class_id)
        made = cls.from_corners(found.xyxy, found.confidence, classes, names=names)
        made.features |= data
        return made


@dataclass(eq=False)
class Tracks(_Objects):
    """The objects in one frame, each with an identity that lasts through the video."""

    ids: NDArray[np.int64]
    """Counted from 1."""
    hidden: tuple[int, ...] | None = field(default=None, kw_only=True)
    """The ids that are absent here but may return, if the tracker says so. Other absent ones have ended."""

    def __getitem__(self, rows: NDArray[Any] | slice) -> Self:
        chosen = super().__getitem__(rows)
        chosen.ids = self.ids[rows]
        if self.hidden is not None and len(chosen) < len(self):
            chosen.hidden = (*self.hidden, *sorted(set(self.ids.tolist()).difference(chosen.ids.tolist())))
        return chosen

    @property
    def colors(self) -> NDArray[np.str_]:
        """The main colour of each, for a person above the waist: one of `COLORS`, or empty if unknown."""
        return self._text("color")

    @property
    def lower_colors(self) -> NDArray[np.str_]:
        """A person's main colour below the waist. It is empty for anything else."""
        return self._text("lower_color")

    @classmethod
    def of(cls, boxes: Any = (), ids: Any = (), *, scores: Any = None, class_names: Any = None) -> Self:
        """Tracks that are certain and of no class unless told. With no boxes, the empty value."""
        return cls._identified(Detections.of(boxes, scores=scores, class_names=class_names), ids)

    @classmethod
    def from_corners(
        cls,
        corners: Any,
        ids: Any,
        scores: Any = None,
        classes: Any = None,
        *,
        names: ClassNames = COCO_NAMES,
    ) -> Self:
        """As `Detections.from_corners`."""
        return cls._identified(Detections.from_corners(corners, scores, classes, names=names), ids)

    @classmethod
    def from_supervision(cls, found: Any, *, names: ClassNames = COCO_NAMES) -> Self:
        """From `supervision.Detections` that a tracker has given a `tracker_id`."""
        if found.tracker_id is None and len(found):
            raise ValueError("these detections have no tracker_id")
        ids = found.tracker_id if len(found) else ()
        return cls._identified(Detections.from_supervision(found, names=names), ids)

    @classmethod
    def _identified(cls, seen: Detections, ids: Any) -> Self:
        numbers = _column(ids, np.int64, len(seen))
        return cls(seen.boxes, seen.scores, seen.classes, numbers, features=seen.features)


@dataclass(frozen=True, eq=False)
class TrackSummary:
    """What one track was, judged over its whole life."""

    id: int
    first: Stamp
    last: Stamp
    label: str = "unknown"
    class_name: str = ""
    color: str = ""
    """One of `COLORS`, for a person above the waist. It is empty in infrared, or if there was no picture."""
    lower_color: str = ""
    picture: bytes = b""
    """The best picture of it, as a small JPEG. It is empty for a track that was gone too soon."""
    picture_at: Stamp | None = None
    appearance: NDArray[np.float32] | None = None
    """A unit vector of `APPEARANCE_SIZE` numbers. The larger the dot product of two, the more alike."""


APPEARANCE_SIZE = 64


@dataclass(frozen=True)
class EndedTracks:
    """The tracks that are known at one frame to have ended. Those still open end with the last frame."""

    items: tuple[TrackSummary, ...] = ()

    def __iter__(self) -> Iterator[TrackSummary]:
        return iter(self.items)

    def __len__(self) -> int:
        return len(self.items)


def _column(values: Any, kind: type, count: int) -> NDArray[Any]:
    column: NDArray[Any] = np.asarray(values, kind).reshape(-1)
    if len(column) != count:
        raise ValueError(f"there are {count} boxes, but {len(column)} values for them")
    return column
