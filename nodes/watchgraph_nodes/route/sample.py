from watchgraph import Node
from watchgraph_nodes.types.routes.sample import SAMPLE_SIZE, RouteSample
from watchgraph_nodes.types.routes.spline import Route, Routes


class SampleRoutes(Node):
    """Keep an even sample of 4,096 of a video's routes and a few of each rare kind, to learn from."""

    def start(self) -> None:
        self.sample = RouteSample()
        self.fresh: list[Route] = []

    def process(self, routes: Routes) -> None:
        self.fresh += routes.items
        if len(self.fresh) >= SAMPLE_SIZE:
            self.sample, self.fresh = self.sample.extended(self.fresh), []

    def finish(self) -> RouteSample:
        return self.sample.extended(self.fresh)

    def merge_pieces(self, values: list[RouteSample]) -> RouteSample:
        return RouteSample.merge(values)
