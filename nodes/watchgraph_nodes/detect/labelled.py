from dataclasses import replace
from difflib import get_close_matches

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from watchgraph import (
    COCO_NAMES,
    LABELS,
    OTHER,
    STATELESS,
    Detections,
    Node,
    UsageError,
    iou,
    label_of,
    shared_area,
)
from watchgraph_nodes.common.words import Words

_LEAST_SHARE, _RIVAL = 0.3, 0.2


class Labelled(Node):
    """Name each box of the foreground after the object found there, and keep the labels asked for."""

    memory = STATELESS

    labels: Words = Field([], description="Keep only these labels or class names. By default, keep all.")
    names: Words = Field([], description="The detector's class names, if they are not those of COCO.")

    def check(self) -> None:
        known = (*LABELS, *COCO_NAMES, *self.names)
        for word in self.labels:
            if word not in known:
                close = get_close_matches(word, known, 1) or [label_of(word)]
                raise UsageError(
                    f"'{word}' is no label or class name. Did you mean '{close[0]}'? The labels are "
                    f"{', '.join(LABELS)}. List the classes of your own model in `names`."
                )

    def process(self, blobs: Detections, found: Detections | None) -> Detections:
        if found is None:
            if self.labels:
                raise UsageError("choosing by label needs a detector. Add --set detector=MODEL.")
            return blobs
        if not len(blobs) or not len(found):
            return blobs if not self.labels or "unknown" in self.labels else blobs[:0]
        smaller = np.minimum.outer(blobs.boxes[:, 2:].prod(axis=1), found.boxes[:, 2:].prod(axis=1))
        on = shared_area(blobs.boxes, found.boxes) >= _LEAST_SHARE * smaller
        fits = iou(blobs.boxes, found.boxes) * on
        # One region may hold a person and their dog, but a person who passes a parked car is not that car.
        asked = fits * self._is_asked_for(found) * (fits >= _RIVAL * fits.max(axis=1, keepdims=True))
        owners, owned = np.where(asked.any(axis=1), asked.argmax(axis=1), fits.argmax(axis=1)), on.any(axis=1)
        features = blobs.features | {"class_name": np.where(owned, found.class_names[owners], "")}
        named = replace(
            blobs, classes=np.where(owned, found.classes[owners], np.int32(OTHER)), features=features
        )
        return named[self._is_asked_for(named)]

    def _is_asked_for(self, objects: Detections) -> NDArray[np.bool_]:
        if not self.labels:
            return np.ones(len(objects), bool)
        return np.isin(objects.labels, self.labels) | np.isin(objects.class_names, self.labels)
