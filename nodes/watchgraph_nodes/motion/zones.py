from dataclasses import replace

from watchgraph_nodes.mask.zones import Zones
from watchgraph_nodes.motion._flow import Flow

RESOLUTION = 256


class FlowZones(Zones):
    """Keep the flow that lies in a watched zone and in no ignored one. Zones are as for `mask.zones`."""

    def process(self, flow: Flow) -> Flow:  # type: ignore[override]
        if not self.own:
            return flow
        if self.allowed is None:
            self.allowed = self._draw(RESOLUTION, RESOLUTION)
        x, y = (flow.positions / (self.video.width, self.video.height) * RESOLUTION).astype(int).T
        return replace(flow, points=flow.points[self.allowed[y, x] > 0])
