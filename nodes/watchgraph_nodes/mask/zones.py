"""Watch or ignore parts of the picture."""

from watchgraph import Mask
from watchgraph_nodes.common.zoned import Zoned


class Zones(Zoned):
    """Keep the foreground that lies in a watched zone and in no ignored one.

    A zone is a polygon `x,y,x,y,x,y,...` or a box `left,top,width,height`, in fractions of the frame or,
    if any number exceeds 2, in pixels of the source. Separate zones with `;`, and put `CAMERA:` before one
    that is for a single camera. A camera without a watched zone is watched whole. Zones that do not fit
    the footage are refused before any work.
    """

    def process(self, mask: Mask) -> Mask:
        return Mask(mask & self.allowed(*mask.shape)) if self.own else mask
