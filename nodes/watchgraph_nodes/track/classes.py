from watchgraph import Node, Tracks
from watchgraph_nodes.track._census import DROPPED, Census


class Classes(Node):
    """Give each track the one class that `track.census` found for it, from its first frame to its last."""

    def start(self, census: Census) -> None:
        self._classes = census.classes

    def process(self, tracks: Tracks) -> Tracks:
        classes = self._classes[tracks.ids]
        classed = Tracks(tracks.boxes, tracks.scores, classes, tracks.ids, features=tracks.features)
        return classed[classes != DROPPED]
