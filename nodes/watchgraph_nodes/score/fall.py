from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from watchgraph import Box, Node, Score, Stamp, Tracks, warm_up
from watchgraph_nodes.common.scale import WORTH_EXPLAINING, on_scale
from watchgraph_nodes.types.motion import Flow

LONGEST = 1.3
"""Seconds that a fall takes at most."""
BACK, CONFIRM = 0.4, 0.6
"""Seconds by which a fall is dated back from the frame that shows it, and for which it must then hold."""
UPRIGHT, LEAST_PIXELS = 1.3, 50
"""Height over width before a fall, and the height below which a box's shape says little."""
DOWN, DEEPEST = 0.3, 1.2
"""Own heights by which the top of someone who is down lies lower. What gets further is travelling."""
SLIVER, COMING = 0.18, 0.45
"""Own heights. Someone of whom less shows at the bottom of the picture is leaving it. The second is for one
who was already on the way down the picture."""
AT_THE_END = 0.32
"""In place of `SLIVER` at the end of the footage, where nothing shows whether they go on to leave."""
NEAR = 1 / 3
"""Heights of the picture. Only someone this tall may fall out of it at the bottom. Others have walked out."""
STAYING = 10.0
"""Seconds down, over which the odds of a fall grow threefold."""
MEASURES = "drop", "speed", "spread", "shrink"
POWERS, FACTOR = np.array([1.0, 1.5, 0.5, 1.0]), 5.5
"""The odds are a product of powers of the measures. `benchmarks/fit.py` fits them."""


@dataclass(slots=True)
class _Moment:
    time: float
    flow: Flow
    boxes: dict[int, Box]
    standing: list[int]
    score: Score


class _Drop(NamedTuple):
    time: float
    track: int
    before: Box
    after: Box
    measures: tuple[float, ...]
    sliver: float
    """`SLIVER`, or `COMING` for someone who may be walking out of the picture."""


class Fall(Node):
    """Score a person who drops fast from upright to low and wide: the `fall` term. It needs a detector.

    The box shows how far they dropped. The flow shows how fast, and that it was no slip of the detector.
    Someone who stays down scores higher.
    """

    memory = warm_up(STAYING + 3 * LONGEST, ahead=BACK + CONFIRM + 0.01)

    def start(self) -> None:
        self.recent: deque[_Moment] = deque()
        self.earlier: deque[_Moment] = deque()
        self.waiting: deque[_Moment] = deque()
        self.unconfirmed: list[_Drop] = []
        self.fallen: dict[int, tuple[float, _Drop]] = {}

    def process(self, tracks: Tracks | None, flow: Flow, at: Stamp) -> Iterator[Score]:
        now = _Moment(at.time, flow, {}, [], Score(0.0))
        if tracks:
            now.boxes = dict(zip(tracks.ids.tolist(), map(tuple, tracks.boxes.tolist()), strict=True))
            upright = tracks.boxes[:, 3] > np.maximum(UPRIGHT * tracks.boxes[:, 2], LEAST_PIXELS)
            now.standing = tracks.ids[upright & (tracks.labels == "person")].tolist()
        while self.recent and (flow.blind or self.recent[0].time < at.time - LONGEST - 1e-3):
            self.earlier.append(self.recent.popleft())
        while self.earlier and self.earlier[0].time < at.time - 2 * LONGEST - 1e-3:
            self.earlier.popleft()
        self.recent.append(now)
        self.waiting.append(now)
        drops = (self._drop(track, before, now) for track, before in self._tallest().items())
        self.unconfirmed = [drop for drop in (*self.unconfirmed, *drops) if drop and self._holds(drop, now)]
        while self.unconfirmed and self.unconfirmed[0].time < at.time - CONFIRM + 1e-3:
            self._confirm(self.unconfirmed.pop(0))
        self._follow_fallen(now)
        while self.waiting[0].time < at.time - BACK - CONFIRM + 1e-3:
            yield self.waiting.popleft().score

    def flush(self) -> Iterator[Score]:
        for drop in self.unconfirmed:
            if self._holds(drop._replace(sliver=max(drop.sliver, AT_THE_END)), self.recent[-1]):
                self._confirm(drop)
        while self.waiting:
            yield self.waiting.popleft().score

    def ratio(self, measures: tuple[float, ...]) -> float:
        return FACTOR * float(np.prod(measures**POWERS))

    def _tallest(self) -> dict[int, Box]:
        """Each person's box when their head was highest, of late."""
        tallest: dict[int, Box] = {}
        for moment in self.recent:
            for track in moment.standing:
                if track not in tallest or moment.boxes[track][1] < tallest[track][1]:
                    tallest[track] = moment.boxes[track]
        return tallest

    def _drop(self, track: int, before: Box, now: _Moment) -> _Drop | None:
        after = now.boxes.get(track) or self._successor(before, now)
        if after is None or (drop := (after[1] - before[1]) / before[3]) < DOWN:
            return None
        # Someone who walks towards the camera drops too, but gets no shorter and no wider.
        spread, shrink = after[2] / before[2], 1 - after[3] / before[3]
        if shrink <= 0 or after[2] < before[3] / 4 or (speed := self._downward_speed(before)) <= 0:
            return None
        measures = min(drop, 0.8), min(speed, 1.5), min(spread, 2.0), min(shrink, 0.5)
        may_walk_out = not self._is_near(before) and after[1] + before[3] > self.video.height
        sliver = COMING if may_walk_out else self._sliver(track, before)
        return _Drop(now.time, track, before, after, measures, sliver)

    def _sliver(self, track: int, before: Box) -> float:
        seen = [moment for moment in (*self.earlier, *self.recent) if track in moment.boxes]
        above = [(before[1] - moment.boxes[track][1]) / before[3] for moment in seen]
        level = [moment.time for moment, offset in zip(seen, above, strict=True) if abs(offset) < 0.05]
        return COMING if max(above) > 0.15 and level[-1] - level[0] < 0.5 else SLIVER

    def _successor(self, before: Box, now: _Moment) -> Box | None:
        """A tracker may take someone on the floor for something new."""
        left, top, width, height = before
        new = [
            box
            for track, box in now.boxes.items()
            if track not in self.recent[0].boxes
            and abs(box[0] + box[2] / 2 - left - width / 2) < 0.6 * height
            and box[1] < top + height < box[1] + box[3] + height / 4
            and box[2] > height / 3
            and 0.3 < box[2] * box[3] / (width * height) < 3
        ]
        return max(new, key=lambda box: box[2] * box[3], default=None)

    def _downward_speed(self, before: Box) -> float:
        """Of the faster parts around where they stood, in own heights a second, over the fastest 0.3 s."""
        left, top, width, height = before
        speeds = []
        for moment in self.recent:
            flow, speed = moment.flow, 0.0
            for level in filter(None, (flow, flow.finer)):
                x, y = ((level.positions - (left + width / 2, top + 0.6 * height)) / height).T
                velocities = level.velocities * (level.grid.diagonal / height)
                down = velocities[(abs(x) < 0.6) & (abs(y) < 0.7) & (np.hypot(*velocities.T) > 0.15), 1]
                if len(down) >= max(4, 0.08 * width * height / level.grid.step**2):
                    speed = float(np.sort(down)[len(down) * 3 // 4])
            speeds.append(speed)
        times = np.array([moment.time for moment in self.recent])
        together = abs(times[:, None] - times) < 0.15
        return float((together @ speeds / together.sum(axis=1)).max())

    def _holds(self, drop: _Drop, now: _Moment) -> bool:
        """Whether they have neither got up again nor gone on, as by the bottom of the picture."""
        box = now.boxes.get(drop.track)
        if box is None:
            return drop.sliver < COMING
        _, top, width, height = drop.before
        lower = (box[1] - top) / height
        # A box that is high but wide has only taken in the place where they stood.
        risen = lower < DOWN and box[2] < 1.6 * width
        leaving = box[1] + box[3] > 0.97 * self.video.height and box[3] < drop.sliver * height
        gone = leaving or lower > DEEPEST
        if gone and drop.sliver < COMING and self._is_near(drop.before):
            gone = not _stirs_above(box, height, now.flow)
        return not risen and not gone

    def _is_near(self, standing: Box) -> bool:
        return standing[3] >= NEAR * self.video.height

    def _confirm(self, drop: _Drop) -> None:
        ratio = self.ratio(drop.measures)
        if ratio >= self.fallen.get(drop.track, (1.0,))[0]:
            self.fallen[drop.track] = ratio, drop
        for moment in self.waiting:
            if moment.time > drop.time - BACK - 1e-3:
                _raise(moment, ratio, drop)

    def _follow_fallen(self, now: _Moment) -> None:
        for track, (ratio, drop) in list(self.fallen.items()):
            seconds = now.time - drop.time
            if seconds > STAYING or not self._holds(drop, now):
                del self.fallen[track]
            elif track in now.boxes:
                _raise(now, ratio * (1 + 2 * seconds / STAYING), drop)


def _stirs_above(box: Box, height: float, flow: Flow) -> bool:
    """A box may slide on out of the picture while its person lies there."""
    x, y = flow.positions.T
    above = (abs(x - box[0] - box[2] / 2) < height / 2) & (abs(y - box[1] + 0.3 * height) < 0.15 * height)
    return bool(above.sum() * flow.grid.step**2 > 0.03 * height**2)


def _raise(moment: _Moment, ratio: float, drop: _Drop) -> None:
    value, seconds = on_scale(ratio), moment.time - drop.time
    if value > max(moment.score.value, WORTH_EXPLAINING):
        depth, speed = drop.measures[:2]
        reason = f"Down by at least {depth:.0%} of their height, at {speed:.1f} heights a second."
        reason += f" Still down {seconds:.0f} s later." * (seconds >= 2)
        moment.score = Score(value, moment.boxes.get(drop.track, drop.after), (drop.track,), "fall", reason)
