"""The scale that all terms share."""


def on_scale(ratio: float) -> float:
    """From a measure over its alarm level to a score from 0 to 1, in which 0.5 raises an event."""
    return ratio / (1 + ratio)
