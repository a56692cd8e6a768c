"""Sums over a cell of pixels, as one vector operation.

The compiler unrolls a loop over so short a row instead of vectorising it, which is several times slower.
These are written in LLVM's portable vectors, and can be called only from a kernel. Nothing checks bounds.
"""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic

CELL = 8
"""A cell's side in pixels."""

_BYTE, _INT = ir.IntType(8), ir.IntType(32)
_ROW = ir.VectorType(_BYTE, CELL)
_SUMS = types.UniTuple(types.int32, 2)
_operation: Callable[[Any], Callable[..., tuple[int, int]]] = intrinsic
"""Each function under it is given a typing context and the types of the arguments that a kernel passes."""


@_operation
def level_sums(_: Any, pixels: Any, first: Any, stride: Any) -> Any:
    """The sum, and the sum of squares, of the cell that begins at `first` in a flat array of bytes."""

    def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        data = context.make_array(signature.args[0])(context, builder, values[0]).data
        return context.make_tuple(builder, _SUMS, _sums(builder, _cell(builder, data, *values[1:])))

    return _SUMS(pixels, types.intp, types.intp), build


@_operation
def difference_sums(_: Any, one: Any, here: Any, other: Any, there: Any, stride: Any) -> Any:
    """The same of the differences between two cells."""

    def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        cells = []
        for i in (0, 2):
            data = context.make_array(signature.args[i])(context, builder, values[i]).data
            cells.append(_cell(builder, data, values[i + 1], values[4]))
        return context.make_tuple(builder, _SUMS, _sums(builder, builder.sub(*cells)))

    return _SUMS(one, types.intp, other, types.intp, types.intp), build


def _cell(builder: Any, data: Any, first: Any, stride: Any) -> Any:
    starts = (builder.add(first, builder.mul(stride, stride.type(row))) for row in range(CELL))
    parts = [
        builder.load(builder.bitcast(builder.gep(data, [start]), _ROW.as_pointer()), align=1)
        for start in starts
    ]
    while len(parts) > 1:
        count = 2 * parts[0].type.count
        joined = ir.Constant(ir.VectorType(_INT, count), list(range(count)))
        parts = [builder.shuffle_vector(a, b, joined) for a, b in zip(parts[::2], parts[1::2], strict=True)]
    return builder.zext(parts[0], ir.VectorType(_INT, CELL**2))


def _sums(builder: Any, vector: Any) -> list[Any]:
    name = f"llvm.vector.reduce.add.v{CELL**2}i32"
    total = builder.module.declare_intrinsic(name, fnty=ir.FunctionType(_INT, [vector.type]))
    return [builder.call(total, [vector]), builder.call(total, [builder.mul(vector, vector)])]
