"""How often a detector looks, judged from which frames have boxes."""

from collections import deque

_GAPS = 3


class Cadence:
    """A detector that runs on every fifth frame leaves four empty ones, in which nothing has vanished."""

    def __init__(self) -> None:
        self._gaps: deque[int] = deque(maxlen=_GAPS)
        self._since: int | None = None
        self._stride = 1

    def is_between_looks(self, has_boxes: bool) -> bool:
        """Call this once for each frame."""
        if self._since is not None:
            self._since += 1
        if not has_boxes:
            return self._since is not None and self._since < self._stride
        if self._since is not None:
            self._gaps.append(self._since)
            shortest, longest = min(self._gaps), max(self._gaps)
            if shortest == 1:
                self._stride = 1
            elif len(self._gaps) == _GAPS and longest - shortest <= 1:
                self._stride = longest
        self._since = 0
        return False
