from collections import deque

import numpy as np

from watchgraph import Detections, Node, Score, Stamp, warm_up
from watchgraph_nodes.common.scale import WORTH_EXPLAINING, on_scale
from watchgraph_nodes.types.baseline import FIGHT, Usual
from watchgraph_nodes.types.motion import Agitation, Spot

LATELY = 2.0
"""Seconds for which what a detector saw still counts: people who fight soon hide each other."""
TWO, ONE, VEHICLE = 1.15, 0.5, 0.25
"""Agitation is multiplied by these where it saw several people, clearly one alone, or only a vehicle.
A higher first factor makes a fight of walkers who pass each other."""
SURE = 0.6


class ScoreAgitation(Node):
    """Score brisk motion in all directions at one spot: the `agitation` term, which finds fights.

    A fight takes two, so what a detector `found` there counts. Where it found nothing, the motion decides.
    One person alone, or what is mild for people of that size, is no `fight` but `unusual_motion`.
    """

    memory = warm_up(LATELY + 0.01)

    def start(self, usual: Usual) -> None:
        self.recalibrate(usual)
        self.seen: deque[tuple[float, Detections]] = deque()

    def recalibrate(self, usual: Usual) -> None:
        self.usual = usual

    def process(self, agitation: Agitation, found: Detections | None, at: Stamp) -> Score:
        if found:
            self.seen.append((at.time, found))
        while self.seen and self.seen[0][0] < at.time - LATELY - 1e-3:
            self.seen.popleft()
        if not agitation.spots:
            return Score(0.0)
        usual = self.usual.during(at.time)
        rated = [(spot[2] / usual.at(spot[0], spot[1]).alarming_agitation, spot) for spot in agitation.spots]
        plain, spot = max(rated)
        if on_scale(plain * TWO) < WORTH_EXPLAINING:
            return Score(on_scale(plain))
        weighed = (
            (ratio, self._weight(spot), spot) for ratio, spot in rated if ratio * TWO >= plain * VEHICLE
        )
        ratio, weight, spot = max(weighed, key=lambda each: each[0] * each[1])
        x, y, amount, size = spot
        width, height, reach = self.video.width, self.video.height, 0.75 * size
        left, top = max(x * width - reach, 0), max(y * height - reach, 0)
        box = left, top, min(x * width + reach, width) - left, min(y * height + reach, height) - top
        # People less than two patches tall stir less, however hard they fight.
        fierce = amount > FIGHT / 4 * min(usual.at(x, y).height * height / (2 * size), 1)
        kind = "fight" if fierce and weight >= 1 else ""
        reason = (
            f"Brisk movement in all directions at one spot, {ratio * weight:.1f} times the alarm level here."
        )
        return Score(on_scale(ratio * weight), box, (), kind, reason)

    def _weight(self, spot: Spot) -> float:
        if not self.seen:
            return 1.0
        point, reach = np.array([spot[0] * self.video.width, spot[1] * self.video.height]), spot[3] / 2
        looks = [found for _, found in self.seen][::-2]
        alone = vehicle = 0
        company = False
        for found in looks:
            away = np.hypot(*np.maximum(abs(found.centres - point) - found.boxes[:, 2:] / 2, 0).T)
            labels = found.labels
            people = labels == "person"
            near = people & (away < np.maximum(reach, 0.6 * found.boxes[:, 3]))
            if near.sum() > 1:
                return TWO
            company |= people.sum() > 1
            alone += (near & (found.scores > SURE)).any()
            vehicle += not near.any() and ((labels == "vehicle") & (away < reach)).any()
        if 2 * vehicle > len(looks):
            return VEHICLE
        return ONE if 2 * alone > len(looks) and not company else 1.0
