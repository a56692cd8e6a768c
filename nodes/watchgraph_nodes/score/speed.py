import math
from collections.abc import Iterator

from watchgraph import Score, Stamp, Tracks
from watchgraph_nodes.score._movers import Mover, OddestMover
from watchgraph_nodes.types.baseline import Place, Usual
from watchgraph_nodes.types.motion import HEIGHT, LEFT, SPEED, TOP, WIDTH, Movers, X, Y

HURRY, RUN, RACE = 1.3, 1.7, 8.0
"""Own heights a second: a walk is 0.8, and a car in town up to 8."""
RUNNER = 2.5
"""Times the usual speed."""
EDGE = 0.03


class Speed(OddestMover):
    """Score movers by their speed against what is usual at their place: the `speed` term.

    Where little has been seen, an upright figure is held against a running pace in its own heights. Without
    a model, what is slower than a hurried walk, or is not upright, raises no event unless it races.
    """

    def start(self, usual: Usual) -> None:
        super().start(usual)
        self.aspect = self.video.width / self.video.height
        self.diagonal = math.hypot(self.aspect, 1)

    def process(self, movers: Movers, tracks: Tracks | None, at: Stamp) -> Iterator[Score]:
        rows = movers.rows.tolist()
        if tracks and (fast := [row for row in rows if row[SPEED] * self.diagonal > HURRY / 2 * row[HEIGHT]]):
            boxes = (tracks.boxes / ((self.video.width, self.video.height) * 2)).tolist()
            for mover in fast:
                _complete(mover, boxes)
        yield from self.judge(rows, at)

    def rate(self, mover: Mover, place: Place) -> float:
        pace = self._pace(mover, place)
        upright = self._upright(mover)
        by_place, by_size = mover[SPEED] / place.alarming_speed, pace / (RUN if upright else RACE)
        ratio = by_place**place.trust * by_size ** (1 - place.trust)
        if upright:
            # Where some dawdle and some stride the margin is wide, and a runner must not hide in it.
            ratio = max(ratio, min(by_size, mover[SPEED] / (RUNNER * place.speed)))
        if not self.usual.learned:
            ratio = min(ratio, pace / (HURRY if upright else RACE / 2))
        return ratio**3

    def explain(self, mover: Mover, place: Place) -> tuple[str, str]:
        pace = self._pace(mover, place)
        kind = "running" if self._upright(mover) and pace >= HURRY else "unusual_motion"
        times = mover[SPEED] / place.speed
        if place.trust > 0.5 and times > 1.5:
            return kind, f"{times:.1f} times the usual speed here."
        return kind, f"Moving at {pace:.1f} times its own height a second, where a walk is 0.8."

    def _pace(self, mover: Mover, place: Place) -> float:
        """In own heights a second. The usual height keeps a stray limb from passing for a small runner."""
        cut_off = mover[TOP] < EDGE or mover[TOP] + mover[HEIGHT] > 1 - EDGE
        return mover[SPEED] * self.diagonal / max(mover[HEIGHT] * (1.5 if cut_off else 1), 0.7 * place.height)

    def _upright(self, mover: Mover) -> bool:
        return mover[HEIGHT] > 0.9 * mover[WIDTH] * self.aspect


def _complete(mover: Mover, boxes: list[list[float]]) -> None:
    """Flow may see only the front of a plain car, which looks like a runner. Its track has all of it."""
    for left, top, width, height in boxes:
        larger = width * height > mover[WIDTH] * mover[HEIGHT]
        if larger and -EDGE < mover[X] - left < width + EDGE and -EDGE < mover[Y] - top < height + EDGE:
            mover[LEFT:] = left, top, width, height
