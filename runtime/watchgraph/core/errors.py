"""The errors that users see as one line, without a traceback."""

import re
from collections.abc import Iterable
from difflib import get_close_matches
from pathlib import Path
from traceback import extract_tb

# A `Path` keeps only one of an address's two slashes.
_SCHEME = r"([a-z][a-z\d]:[/\\]{1,2})"
_LOGIN = re.compile(rf"{_SCHEME}(?:[^/\s:]*:\S*|[^/\s:]+:\D[^/]{{0,64}}|[^/\s]+)@", re.IGNORECASE)
_QUERY = re.compile(
    rf"({_SCHEME}\S*?(?:pass(?:wd|word)?|pwd|token|key|secret|signature)=)[^\s']+", re.IGNORECASE
)


class WatchgraphError(Exception):
    """A problem that its message alone explains. The message may repeat what was typed, but no password."""

    def __str__(self) -> str:
        return without_secrets(super().__str__())


class UsageError(WatchgraphError):
    """A wrong command, graph, setting or typed file. The command exits with 2."""


class InputError(WatchgraphError):
    """One video cannot be analysed. It is `failed` and the others are still done."""


class OutputError(WatchgraphError):
    """The results cannot be written."""


def without_secrets(text: str) -> str:
    """With `***` for the login of each address in it, and for a query's password or token."""
    return _QUERY.sub(r"\1***", _LOGIN.sub(r"\1***@", text))


def suggest(wrong: str, choices: Iterable[str], what: str) -> str:
    """The remedy for an unknown name: the nearest of `choices`, or else all of them."""
    by_lower = {choice.lower(): choice for choice in choices}
    if close := get_close_matches(wrong.lower(), by_lower, n=1, cutoff=0.7):
        return f"Did you mean '{by_lower[close[0]]}'?"
    return f"The {what} are: {', '.join(by_lower.values())}." if by_lower else f"There are no {what}."


def describe(error: BaseException) -> str:
    """One line. An error that nobody foresaw gets its type, and its last place outside the libraries."""
    if isinstance(error, WatchgraphError):
        return str(error)
    frames = extract_tb(error.__traceback__)
    own = [frame for frame in frames if "site-packages" not in frame.filename and frame.filename[0] != "<"]
    place = "".join(f" ({Path(frame.filename).name}, line {frame.lineno})" for frame in (own or frames)[-1:])
    return without_secrets(" ".join(f"{type(error).__name__}: {error}".split()).rstrip(":")) + place


def write_error(error: OSError) -> OutputError:
    target = error.filename2 or error.filename or "the results"
    return OutputError(f"cannot write {target}: {error.strerror or error}")
