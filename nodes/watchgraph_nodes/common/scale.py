"""The scale that all terms share."""

WORTH_EXPLAINING = 0.1
"""A lower score gets no place, tracks or reason: only a sensitivity above 9 makes an event of it."""


def on_scale(ratio: float) -> float:
    """From a measure over its alarm level to a score from 0 to 1, in which 0.5 raises an event."""
    return ratio / (1 + ratio)
