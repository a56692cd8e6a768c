import cv2
import numpy as np
from numpy.typing import NDArray

from watchgraph import Node, Score, Tracks
from watchgraph_nodes.types.motion import Flow, direction_entropy


class Entropy(Node):
    """The highest entropy of any region's histogram of flow directions, weighted by speed, from 0 to 1.

    The regions are the tracks' boxes if tracks are wired, or else the connected regions of motion. The value
    is not calibrated: walkers often pass 0.5. `score.agitation` is the calibrated form.
    """

    def process(self, flow: Flow, tracks: Tracks | None) -> Score:
        boxes = _regions(flow) if tracks is None else tracks.boxes
        if not len(boxes) or not len(flow):
            return Score(0.0)
        entropies = direction_entropy(flow, boxes)
        row = int(entropies.argmax())
        value, ids = float(entropies[row]), () if tracks is None else (int(tracks.ids[row]),)
        reason = f"Movement in many directions at once: an entropy of {value:.2f} out of 1."
        return Score(value, tuple(boxes[row].tolist()), ids, "unusual_motion", reason)


def _regions(flow: Flow) -> NDArray[np.float32]:
    grid = flow.grid
    moving = np.zeros((grid.rows, grid.columns), np.uint8)
    columns, rows = flow.points[:, :2].T.astype(int)
    moving[rows, columns] = 1
    cells = np.asarray(cv2.connectedComponentsWithStats(moving)[2], float)[1:, :4]
    return (cells * grid.step + (grid.x - grid.step / 2, grid.y - grid.step / 2, 0, 0)).astype(np.float32)
