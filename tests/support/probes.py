"""Small nodes whose right answers are easy to work out. Graphs name this file, as a user's would."""

import os
import re
import signal
import time
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from pydantic import Field

from watchgraph import STATELESS, WHOLE_CAMERA, WHOLE_RUN, Gray, Mask, Node, Outputs, Stamp, warm_up


def note(log, word):
    if log:
        with open(log, "a") as file:
            print(word, file=file)


class Level(Node):
    """The brightness of a flat frame."""

    memory = STATELESS
    log: str = ""

    def load(self):
        note(self.log, f"load {os.getpid()}")

    def process(self, image: Gray, at: Stamp) -> int:
        note(self.log, f"{at.file.name} {at.frame}")
        return int(image[0, 0])


class Threshold(Node):
    memory = STATELESS
    level: int = Field(128, ge=0, le=255)

    def process(self, image: Gray) -> Mask:
        return (image > self.level).astype(np.uint8) * 255


class Area(Node):
    memory = STATELESS

    def process(self, mask: Mask) -> int:
        return int(np.count_nonzero(mask))


class Plus(Node):
    memory = STATELESS
    amount: int = 1
    file: Path | None = None

    def load(self):
        self.extra = int(self.file.read_text()) if self.file else 0

    def process(self, value: int) -> int:
        return value + self.amount + self.extra


class Odd(Node):
    memory = STATELESS

    def process(self, value: int) -> int | None:
        return value if value % 2 else None


class Recent(Node):
    """The sum over the last half second."""

    memory = warm_up(0.55)

    def start(self):
        self.seen = deque()

    def process(self, value: int, at: Stamp) -> int:
        self.seen.append((at.time, value))
        return sum(value for time, value in self.seen if at.time - time < 0.45)


class Coming(Node):
    """The sum over the next quarter of a second: it answers late."""

    memory = warm_up(0, ahead=0.35)

    def start(self):
        self.held = deque()

    def process(self, value: int, at: Stamp) -> Iterator[int]:
        while self.held and at.time - self.held[0][0] > 0.25:
            yield self._oldest()
        self.held.append((at.time, value))

    def flush(self):
        while self.held:
            yield self._oldest()

    def _oldest(self):
        total = sum(value for _, value in self.held)
        self.held.popleft()
        return total


class Total(Node):
    def start(self):
        self.total = 0

    def process(self, value: int) -> int:
        self.total += value
        return self.total


class Pair(Node):
    memory = STATELESS

    def process(self, first: int, second: int | None) -> int:
        return 2 * first + (second or 0)


class Parts(Outputs):
    high: int
    low: int


class Split(Node):
    memory = STATELESS

    def process(self, value: int) -> Parts:
        return Parts(value // 16, value % 16)


class Sum(Node):
    memory = STATELESS

    def process(self, values: dict[str, int]) -> str:
        return " ".join(f"{name}={value}" for name, value in values.items())


@dataclass
class Peak:
    value: int


class Highest(Node):
    def start(self):
        self.highest = 0

    def process(self, value: int) -> None:
        self.highest = max(self.highest, value)

    def finish(self) -> Peak:
        return Peak(self.highest)


class CameraPeak(Node):
    memory = WHOLE_CAMERA

    def start(self):
        self.highest = 0

    def process(self, peak: Peak) -> None:
        self.highest = max(self.highest, peak.value)

    def finish(self) -> Peak:
        return Peak(self.highest)


class Dark(Node):
    """Cannot judge the middle two seconds of one file."""

    memory = warm_up(0.5)
    name: str = "video"

    def process(self, value: int, at: Stamp) -> int:
        if at.file.name == self.name and 5 <= at.frame < 25:
            self.mark_blind(at.time, at.time + 0.1, "it is dark")
        return value


class Heap(Node):
    """The sum over the video, made in pieces. The warm-up is there to be left out."""

    memory = warm_up(0.25)

    def start(self):
        self.total = 0

    def process(self, value: int, at: Stamp) -> None:
        self.total += value * self.owns(at.time)

    def finish(self) -> Peak:
        return Peak(self.total)

    def merge_pieces(self, values):
        return Peak(sum(peak.value for peak in values))


class Unmergeable(Heap):
    def merge_pieces(self, values):
        return 1 // 0


class Below(Node):
    memory = STATELESS

    def start(self, peak: Peak):
        self.peak = peak.value

    def process(self, value: int) -> int:
        return self.peak - value


class Brightest(Node):
    """Needs the pixels of the whole video."""

    def start(self):
        self.brightest = 0

    def process(self, image: Gray) -> int:
        self.brightest = max(self.brightest, int(image.max()))
        return self.brightest


class LatePixels(Node):
    def start(self, peak: Peak): ...

    def process(self, image: Gray) -> None: ...


class Summary(Node):
    """A stateless sink that writes one file for the video."""

    memory = STATELESS

    def start(self, peak: Peak):
        self.output_path("summary.txt", self.video.files[0]).write_text(f"{peak.value} {self.owns(0)}")


class Write(Node):
    def start(self):
        self.lines = {}

    def process(self, value: int | str | None, at: Stamp) -> None:
        self.lines.setdefault(at.file, []).append(f"{at.frame} {value}\n")

    def finish(self):
        for file, lines in self.lines.items():
            self.output_path(f"{self.node_name}.txt", file).write_text("".join(lines))


class Peaks(Node):
    memory = WHOLE_RUN
    lasting: bool = False

    def start(self):
        self.lines, self.path = [], self.output_path("peaks.txt", lasting=self.lasting)

    def process(self, peak: Peak) -> None:
        self.lines.append(f"{self.video.name} {peak.value}\n")

    def finish(self):
        self.path.write_text("".join(self.lines))


class Trouble(Node):
    """Goes wrong at one frame of one video; with `once`, only until that file exists."""

    memory = STATELESS
    how: str = "raise"
    name: str = "b.mkv"
    frame: int = 25
    once: str = ""

    def process(self, value: int, at: Stamp) -> int:
        if (at.file.name, at.frame) != (self.name, self.frame) or (self.once and os.path.exists(self.once)):
            return value
        note(self.once, os.getpid())
        if self.how == "hang":
            time.sleep(120)
        if self.how == "spin":
            re.fullmatch("(a+)+b", "a" * 60)  # It holds the GIL.
        if self.how == "die":
            os.kill(os.getpid(), signal.SIGKILL)
        if self.how == "interrupt":
            raise KeyboardInterrupt
        if self.how == "fill":
            raise OSError(28, "No space left on device")
        return 1 // 0


class Hungry(Plus):
    resources = {"GPU": 64}


class Picky(Plus):
    resources = {"lens": 0.5}


class Append(Node):
    def process(self, value: int, at: Stamp) -> None:
        with self.output_path("frames.txt", at.file).open("a") as file:
            print(at.frame, file=file)
