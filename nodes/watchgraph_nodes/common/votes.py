"""One name for a track, from those that its boxes were given."""

from watchgraph import Tracks, label_of


def names_of(tracks: Tracks) -> list[str]:
    """The class names. The tracks of a detector that gives only `classes` are named by their labels."""
    if "class_name" in tracks.features:
        return tracks.features["class_name"].tolist()
    return ["" if label == "unknown" else label for label in tracks.labels.tolist()]


class NameVotes:
    """The label is chosen first, so that `car` and `truck` together outvote `person`."""

    def __init__(self) -> None:
        self._weights: dict[str, float] = {}
        self.name = ""

    def add(self, name: str, weight: float) -> None:
        if name:
            self._weights[name] = self._weights.get(name, 0.0) + weight
            if name != self.name:
                self.name = max(self._weights, key=self._support)

    def _support(self, name: str) -> tuple[float, float]:
        alike = (weight for other, weight in self._weights.items() if label_of(other) == label_of(name))
        return sum(alike), self._weights[name]
