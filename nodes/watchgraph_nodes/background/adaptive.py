"""The default background model."""

from collections.abc import Iterator

import numpy as np
from pydantic import Field

from watchgraph import Color, Gray, InputError, Mask, Memory, Node, Stamp, warm_up
from watchgraph_nodes.background._model import Subtraction, as_gray
from watchgraph_nodes.background._scene import Scene

LOOK_AHEAD_SECONDS = 10.0
SAMPLES = 13
MIN_SAMPLES = 7
MAX_WAITING_PIXELS = 50e6
"""Frames wait at the source's size for their late answers, so large ones cut the look ahead short."""


class Adaptive(Node):
    """Find things in gray or colour pictures, through changing light, shake, water, leaves and noise.

    It looks ten seconds ahead for the empty scene and learns how much each pixel varies. A changed region
    is foreground only if its outline is a new edge, which leaves out ghosts and patches of light. The mask
    needs no further cleaning.
    """

    sensitivity: float = Field(1.0, gt=0, le=10, description="Above 1, fainter things are foreground.")
    hold: float = Field(60.0, ge=1, le=250, description="Seconds until a thing that stays is background.")

    def remembers(self) -> Memory:
        return warm_up(2, sparse=self.hold)

    def start(self) -> None:
        self.scene: Scene | None = None
        self.waiting: list[tuple[Gray | Color, float]] = []

    def process(self, image: Gray | Color, at: Stamp) -> Iterator[Subtraction]:
        self.waiting.append((image, at.time))
        if self.scene or self._has_seen_enough():
            yield from self.flush()

    def flush(self) -> Iterator[Subtraction]:
        waiting, self.waiting = self.waiting, []
        if waiting and not self.scene:
            if min(waiting[0][0].shape[:2]) < 8:
                raise InputError("background.adaptive needs a picture of 8 by 8 pixels or more.")
            chosen = np.linspace(0, len(waiting) - 1, min(SAMPLES, len(waiting))).round()
            samples = [waiting[int(index)][0] for index in chosen]
            self.scene = Scene(samples, waiting[0][1], 3 / self.sensitivity**0.5, self.hold)
        for image, time in waiting:
            assert self.scene
            mask = Mask(self.scene.subtract(image, time))
            yield Subtraction(mask, as_gray(self.scene.planes[0].mean) if self.wants("background") else None)

    def _has_seen_enough(self) -> bool:
        seconds = self.waiting[-1][1] - self.waiting[0][1]
        pixels = len(self.waiting) * self.video.width * self.video.height
        return len(self.waiting) >= MIN_SAMPLES and (
            seconds >= LOOK_AHEAD_SECONDS or pixels > MAX_WAITING_PIXELS
        )
