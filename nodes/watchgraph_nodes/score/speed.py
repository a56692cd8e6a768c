import math
from collections.abc import Iterator

from watchgraph import Detections, Score, Stamp, Tracks, label_of, warm_up
from watchgraph_nodes.common.riders import sit_on, two_wheelers
from watchgraph_nodes.common.votes import names_of
from watchgraph_nodes.score._movers import REACH, SNOWING, Mover, OddestMover, Snow
from watchgraph_nodes.types.baseline import Place, Usual
from watchgraph_nodes.types.motion import HEIGHT, LEFT, SPEED, TOP, WIDTH, Movers, X, Y

HURRY, RUN, RACE = 1.3, 1.7, 8.0
"""Own heights a second, of a hurried walk, a run and a fast car in town. A walk is 0.8."""
RUNNER = 2.5
"""A run is at least this many times the usual speed at its place."""
SPRINT = 5.0
"""Own heights a second. What goes faster is not on foot."""
LATELY = 4.0
"""Seconds for which someone who was seen to ride is taken for a rider."""
UPRIGHT = 0.9
"""Height over width. A runner in full stride is nearly as wide as tall."""
EDGE = 0.03
"""Of the frame. A mover this near its top or bottom is cut off, and one this near a box belongs to it."""
WHAT = HEIGHT + 1
UNKNOWN, PERSON, NO_PERSON = 0.0, 1.0, 2.0
"""The values of the column `WHAT`, which is added to each mover. A rider is no person here."""


class Speed(OddestMover):
    """Score movers by their speed against what is usual at their place: the `speed` term.

    Where little has been seen, an upright figure is held against a running pace in its own heights. Without
    a model, what is slower than a hurried walk, or is not upright, raises no event unless it races. What
    a detector calls a vehicle, a bicycle or an animal is never `running`, and nor is its rider.
    """

    memory = warm_up(max(LATELY, SNOWING) + REACH + 0.01, ahead=REACH + 0.01)

    def start(self, usual: Usual) -> None:
        super().start(usual)
        self.riders: dict[int, float] = {}
        self.snow = Snow(self.video)
        self.aspect = self.video.width / self.video.height
        self.diagonal = math.hypot(self.aspect, 1)

    def process(
        self, movers: Movers, tracks: Tracks | None, found: Detections | None, at: Stamp
    ) -> Iterator[Score]:
        rows = movers.rows.tolist()
        if tracks and found:
            self._note_riders(tracks, found, at.time)
        objects = None
        for mover in rows:
            what = UNKNOWN
            if tracks and mover[SPEED] * self.diagonal > HURRY / 2 * mover[HEIGHT]:
                objects = objects or self._objects(tracks, at.time)
                what = _complete(mover, objects)
            mover.append(what)
        flakes = self.snow.flakes([mover for mover in rows if mover[WHAT] == UNKNOWN], at.time)
        yield from self.judge([mover for mover in rows if mover not in flakes], at)

    def _objects(self, tracks: Tracks, time: float) -> list[tuple[list[float], str]]:
        self.riders = {track: seen for track, seen in self.riders.items() if seen > time - LATELY}
        width, height = self.video.width, self.video.height
        columns = tracks.ids.tolist(), tracks.boxes.tolist(), names_of(tracks)
        return [
            (
                [x / width, y / height, w / width, h / height],
                "rider" if track in self.riders else label_of(name),
            )
            for track, (x, y, w, h), name in zip(*columns, strict=True)
        ]

    def _note_riders(self, tracks: Tracks, found: Detections, time: float) -> None:
        """A detector sees a rider far more often than what they ride."""
        ridden = two_wheelers(found) | found.features.get("riding", False)
        if ridden.any():
            over = sit_on(tracks.boxes, found.boxes[ridden]).any(axis=1)
            self.riders |= dict.fromkeys(tracks.ids[over].tolist(), time)

    def rate(self, mover: Mover, place: Place) -> float:
        pace = self._pace(mover, place)
        upright = self._on_foot(mover, pace)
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
        kind = "running" if self._on_foot(mover, pace) and pace >= HURRY else "unusual_motion"
        times = mover[SPEED] / place.speed
        if place.trust > 0.5 and times > 1.5:
            return kind, f"{times:.1f} times the usual speed here."
        return kind, f"Moving at {pace:.1f} times its own height a second, where a walk is 0.8."

    def _pace(self, mover: Mover, place: Place) -> float:
        """In own heights a second. The usual height keeps a stray limb from passing for a small runner."""
        cut_off = mover[TOP] < EDGE or mover[TOP] + mover[HEIGHT] > 1 - EDGE
        return mover[SPEED] * self.diagonal / max(mover[HEIGHT] * (1.5 if cut_off else 1), 0.7 * place.height)

    def _on_foot(self, mover: Mover, pace: float) -> bool:
        if mover[WHAT] == NO_PERSON or pace > SPRINT:
            return False
        return mover[HEIGHT] > UPRIGHT * mover[WIDTH] * self.aspect


def _complete(mover: Mover, objects: list[tuple[list[float], str]]) -> float:
    """Give the mover the box of its track, and say what it is.

    Flow may see only the front of a plain car, which looks like a runner, or only the legs of a runner.
    """
    what, own = UNKNOWN, mover[LEFT:]
    for box, label in objects:
        left, top, width, height = box
        near_x, near_y = min(EDGE, width / 2), min(EDGE, height / 2)
        if not (-near_x < mover[X] - left < width + near_x and -near_y < mover[Y] - top < height + near_y):
            continue
        kind = {"unknown": UNKNOWN, "bag": UNKNOWN, "person": PERSON}.get(label, NO_PERSON)
        if kind == PERSON and height < own[3] / 2:
            continue
        if kind > what or (kind == what and width * height > mover[WIDTH] * mover[HEIGHT]):
            what, mover[LEFT:] = kind, box
    return what
