"""Frame differencing."""

from pydantic import Field

from watchgraph import Color, Gray, Node, Stamp, warm_up
from watchgraph_nodes.background._model import Subtraction, as_gray, differing


class FrameDifference(Node):
    """The background is the frame before. It finds the outlines of what moves, and nothing that stands."""

    memory = warm_up(2)

    threshold: int = Field(25, ge=1, le=255, description="Gray levels by which foreground differs.")

    def start(self) -> None:
        self.previous: Gray | None = None

    def process(self, image: Gray | Color, at: Stamp) -> Subtraction:
        gray = as_gray(image)
        background = gray if self.previous is None or at.after_break else self.previous
        self.previous = gray
        return Subtraction(differing(gray, background, self.threshold), background)
