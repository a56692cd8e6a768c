import math
from collections import deque
from typing import NamedTuple

from watchgraph import Box, Detections, Node, Recording, Score, Stamp, warm_up
from watchgraph_nodes.common.scale import WORTH_EXPLAINING, on_scale
from watchgraph_nodes.types.baseline import FIGHT, Usual
from watchgraph_nodes.types.motion import Agitation, Spot

LATELY = 2.0
"""Seconds for which what a detector saw still counts: people who fight soon hide each other."""
GLANCES = 5
"""Frames a second whose boxes are kept."""
ENGAGED, ALONE, VEHICLE = 1.35, 0.5, 0.25
"""Agitation is multiplied by these where the detector saw people who do not merely stand or walk, clearly
one person alone, or only a vehicle."""
UPRIGHT = 0.45
"""The width of a box over its height, up to which a person stands or walks."""
SURE = 0.85
"""Two who grapple often get one wide box with a lower score. It is not taken for one person alone."""
MOST_CLUTTER = 1.5
"""In alarm levels. Without this limit, a brawl that fills the picture would hide itself."""

Rated = tuple[float, Spot]


class _Glance(NamedTuple):
    time: float
    people: list[tuple[Box, float]]
    """With their scores."""
    vehicles: list[Box]


class ScoreAgitation(Node):
    """Score brisk motion in all directions at one spot: the `agitation` term, which finds fights.

    The spot must stand out from the rest of the picture, since a crowd or traffic is agitated all over.
    A fight takes two, so what a detector `found` there counts. Where it found nothing, the motion decides.
    One person alone, or what is mild for people of that size, is no `fight` but `unusual_motion`.
    """

    memory = warm_up(LATELY + 1 / GLANCES + 0.01)

    def start(self, usual: Usual) -> None:
        self.recalibrate(usual)
        self.seen: deque[_Glance] = deque()
        self.slot: int | None = None

    def recalibrate(self, usual: Usual) -> None:
        self.usual = usual

    def process(self, agitation: Agitation, found: Detections | None, at: Stamp) -> Score:
        if found and (slot := math.floor(at.time * GLANCES + 1e-6)) != self.slot:
            self.slot = slot
            self.seen.append(_glance(found, at.time))
        while self.seen and self.seen[0].time < at.time - LATELY - 1e-3:
            self.seen.popleft()
        if not agitation.spots:
            return Score(0.0)
        usual = self.usual.during(at.time)
        rated = [(spot[2] / usual.at(spot[0], spot[1]).alarming_agitation, spot) for spot in agitation.spots]
        rated.sort(reverse=True)
        if on_scale(rated[0][0] * ENGAGED) < WORTH_EXPLAINING:
            return Score(on_scale(rated[0][0]))
        ratio, weight, spot = self._strongest(rated)
        x, y, amount, size = spot
        # People less than two patches tall stir less, however hard they fight.
        fierce = amount > FIGHT / 4 * min(usual.at(x, y).height * self.video.height / (2 * size), 1)
        kind = "fight" if fierce and weight >= 1 else ""
        reason = f"Brisk movement in all directions at one spot, {ratio:.1f} times the alarm level here."
        return Score(on_scale(ratio), self._box(spot), (), kind, reason)

    def _strongest(self, rated: list[Rated]) -> tuple[float, float, Spot]:
        """The highest ratio after clutter and the detector's weight, with that weight and its spot."""
        best = 0.0, 1.0, rated[0][1]
        for ratio, spot in rated:
            ratio /= 1 + clutter(spot, rated, self.video)
            if ratio * (ENGAGED if self.seen else 1) > best[0]:
                weight = self._weight(spot)
                best = max(best, (ratio * weight, weight, spot))
        return best

    def _weight(self, spot: Spot) -> float:
        x, y, reach = spot[0] * self.video.width, spot[1] * self.video.height, spot[3] / 2

        def is_near(box: Box) -> bool:
            left, top, width, height = box
            return -reach < x - left < width + reach and -reach < y - top < height + reach

        peopled = upright = sure = company = vehicle = 0
        for glance in self.seen:
            company += len(glance.people) > 1
            if here := [(box, score) for box, score in glance.people if is_near(box)]:
                peopled += 1
                upright += all(box[2] < UPRIGHT * box[3] for box, _ in here)
                sure += any(score > SURE for _, score in here)
            else:
                vehicle += any(map(is_near, glance.vehicles))
        if not peopled:
            return VEHICLE if 2 * vehicle > len(self.seen) else 1.0
        if company > len(self.seen) / 8:
            return ENGAGED if 2 * upright < peopled else 1.0
        is_alone = 2 * peopled > len(self.seen) and (upright > 0 or 2 * sure > peopled)
        return ALONE if is_alone else 1.0

    def _box(self, spot: Spot) -> Box:
        width, height = self.video.width, self.video.height
        x, y, reach = spot[0] * width, spot[1] * height, 0.75 * spot[3]
        left, top = max(x - reach, 0), max(y - reach, 0)
        return left, top, min(x + reach, width) - left, min(y + reach, height) - top


def _glance(found: Detections, time: float) -> _Glance:
    objects = list(zip(found.labels.tolist(), found.boxes.tolist(), found.scores.tolist(), strict=True))
    people = [(box, score) for label, box, score in objects if label == "person"]
    return _Glance(time, people, [box for label, box, _ in objects if label == "vehicle"])


def clutter(spot: Spot, rated: list[Rated], video: Recording) -> float:
    """The second highest ratio more than a patch away, since the highest may be part of the same fight.

    `rated` is in falling order. Where a model has lowered the alarm level, the fixed level applies here.
    """
    elsewhere = (
        min(ratio, other[2] / FIGHT)
        for ratio, other in rated
        if math.hypot((other[0] - spot[0]) * video.width, (other[1] - spot[1]) * video.height) > spot[3]
    )
    next(elsewhere, None)
    return min(next(elsewhere, 0.0), MOST_CLUTTER)
