from dataclasses import replace

from watchgraph import Node, Tracks
from watchgraph_nodes.track._census import DROPPED, Census


class Classes(Node):
    """Give each track the one class that `track.census` found for it, from its first frame to its last."""

    def start(self, census: Census) -> None:
        self._census = census

    def process(self, tracks: Tracks) -> Tracks:
        if not len(tracks):
            return tracks
        classes, names = self._census.classes[tracks.ids], self._census.names[tracks.ids]
        classed = replace(tracks, classes=classes, features=tracks.features | {"class_name": names})
        return classed[classes != DROPPED] if DROPPED in classes else classed
