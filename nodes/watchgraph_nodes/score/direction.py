import math
from collections.abc import Iterator

from watchgraph import Score, Stamp
from watchgraph_nodes.score._movers import Mover, OddestMover
from watchgraph_nodes.types.baseline import HEADINGS, Place
from watchgraph_nodes.types.motion import CELLS, SPEED, VX, VY, Movers

RARE = 0.02


class Direction(OddestMover):
    """Score movers that go against a one-way flow: the `direction` term.

    An event needs about a minute of traffic at that place, of which at most 2% goes the mover's way.
    """

    def process(self, movers: Movers, at: Stamp) -> Iterator[Score]:
        yield from self.judge(movers.rows.tolist(), at)

    def rate(self, mover: Mover, place: Place) -> float:
        # Something small or slow has no direction to speak of.
        certainty = min(mover[CELLS] / 6, 2 * mover[SPEED] / place.speed, 1.0)
        return RARE / _company(mover, place) * certainty**4

    def explain(self, mover: Mover, place: Place) -> tuple[str, str]:
        against = min(1 - _company(mover, place), 0.99)
        return "unusual_route", f"Against the flow: {against:.0%} of what moves here goes the other way."


def _company(mover: Mover, place: Place) -> float:
    return place.company[round(math.atan2(mover[VY], mover[VX]) * HEADINGS / math.tau) % HEADINGS]
