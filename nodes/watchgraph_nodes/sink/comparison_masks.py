"""The masks of several methods, written and scored."""

from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path

from pydantic import Field

from watchgraph import Mask, MaskCounts, MaskTruth, Node, SourceFile, Stamp
from watchgraph_nodes.sink._mask_files import write_mask


@dataclass
class Tally:
    """What one video adds to a comparison."""

    frames: int = 0
    counts: dict[str, MaskCounts] = field(default_factory=lambda: defaultdict(MaskCounts))
    truth: Path | None = None
    truth_is_own: bool = True
    """False if the truth was not found under the video's name, and so could be another video's."""


class WriteComparedMasks(Node):
    """Write each method's masks to `FOLDER/masks/METHOD/000000.png`, and score them if there is truth."""

    sink = True

    truth: Path | None = Field(None, description="Truth images, laid out as for `watchgraph eval masks`.")

    def start(self) -> None:
        self.tally = Tally(truth=self.truth)
        self.file: SourceFile | None = None
        self.labels: MaskTruth | None = None

    def process(self, masks: dict[str, Mask], at: Stamp) -> None:
        if self.truth and at.file != self.file:
            self.file = at.file
            self.labels = MaskTruth(self.truth, at.file.name, at.file.path, alone=len(self.video.files) == 1)
            self.tally.truth_is_own &= self.labels.is_own
        self.tally.frames += 1
        for method, mask in masks.items():
            written, counts = write_mask(self, f"masks/{method}", mask, at), self.tally.counts[method]
            if self.labels:
                self.labels.score(at.frame, written, counts)

    def finish(self) -> Tally:
        return self.tally
