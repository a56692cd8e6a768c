"""Masks as PNG files."""

from watchgraph import STATELESS, Mask, Node, Stamp
from watchgraph_nodes.sink._mask_files import write_mask


class WriteMasks(Node):
    """Write each mask to `FOLDER/masks/000000.png`, at the source's size and numbered by its frames."""

    memory = STATELESS

    def process(self, mask: Mask, at: Stamp) -> None:
        write_mask(self, "masks", mask, at)
