"""What the terms that judge movers share."""

import math
from collections.abc import Iterator

from watchgraph import Box, Node, Recording, Score, Stamp, warm_up
from watchgraph_nodes.common.scale import WORTH_EXPLAINING, on_scale
from watchgraph_nodes.common.window import Window
from watchgraph_nodes.types.baseline import Place, Usual
from watchgraph_nodes.types.motion import HEIGHT, LEFT, SPEED, TOP, VX, VY, WIDTH, X, Y

Mover = list[float]
REACH = 0.5
FLAKE, SNOWING = 0.08, 5.0
"""The width of a flake's flow at most, and the seconds for which flakes are remembered."""
_NOBODY: tuple[float, Mover] = 0.0, []


def box_of(mover: Mover, video: Recording) -> Box:
    """Of the mover's region of motion, cut down to its surroundings if that region is a whole crowd."""
    half_width = 1.5 * mover[HEIGHT] * video.height / video.width
    left, right = (
        max(mover[LEFT], mover[X] - half_width),
        min(mover[LEFT] + mover[WIDTH], mover[X] + half_width),
    )
    width, height = video.width, video.height
    return left * width, mover[TOP] * height, (right - left) * width, mover[HEIGHT] * height


class Snow:
    """A flake is small and comes down steeply. So may a distant runner, but not all over the picture."""

    def __init__(self, video: Recording, since: float = 0.0) -> None:
        """It must have been snowing `since` so many seconds."""
        self.since = since
        self.diagonal = math.hypot(video.width / video.height, 1)
        self.seen: list[tuple[float, float]] = []

    def flakes(self, movers: list[Mover], time: float) -> list[Mover]:
        falling = [mover for mover in movers if mover[WIDTH] < FLAKE and mover[VY] > 0.6 * abs(mover[VX])]
        if not falling:
            return []
        self.seen = [flake for flake in self.seen if flake[0] > time - SNOWING]
        self.seen += [(time, mover[X]) for mover in falling if mover[SPEED] * self.diagonal > mover[HEIGHT]]
        across = [x for seen, x in self.seen if seen <= time - self.since]
        return falling if across and max(across) - min(across) > 0.25 else []


class OddestMover(Node):
    """Scores the oddest mover of each frame. What lasts less than a third of a second is dropped."""

    memory = warm_up(REACH + 0.01, ahead=REACH + 0.01)

    def rate(self, mover: Mover, place: Place) -> float:
        """The mover's measure over its alarm level."""
        raise NotImplementedError

    def explain(self, mover: Mover, place: Place) -> tuple[str, str]:
        """The kind and the reason."""
        raise NotImplementedError

    def start(self, usual: Usual) -> None:
        self.recalibrate(usual)
        self.window: Window[tuple[float, Mover]] = Window(REACH)

    def recalibrate(self, usual: Usual) -> None:
        self.views = self.usual = usual

    def judge(self, movers: list[Mover], at: Stamp) -> list[Score]:
        usual = self.usual = self.views.during(at.time)
        rated = [(self.rate(mover, usual.at(mover[X], mover[Y])), mover) for mover in movers]
        return [self._score(*each) for each in self.window.add(at.time, max(rated) if rated else _NOBODY)]

    def flush(self) -> Iterator[Score]:
        for own, around in self.window.flush():
            yield self._score(own, around)

    def _score(self, own: tuple[float, Mover], around: list[tuple[float, Mover]]) -> Score:
        ratio, mover = sorted(around)[-max(math.ceil(len(around) / 3), 2) :][0]
        value = on_scale(ratio)
        if value < WORTH_EXPLAINING:
            return Score(value)
        kind, reason = self.explain(mover, self.usual.at(mover[X], mover[Y]))
        box = box_of(own[1] if own[0] > ratio / 8 else mover, self.video)
        return Score(value, box, (), kind, reason)
