"""Plain output, the same on a terminal and in a pipe. Users' text is never markup or a control code."""

import re
import sys
from collections.abc import Iterable, Sequence
from unicodedata import east_asian_width

_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def plain(text: object) -> str:
    return _CONTROL.sub(lambda match: ascii(match[0])[1:-1], str(text))


def say(line: str = "") -> None:
    print(plain(line))


def complain(line: str) -> None:
    sys.stdout.flush()
    print(plain(line), file=sys.stderr)


def table(rows: Iterable[Sequence[object]], indent: str = "") -> None:
    cells = [[plain(f"{cell:.3f}" if isinstance(cell, float) else cell) for cell in row] for row in rows]
    widths = [max(map(_width, column)) for column in zip(*cells, strict=True)]
    for row in cells:
        padded = (cell + " " * (width - _width(cell)) for cell, width in zip(row, widths, strict=True))
        print(indent + "  ".join(padded).rstrip())


def clock(seconds: float) -> str:
    minutes, tenths = divmod(round(seconds * 10), 600)
    hours, minutes = divmod(minutes, 60)
    return f"{f'{hours}:{minutes:02}' if hours else minutes}:{tenths / 10:04.1f}"


def counted(number: int, thing: str) -> str:
    return f"{number:,} {thing}{'s' * (number != 1)}"


def _width(text: str) -> int:
    return sum(2 if east_asian_width(letter) in "WF" else 1 for letter in text)
