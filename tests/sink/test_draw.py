import numpy as np

from watchgraph import Tracks
from watchgraph_nodes.common import draw


def test_a_box_bears_its_label_if_it_has_one(monkeypatch):
    written = []
    monkeypatch.setattr(draw, "draw_label", lambda picture, text, *place: written.append(text))
    for numbered in (True, False):
        painter = draw.Painter(320, 2, numbered)
        painter.add(0, Tracks.of([[10, 10, 20, 40], [90, 10, 20, 40]], [1, 2], class_names=["car", ""]))
        painter.paint(np.zeros((240, 320, 3), np.uint8), 0.1)
    assert written == ["vehicle 1", "2", "vehicle"]


def test_the_arrow_of_a_line_points_forward():
    picture = np.zeros((240, 320, 3), np.uint8)
    draw.draw_shapes(picture, [("gate", [[0.5, 1], [0.5, 0]])], 640, 480)
    # Looking up the screen, forward is to the right.
    assert picture[120, 164:172].any(axis=-1).all() and not picture[120, :156].any()
