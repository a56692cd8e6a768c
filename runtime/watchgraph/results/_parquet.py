"""NumPy columns to and from Parquet.

They pass as buffers: pyarrow's own conversions import pandas if it is there, which takes half a second.
"""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True)
class Coded:
    """A column of text with few different values."""

    codes: NDArray[np.int32]
    names: Sequence[str]

    @classmethod
    def of(cls, texts: Iterable[str]) -> "Coded":
        names: dict[str, int] = {}
        return cls(np.array([names.setdefault(text, len(names)) for text in texts], np.int32), list(names))

    def __len__(self) -> int:
        return len(self.codes)

    def __getitem__(self, rows: Any) -> "Coded":
        return Coded(self.codes[rows], self.names)

    def among(self, wanted: Collection[str], key: Callable[[str], str] = str) -> NDArray[np.bool_]:
        return np.array([key(name) in wanted for name in self.names], bool)[self.codes]

    def present(self) -> list[str]:
        return [self.names[code] for code in np.flatnonzero(np.bincount(self.codes)).tolist()]

    def texts(self) -> NDArray[np.object_]:
        return np.array(self.names, object)[self.codes]


def joined(tables: Sequence[Mapping[str, Any]]) -> dict[str, Any]:
    return {name: _joined([table[name] for table in tables]) for name in tables[0]}


def _joined(columns: list[Any]) -> Any:
    if not isinstance(columns[0], Coded):
        return np.concatenate(columns)
    every = Coded.of(name for column in columns for name in column.names)
    starts = np.cumsum([0, *(len(column.names) for column in columns)])
    codes = [every.codes[start + column.codes] for start, column in zip(starts, columns, strict=False)]
    return Coded(np.concatenate(codes), every.names)


def no_rows(schema: Any) -> dict[str, Any]:
    import pyarrow as pa

    return {field.name: _to_numpy(pa.chunked_array([], field.type), field) for field in schema}


def write(path: Path, schema: Any, columns: Mapping[str, Any]) -> None:
    """The file appears whole. In a column that may be null, NaN is."""
    import pyarrow as pa
    import pyarrow.parquet as pq

    table = pa.Table.from_arrays([_to_arrow(columns[field.name], field) for field in schema], schema=schema)
    floats = [field.name for field in schema if pa.types.is_floating(field.type)]
    others = [name for name in schema.names if name not in floats]
    path.parent.mkdir(parents=True, exist_ok=True)
    unfinished = path.with_name(f".{path.stem}.part")
    pq.write_table(table, unfinished, compression="lz4", use_dictionary=others, use_byte_stream_split=floats)
    unfinished.replace(path)


def read(file: Any, names: Iterable[str]) -> dict[str, Any]:
    """From an open `ParquetFile`. A column that may be null comes as floats, with NaN."""
    table = file.read(list(names), use_threads=False).combine_chunks()
    return {field.name: _to_numpy(table[field.name], field) for field in table.schema}


def _to_arrow(values: Any, field: Any) -> Any:
    import pyarrow as pa

    if isinstance(values, Coded):
        codes = _to_arrow(values.codes, pa.field("", pa.int32(), False))
        return pa.DictionaryArray.from_arrays(codes, _to_arrow(values.names, pa.field("", pa.string())))
    buffers: list[Any]
    if field.type == pa.string():
        texts = [text.encode(errors="backslashreplace") for text in values]
        buffers = [None, np.cumsum([0, *map(len, texts)], dtype=np.int32), b"".join(texts)]
    elif field.nullable:
        is_valid = np.packbits(~np.isnan(values), bitorder="little")
        buffers = [is_valid, np.rint(np.nan_to_num(values)).astype(_dtype(field.type))]
    else:
        buffers = [None, np.ascontiguousarray(values, _dtype(field.type))]
    return pa.Array.from_buffers(
        field.type, len(values), [b if b is None else pa.py_buffer(b) for b in buffers]
    )


def _to_numpy(column: Any, field: Any) -> Any:
    import pyarrow as pa

    array = column.chunk(0) if column.num_chunks else pa.nulls(0, field.type)
    if pa.types.is_dictionary(field.type):
        return Coded(_values(array.indices), array.dictionary.to_pylist())
    if field.type == pa.string():
        return np.array(array.to_pylist(), object)
    values = _values(array)
    if field.nullable:
        values = values.astype(np.float64)
        if array.null_count:
            is_valid = np.unpackbits(np.frombuffer(array.buffers()[0], np.uint8), bitorder="little")
            values[is_valid[: len(values)] == 0] = np.nan
    return values


def _values(array: Any) -> NDArray[Any]:
    import pyarrow as pa

    width = (array.type.byte_width,) if pa.types.is_fixed_size_binary(array.type) else ()
    return np.frombuffer(array.buffers()[1] or b"", (_dtype(array.type), width), len(array))


def _dtype(kind: Any) -> np.dtype[Any]:
    import pyarrow as pa

    if pa.types.is_fixed_size_binary(kind):
        return np.dtype(np.int8)
    return np.dtype(f"{'f' if pa.types.is_floating(kind) else 'i'}{kind.byte_width}")
