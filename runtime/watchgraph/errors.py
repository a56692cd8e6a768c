"""The errors that users see as one line, without a traceback."""

from collections.abc import Iterable
from difflib import get_close_matches


class WatchgraphError(Exception):
    """A problem that its message alone explains."""


class UsageError(WatchgraphError):
    """A wrong command, graph, setting or typed file. The command exits with 2."""


class InputError(WatchgraphError):
    """One video cannot be analysed. It is `failed` and the others are still done."""


class OutputError(WatchgraphError):
    """The results cannot be written."""


def suggest(wrong: str, choices: Iterable[str], what: str) -> str:
    """The remedy for an unknown name: the nearest of `choices`, or else all of them."""
    by_lower = {choice.lower(): choice for choice in choices}
    if close := get_close_matches(wrong.lower(), by_lower, n=1, cutoff=0.7):
        return f"Did you mean '{by_lower[close[0]]}'?"
    return f"The {what} are: {', '.join(by_lower.values())}." if by_lower else f"There are no {what}."
