from collections import deque

import numpy as np
from pydantic import Field

from watchgraph import PEDESTRIAN, Node, Score, Stamp, Tracks, UsageError
from watchgraph_nodes.types.motion import Flow, direction_entropy


class PaperFusion(Node):
    """The abnormal-behaviour paper's verdict: a gate on the route, then residual and entropy weighted.

    Takes tracks that have been through `route.residual` and `route.sectors`. A pedestrian passes the gate
    with a residual over 0.5, or by heading into most sectors. The weighted sum is abnormal above a running
    threshold, 1 minus the recent mean entropy. The score, the mean of that sum and that entropy, is then over
    0.5. A frame in which nobody passes scores 0.
    """

    residual_weight: float = Field(0.35, ge=0, le=1, description="The entropy has the rest of the weight.")
    min_sectors: int = Field(5, ge=0, le=9, description="A track with this many sectors passes the gate.")
    seconds: float = Field(0.4, gt=0, description="The span of the mean entropy: 10 frames at 25 a second.")

    def start(self) -> None:
        self.recent: deque[tuple[float, float]] = deque()

    def process(self, tracks: Tracks, flow: Flow, at: Stamp) -> Score:
        if not {"residual", "sectors"} <= tracks.features.keys():
            raise UsageError(
                f"Pass the tracks for '{self.node_name}' through route.residual and route.sectors."
            )
        while self.recent and (at.after_break or self.recent[0][0] < at.time - self.seconds - 1e-6):
            self.recent.popleft()
        mean_entropy = sum(entropy for _, entropy in self.recent) / max(len(self.recent), 1)
        entropies = direction_entropy(flow, tracks.boxes)
        residuals, sectors = tracks.features["residual"], tracks.features["sectors"]
        terms = {"residual": float(residuals.max(initial=0)), "entropy": float(entropies.max(initial=0))}
        self.recent.append((at.time, terms["entropy"]))
        passes = (tracks.classes == PEDESTRIAN) & ((residuals > 0.5) | (sectors >= self.min_sectors))
        if not passes.any():
            return Score(0.0, terms=terms)
        sums = self.residual_weight * residuals + (1 - self.residual_weight) * entropies
        best = int(np.argmax(np.where(passes, sums, -1)))
        return Score(
            (float(sums[best]) + mean_entropy) / 2,
            tuple(tracks.boxes[best].tolist()),
            (int(tracks.ids[best]),),
            "unusual_motion",
            f"The entropy is {entropies[best]:.2f}, on a track that heads {sectors[best]} of 8 ways.",
            terms,
        )
