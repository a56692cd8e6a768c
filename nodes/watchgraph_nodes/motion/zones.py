from dataclasses import replace
from typing import Any

from numpy.typing import NDArray

from watchgraph_nodes.common.zoned import Zoned
from watchgraph_nodes.types.motion import Flow

RESOLUTION = 256


class FlowZones(Zoned):
    """Keep the flow that lies in a watched zone and in no ignored one. Zones are as for `mask.zones`."""

    def process(self, flow: Flow) -> Flow:
        return self._inside(flow) if self.own else flow

    def _inside(self, flow: Flow) -> Flow:
        def kept(cells: NDArray[Any]) -> NDArray[Any]:
            places = flow.grid.positions(cells[:, :2]) / (self.video.width, self.video.height)
            x, y = (places * RESOLUTION).astype(int).T
            return cells[self.allowed(RESOLUTION, RESOLUTION)[y, x] > 0]

        finer = self._inside(flow.finer) if flow.finer else None
        return replace(flow, points=kept(flow.points), unmatched=kept(flow.unmatched), finer=finer)
