"""Plain output, the same on a terminal and in a pipe. Users' text is never markup or a control code."""

import re
import sys
from collections.abc import Iterable, Sequence

_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def plain(text: object) -> str:
    return _CONTROL.sub(lambda match: ascii(match[0])[1:-1], str(text))


def say(line: str = "") -> None:
    print(plain(line))


def complain(line: str) -> None:
    sys.stdout.flush()
    print(plain(line), file=sys.stderr)


def table(rows: Iterable[Sequence[object]], indent: str = "") -> None:
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    grid = Table.grid(padding=(0, 2))
    for row in rows:
        grid.add_row(*(Text(plain(f"{cell:.3f}" if isinstance(cell, float) else cell)) for cell in row))
    # A row stays one line however long it is, so that it can be searched and piped.
    console = Console(width=100_000)
    for line in console.render_lines(grid, pad=False) if grid.row_count else ():
        print(indent + "".join(part.text for part in line).rstrip())


def timecode(seconds: float) -> str:
    """As a player shows a place in a video, to the tenth of a second."""
    minutes, tenths = divmod(round(seconds * 10), 600)
    hours, minutes = divmod(minutes, 60)
    return f"{f'{hours}:{minutes:02}' if hours else minutes}:{tenths / 10:04.1f}"


def counted(number: int, thing: str) -> str:
    return f"{number:,} {thing}{'s' * (number != 1)}"
