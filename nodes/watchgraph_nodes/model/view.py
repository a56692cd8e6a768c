from watchgraph import Gray, Node, Stamp, warm_up
from watchgraph_nodes.types.view import View, view_of

EVERY = 4.0


class Glimpse(Node):
    """Note what the view looks like every few seconds, so that a model is not used on another camera."""

    memory = warm_up(1.0)

    def start(self) -> None:
        self.period: float | None = None

    def process(self, image: Gray, at: Stamp) -> View | None:
        earlier, self.period = self.period, at.time // EVERY
        return view_of(image) if self.period != earlier else None
