"""Precision, recall and F of foreground masks, by the protocol of CDnet."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import cv2
import numpy as np
from numpy.typing import NDArray

from watchgraph.core.errors import UsageError
from watchgraph.evaluate import Evaluation, Row, left_out, truth_places
from watchgraph.media.images import image_names

if TYPE_CHECKING:
    from watchgraph.results.folder import Results

SHADOW = 50


@dataclass
class MaskCounts:
    """Pixels summed over the labelled frames of one sequence."""

    frames: int = 0
    found: int = 0
    false: int = 0
    missed: int = 0

    def add(self, mask: NDArray[np.uint8], truth: NDArray[np.uint8]) -> None:
        """255 is foreground, 0 and 50 are background, and other values are ignored. 0 and 1 also do."""
        marked, foreground = mask > 0, truth == (1 if truth.max() == 1 else 255)
        self.frames += 1
        self.found += int(np.count_nonzero(marked & foreground))
        self.missed += int(np.count_nonzero(~marked & foreground))
        self.false += int(np.count_nonzero(marked & ((truth == 0) | (truth == SHADOW))))

    @property
    def figures(self) -> dict[str, float]:
        """A sequence that is empty, and found so, scores 1."""
        clean = float(not self.false and not self.missed)
        wrong = {"precision": self.false, "recall": self.missed, "F": (self.false + self.missed) / 2}
        return {name: self.found / (self.found + n) if self.found else clean for name, n in wrong.items()}


def mean_figures(sequences: Iterable[MaskCounts]) -> dict[str, float]:
    """Each sequence counts the same, however long it is."""
    rows = [counts.figures for counts in sequences]
    return {name: sum(row[name] for row in rows) / len(rows) for name in rows[0]} if rows else {}


class MaskTruth:
    """The truth images of one input, by its frames. It is empty if `root` holds none for that input.

    The last number in an image's name is that of a source image if the input is a folder, and otherwise
    counts frames from 1, or from 0 if there is a number 0.
    """

    def __init__(self, root: Path, name: str, source: Path, alone: bool) -> None:
        """If the input is `alone`, its truth may lie in `root` itself as well as under its name."""
        numbered = _first_images([*truth_places(root, name), root / source.parent.name], source)
        self.is_own = bool(numbered)
        if alone and not numbered:
            numbered = _first_images([root], source)
        self.labelled = len(numbered)
        first = 0 if 0 in numbered else 1
        frames = {number: number - first for number in numbered}
        if source.is_dir():
            own = {_number(image): frame for frame, image in enumerate(image_names(source))}
            # A 0 that the source lacks shows that the truth counts frames, as the masks of a run do.
            if own.keys() & numbered.keys() and (first or 0 in own):
                frames = {number: own[number] for number in numbered if number in own}
        self.files = {frame: numbered[number] for number, frame in frames.items()}

    def score(self, frame: int, mask: NDArray[np.uint8], counts: MaskCounts) -> None:
        """Add `mask` to `counts` if the frame has truth."""
        if frame in self.files:
            truth = read_mask(self.files[frame])
            if truth.shape != mask.shape:
                raise UsageError(
                    f"{self.files[frame]} is {truth.shape[1]}x{truth.shape[0]}, but the video is "
                    f"{mask.shape[1]}x{mask.shape[0]}. Give truth at the size of the source."
                )
            counts.add(mask, truth)


def read_mask(path: Path) -> NDArray[np.uint8]:
    data = np.fromfile(path, np.uint8)
    image = cv2.imdecode(data, cv2.IMREAD_GRAYSCALE | cv2.IMREAD_ANYDEPTH) if len(data) else None
    if image is None:
        raise UsageError(f"{path} cannot be read as an image.")
    return np.asarray(image // 256 if image.max() > 255 else image, np.uint8)


def evaluate(results: "Results", truth: Path) -> Evaluation:
    """`truth` is a folder of images, a sequence's folder, or a folder of sequences named as the inputs."""
    scored: dict[str, dict[str, MaskCounts]] = {}
    notes = []
    for video in results.videos:
        labels = MaskTruth(truth, video.name, Path(video.path), alone=len(results.videos) == 1)
        if not labels.labelled or video.status == "failed":
            notes.append(left_out(video, has_truth=bool(labels.labelled)))
            continue
        top = results.folder_of(video) / "masks"
        if not top.is_dir():
            raise UsageError(f"{top} is missing. Evaluate a run of a graph that writes masks.")
        for folder in sorted(path for path in top.iterdir() if path.is_dir()) or [top]:
            counts = MaskCounts()
            for frame in labels.files:
                if (path := folder / f"{frame:06d}.png").exists():
                    labels.score(frame, read_mask(path), counts)
            if counts.frames:
                scored.setdefault(folder.name, {})[video.name] = counts
        notes.append(f"{video.name}: matched {counts.frames} of {labels.labelled} labelled frames.")
        if counts.frames and not counts.found + counts.missed:
            notes.append(f"{video.name}: the truth shows no foreground, which must be 255 or 1.")
    if not scored:
        raise UsageError(
            f"{truth}: no truth image matches a mask of this run. Give a folder of numbered images such as "
            "gt000001.png for a run of one video, or a folder with NAME/groundtruth/ for each."
        )
    return Evaluation({title: _rows(sequences) for title, sequences in scored.items()}, notes)


def _rows(sequences: dict[str, MaskCounts]) -> list[Row]:
    rows: list[Row] = [
        {"video": name, "frames": counts.frames, **counts.figures} for name, counts in sequences.items()
    ]
    frames = sum(counts.frames for counts in sequences.values())
    return (
        [*rows, {"video": "mean", "frames": frames, **mean_figures(sequences.values())}] if rows[1:] else rows
    )


def _number(name: str) -> int | None:
    digits = re.findall("[0-9]+", Path(name).stem)
    return int(digits[-1]) if digits else None


def _first_images(places: list[Path], source: Path) -> dict[int, Path]:
    folders = (folder for place in places for folder in (place / "groundtruth", place / "masks", place))
    return next(filter(None, (_numbered(f) for f in folders if f.resolve() != source.resolve())), {})


def _numbered(folder: Path) -> dict[int, Path]:
    found: dict[int, Path] = {}
    for name in image_names(folder) if folder.is_dir() else ():
        if (number := _number(name)) is not None:
            if number in found:
                raise UsageError(f"{found[number]} and {name} have the same number. Keep one.")
            found[number] = folder / name
    return found
