from watchgraph import STATELESS, Node, Score, Stamp
from watchgraph_nodes.common.scale import on_scale
from watchgraph_nodes.types.baseline import FIGHT, Usual
from watchgraph_nodes.types.motion import Agitation


class ScoreAgitation(Node):
    """Score brisk motion in all directions at one spot: the `agitation` term, which finds fights.

    What is merely more agitated than a model has seen, but far below a fight, is `unusual_motion`.
    """

    memory = STATELESS

    def start(self, usual: Usual) -> None:
        self.usual = usual

    def process(self, agitation: Agitation, at: Stamp) -> Score:
        if not agitation.spots:
            return Score(0.0)
        ratio, amount, x, y, size = max(
            (amount / self.usual.during(at.time).at(x, y).alarming_agitation, amount, x, y, size)
            for x, y, amount, size in agitation.spots
        )
        width, height, reach = self.video.width, self.video.height, 0.75 * size
        left, top = max(x * width - reach, 0), max(y * height - reach, 0)
        box = left, top, min(x * width + reach, width) - left, min(y * height + reach, height) - top
        kind = "fight" if amount > FIGHT / 4 else "unusual_motion"
        reason = f"Brisk movement in all directions at one spot, {ratio:.1f} times the alarm level here."
        return Score(on_scale(ratio), box, (), kind, reason)
