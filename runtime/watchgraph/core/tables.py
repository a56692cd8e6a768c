"""CSV tables: reading them as people type and save them, and writing and reading our own."""

import codecs
import csv
import re
import shutil
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple, TextIO

import numpy as np
from numpy.typing import NDArray

from watchgraph.core.errors import UsageError
from watchgraph.core.places import as_path

_SEPARATORS = ";\t|, "
"""Commas come after the others, between which they are decimal commas."""
_LINES_SEARCHED = 50
_ROWS_AT_ONCE = 10_000
_NUMBER = re.compile(r"[-+]?(\d+[.,]?\d*|[.,]\d+)(e[-+]?\d+)?", re.IGNORECASE)

_Row = tuple[int, list[str]]


@dataclass(frozen=True)
class Table:
    """An array per column, and the line of the file that each row stands on."""

    path: Path
    columns: dict[str, NDArray[Any]]
    lines: NDArray[np.int64]

    def __len__(self) -> int:
        return len(self.lines)

    def __getitem__(self, name: str) -> NDArray[Any]:
        return self.columns[name]

    def __contains__(self, name: str) -> bool:
        return name in self.columns

    def refuse(self, wrong: NDArray[np.bool_], cause: str) -> None:
        """Raise for the first row that is `wrong`, if there is one."""
        if wrong.any():
            raise UsageError(f"{self.path}, line {self.lines[wrong.argmax()]}: {cause}")


class _Layout(NamedTuple):
    separator: str
    lines_above: int
    places: dict[str, int]
    width: int
    """Cells in the header, or else in the first row."""
    strict: bool = False


def read_table(
    path: Path | str,
    columns: Mapping[str, type],
    *,
    optional: Collection[str] = (),
    aliases: Mapping[str, Collection[str]] | None = None,
    others: type | None = None,
    strict: bool = False,
) -> Table:
    """Read `columns`, each of type `int`, `float` or `str`: by name under a header, or else in this order.

    An `optional` column may be absent, and its blank cells are NaN if it holds floats. `aliases` are further
    names that a header may use. Other columns of a header are read as type `others`, or else left out.

    A file that watchgraph wrote is read `strict`: the first line is the header, with commas and these very
    names, and every row is whole.
    """
    path = as_path(path)
    required = [name for name in columns if name not in optional]
    names = {_plain(alias): name for name in columns for alias in (name, *(aliases or {}).get(name, ()))}
    try:
        with path.open(encoding="utf-8-sig", newline="") as file:
            top = list(islice(file, _LINES_SEARCHED))
            if strict:
                layout = _own_layout(path, top, columns, required, others is not None)
            else:
                layout = _find_layout(path, top, columns, required, names, others is not None)
            file.seek(0)
            rows = _rows(path, file, layout)
            kinds = {name: columns.get(name, others or str) for name in layout.places}
            parts = [_convert(path, [], layout, kinds, required)]
            while batch := list(islice(rows, _ROWS_AT_ONCE)):
                parts.append(_convert(path, batch, layout, kinds, required))
    except UnicodeDecodeError:
        raise UsageError(f"{path}: this is not UTF-8 text. Save it as 'CSV UTF-8'.") from None
    except OSError as error:
        raise UsageError(f"{path}: cannot be read: {error.strerror}.") from None
    whole = {name: np.concatenate([part[name] for part in parts]) for name in kinds}
    return Table(path, whole, np.concatenate([part.lines for part in parts]))


def _plain(name: str) -> str:
    return re.sub(r"[\W_]+", "", name.casefold())


def _is_comment(cells: list[str]) -> bool:
    return cells[0].startswith(("#", "```")) and not any(cells[1:])


def _split(line: str, separator: str) -> list[str]:
    try:
        cells = next(csv.reader([line.strip(" \r\n")], delimiter=separator, skipinitialspace=True))
    except csv.Error:
        return []
    return [cell.strip() for cell in cells]


def _own_layout(
    path: Path, top: list[str], columns: Collection[str], required: list[str], keep_others: bool
) -> _Layout:
    header = [_unguard(name) for name in next(csv.reader(top), [])]
    if missing := [name for name in required if name not in header]:
        raise UsageError(f"{path}, line 1: it has no column '{missing[0]}', so it was changed. Run again.")
    places = {name: place for place, name in enumerate(header) if keep_others or name in columns}
    return _Layout(",", 1, places, len(header), strict=True)


def _find_layout(
    path: Path,
    top: list[str],
    columns: Mapping[str, type],
    required: list[str],
    names: dict[str, str],
    keep_others: bool,
) -> _Layout:
    """Find the header or the first row of data. Only what cannot be either is passed over, as a title."""
    order = list(columns)
    numeric = [order.index(name) for name in required if columns[name] is not str]
    width = max((order.index(name) + 1 for name in required), default=1)
    doubt = ""
    for number, line in enumerate(top, start=1):
        splits = {separator: _split(line, separator) for separator in _SEPARATORS}
        for separator, cells in splits.items():
            found = [names.get(_plain(cell), _unguard(cell) if keep_others else "") for cell in cells]
            if set(required) <= set(found) and set(order) & set(found):
                if twice := [name for name in found if name and found.count(name) > 1]:
                    raise UsageError(f"{path}, line {number}: there are two columns for '{twice[0]}'.")
                return _Layout(
                    separator, number, {name: i for i, name in enumerate(found) if name}, len(cells)
                )
        for separator, cells in splits.items():
            if not doubt and len(cells) >= width and all(_NUMBER.fullmatch(cells[i]) for i in numeric):
                places = dict(zip(order, range(len(cells)), strict=False))
                return _Layout(separator, number - 1, places, len(cells))
        if not doubt and (why := _why_no_title(line, splits, names, required)):
            doubt = f", line {number}: {why}"
    if any(line.strip() for line in top):
        cause = doubt or ": found neither a header nor a row of data"
        raise UsageError(f"{path}{cause}. Expected the columns {', '.join(required)}.")
    return _Layout(",", 0, {name: order.index(name) for name in required}, width)


def _why_no_title(line: str, splits: dict[str, list[str]], names: dict[str, str], required: list[str]) -> str:
    """A mistyped header or first row must not be passed over."""
    for separator, cells in splits.items():
        filled = [cell for cell in cells if cell]
        known = {names.get(_plain(cell)) for cell in filled} - {None}
        numbers = sum(bool(_NUMBER.fullmatch(cell)) for cell in filled)
        if 2 * numbers >= len(filled) and numbers >= 2:
            return f"cannot read {line.strip()[:60]!r}"
        is_wide = separator != " " and (known or len(filled) >= max(3, len(required)))
        if len(filled) > 1 and (is_wide or 2 * len(known) >= len(filled)):
            return f"the header has no column '{next(name for name in required if name not in known)}'"
    return ""


def _rows(path: Path, file: TextIO, layout: _Layout) -> Iterator[_Row]:
    lines: Iterable[str] = islice(file, layout.lines_above, None)
    if layout.separator == " ":
        lines = map(str.strip, lines)
    reader = csv.reader(lines, delimiter=layout.separator, skipinitialspace=True, strict=True)
    try:
        for cells in reader:
            if layout.strict or ("".join(cells).strip() and not _is_comment(cells)):
                yield layout.lines_above + reader.line_num, cells
    except csv.Error as error:
        raise UsageError(f"{path}, line {layout.lines_above + reader.line_num}: {error}.") from None


def _convert(
    path: Path, rows: list[_Row], layout: _Layout, kinds: dict[str, type], required: list[str]
) -> Table:
    for line, cells in rows:
        if len(cells) != layout.width and (layout.strict or "".join(cells[layout.width :]).strip()):
            raise UsageError(f"{path}, line {line}: {len(cells)} cells, but {layout.width} in the top row.")
        cells += [""] * (layout.width - len(cells))
    table = Table(path, {}, np.array([line for line, _ in rows], np.int64))
    for name, kind in kinds.items():
        place = layout.places[name]
        cells = [row[place] for _, row in rows]
        if kind is str:
            table.columns[name] = np.array([_unguard(cell) for cell in cells], object)
            continue
        try:
            values = np.array(cells, np.float64)
        except ValueError:
            values = np.array([_number(cell, layout.separator) for cell in cells])
        wrong = np.isinf(values) if kind is float and name not in required else ~np.isfinite(values)
        if kind is int:
            wrong |= (values != np.round(values)) | (np.abs(values) > 2**53)
        if wrong.any():
            cell = cells[wrong.argmax()].strip()[:40]
            wanted = "a whole number" if kind is int else "a number"
            table.refuse(wrong, f"'{name}' must be {wanted}, not {repr(cell) if cell else 'blank'}.")
        table.columns[name] = values.astype(kind)
    return table


def _number(cell: str, separator: str) -> float:
    """NaN for a blank cell and infinity for one that is no number."""
    cell = cell.strip().replace("\N{MINUS SIGN}", "-")
    if not cell:
        return np.nan
    # Beside commas as separators, the comma of 1,234 may as well mark thousands.
    if not _NUMBER.fullmatch(cell) or (separator == "," and re.fullmatch(r"-?[1-9]\d{0,2},\d{3}", cell)):
        return np.inf
    return float(cell.replace(",", "."))


def _needs_guard(text: str) -> bool:
    """Whether a spreadsheet would run this text, or the reader would trim it, without a leading quote."""
    core = text.lstrip("'")
    return core.startswith(("=", "+", "-", "@")) or core != core.strip()


def guarded(text: str) -> str:
    """As a cell that a spreadsheet shows as text."""
    return f"'{text}" if _needs_guard(text) else text


def _unguard(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and _needs_guard(cell) else cell.strip()


class TableWriter:
    """Writes a CSV table row by row. `None` is a blank cell.

    Text that a spreadsheet would run gets a leading `'`, which `read_table` takes off, so pass numbers as
    numbers. Excel needs a byte-order mark for text beyond ASCII, but it hides the first column's name from
    plain readers, so only a table with such text gets one.
    """

    def __init__(self, path: Path, header: Sequence[str]) -> None:
        self._path = path
        self._file = path.open("w", encoding="utf-8", errors="backslashreplace", newline="")
        self._writer = csv.writer(self._file)
        self._ascii = True
        self.write(header)

    def write(self, row: Iterable[object]) -> None:
        self._writer.writerow([self._guard(cell) if isinstance(cell, str) else cell for cell in row])

    def _guard(self, text: str) -> str:
        self._ascii &= text.isascii()
        return guarded(text)

    def close(self) -> None:
        self._file.close()
        if not self._ascii:
            marked = self._path.with_name(f"{self._path.name}.part")
            with self._path.open("rb") as source, marked.open("wb") as target:
                target.write(codecs.BOM_UTF8)
                shutil.copyfileobj(source, target)
            marked.replace(self._path)
            self._ascii = True


def write_table(path: Path, header: Sequence[str], rows: Iterable[Iterable[object]]) -> None:
    """Write a whole table with `TableWriter`."""
    writer = TableWriter(path, header)
    try:
        for row in rows:
            writer.write(row)
    finally:
        writer.close()
