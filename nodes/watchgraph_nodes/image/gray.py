from pydantic import Field

from watchgraph import STATELESS, Frame, Gray, Node


class ToGray(Node):
    """The frame's brightness, straight from the decoder: no colour is converted."""

    memory = STATELESS
    size: int | None = Field(None, ge=0, description="Longer side in pixels; by default the source's `size`.")

    def process(self, frame: Frame) -> Gray:
        return frame.gray(self.size)
