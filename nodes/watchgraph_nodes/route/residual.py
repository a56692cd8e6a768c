from dataclasses import replace

import numpy as np
from pydantic import Field

from watchgraph import Node, Stamp, Tracks
from watchgraph_nodes.common.scale import on_scale
from watchgraph_nodes.types.routes.dictionary import RouteDictionary
from watchgraph_nodes.types.routes.spline import CONTROL_COUNTS, POINTS, Floats, Routes, decode, encode

HOLD = 2.0
"""Seconds for which a track keeps the residual of its latest route."""
SMOOTH = 0.005
"""Without a dictionary, a route is usual if it keeps this near to a single cubic curve."""


class Residual(Node):
    """Give each track the sparse residual of its latest route, as the feature `residual`.

    It lies in 0 to 1, and is 0.5 at the level that the share `eta` of usual routes exceed. With an empty
    dictionary, every smooth route counts as usual.
    """

    eta: float = Field(0.03, gt=0, lt=1, description="The share of usual routes that score over 0.5.")

    def start(self, dictionary: RouteDictionary | None = None) -> None:
        self.dictionary = dictionary or RouteDictionary()
        self.latest: dict[int, tuple[float, float]] = {}

    def process(self, tracks: Tracks, routes: Routes | None, at: Stamp) -> Tracks:
        self.latest = {track: last for track, last in self.latest.items() if last[0] > at.time - HOLD}
        if routes:
            ratios = self._ratios(np.array([route.points for route in routes.items]))
            for route, ratio in zip(routes.items, ratios.tolist(), strict=True):
                self.latest[route.track] = at.time, on_scale(ratio)
        residuals = [self.latest.get(track, (0.0, 0.0))[1] for track in tracks.ids.tolist()]
        return replace(tracks, features={**tracks.features, "residual": np.array(residuals, np.float32)})

    def _ratios(self, points: Floats) -> Floats:
        if not self.dictionary.known:
            misfit = points - decode(encode(points, CONTROL_COUNTS[0]))
            return np.linalg.norm(misfit, axis=(1, 2)) / POINTS**0.5 / SMOOTH
        level = np.interp(100 * (1 - self.eta), np.arange(101), self.dictionary.usual_oddness)
        return self.dictionary.oddness(points) / max(level, 1.0)
