from pydantic import Field

from watchgraph import STATELESS, Color, Frame, Node


class ToColor(Node):
    """The frame in colour: blue, green and red."""

    memory = STATELESS
    size: int | None = Field(None, ge=0, description="Longer side in pixels; by default the source's `size`.")

    def process(self, frame: Frame) -> Color:
        return frame.color(self.size)
