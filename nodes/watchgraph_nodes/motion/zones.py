from dataclasses import replace

from watchgraph_nodes.common.zoned import Zoned
from watchgraph_nodes.types.motion import Flow

RESOLUTION = 256


class FlowZones(Zoned):
    """Keep the flow that lies in a watched zone and in no ignored one. Zones are as for `mask.zones`."""

    def process(self, flow: Flow) -> Flow:
        return self._inside(flow) if self.own else flow

    def _inside(self, flow: Flow) -> Flow:
        x, y = (flow.positions / (self.video.width, self.video.height) * RESOLUTION).astype(int).T
        points = flow.points[self.allowed(RESOLUTION, RESOLUTION)[y, x] > 0]
        return replace(flow, points=points, finer=self._inside(flow.finer) if flow.finer else None)
