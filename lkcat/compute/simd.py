"""A vector of 16 floats for numba loops that must stay in registers.

The operations are generic LLVM instructions, so one source serves every processor: a vector is
one AVX-512 register, two of AVX2 or four of NEON. Six live vectors fit the registers of all three.
The functions exist in compiled code only. Vectors also have `+`, `-`, `*` and `/`,
and `&` and `^` on their bits.
Offsets count elements from the start of a C-contiguous float32 array, and are not checked.
"""

from __future__ import annotations

import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import extending, types
from numba.core import cgutils
from numba.extending import models, overload, register_model
from numpy.typing import NDArray

LANES = 16

intrinsic: Any = extending.intrinsic  # Its stubs count the typing context as an argument of each call.

_VECTOR = ir.VectorType(ir.FloatType(), LANES)
_INDEX = ir.IntType(32)


class _VectorType(types.Type):
    def __init__(self) -> None:
        super().__init__(name="Vector")


@register_model(_VectorType)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Any) -> None:
        super().__init__(manager, kind, _VECTOR)


_vector = _VectorType()


def padded(count: int, multiple: int = LANES) -> int:
    """The next whole multiple."""
    return -(-count // multiple) * multiple


def aligned_zeros(*shape: int) -> NDArray[np.float32]:
    """Zeros that start on a cache line, so that no load of a vector straddles two."""
    size = int(np.prod(shape))
    raw = np.zeros(size + LANES, np.float32)
    start = -raw.ctypes.data % (4 * LANES) // 4
    return raw[start : start + size].reshape(shape)


def _is_floats(array: Any) -> bool:
    return isinstance(array, types.Array) and array.dtype == types.float32 and array.layout == "C"


def _pointer(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    data = context.make_array(signature.args[0])(context, builder, values[0]).data
    return builder.gep(data, [values[1]])


def _shuffle(builder: Any, first: Any, second: Any, lanes: list[int]) -> Any:
    return builder.shuffle_vector(first, second, ir.Constant(ir.VectorType(_INDEX, LANES), lanes))


def _splat(builder: Any, value: Any) -> Any:
    first = builder.insert_element(ir.Constant(_VECTOR, None), value, _INDEX(0))
    return _shuffle(builder, first, first, [0] * LANES)


@intrinsic
def load(_: Any, array: Any, offset: Any) -> Any:
    """The 16 elements from `offset` on."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        pointer = _pointer(context, builder, signature, values)
        return builder.load(builder.bitcast(pointer, _VECTOR.as_pointer()), align=4)

    return (_vector(array, types.intp), emit) if _is_floats(array) else None


@intrinsic
def broadcast(_: Any, array: Any, offset: Any) -> Any:
    """The element at `offset` in every lane."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return _splat(builder, builder.load(_pointer(context, builder, signature, values)))

    return (_vector(array, types.intp), emit) if _is_floats(array) else None


@intrinsic
def store(_: Any, array: Any, offset: Any, vector: Any) -> Any:
    """Write the 16 elements from `offset` on."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        pointer = _pointer(context, builder, signature, values)
        builder.store(values[2], builder.bitcast(pointer, _VECTOR.as_pointer()), align=4)

    return (types.void(array, types.intp, _vector), emit) if _is_floats(array) else None


@intrinsic
def splat(_: Any, value: Any) -> Any:
    """A number in every lane."""
    return _vector(types.float32), lambda context, builder, signature, values: _splat(builder, values[0])


def _operation(arity: int, emit: Callable[..., Any], result: Any = _vector) -> Any:
    """An intrinsic of one to four vectors; numba reads the number of arguments from the signature."""
    typed = result(*[_vector] * arity), lambda context, builder, signature, values: emit(builder, *values)
    typers: list[Callable[..., Any]] = [
        lambda _, a: typed,
        lambda _, a, b: typed,
        lambda _, a, b, c: typed,
        lambda _, a, b, c, d: typed,
    ]
    return intrinsic(typers[arity - 1])


def _call(name: str) -> Callable[..., Any]:
    def emit(builder: Any, *values: Any) -> Any:
        kind = ir.FunctionType(_VECTOR, [_VECTOR] * len(values))
        function = cgutils.get_or_insert_function(builder.module, kind, f"llvm.{name}.v{LANES}f32")
        return builder.call(function, values)

    return emit


def _where_greater(builder: Any, a: Any, b: Any, then: Any, otherwise: Any) -> Any:
    return builder.select(builder.fcmp_ordered(">", a, b), then, otherwise)


def _maximum(builder: Any, a: Any, b: Any) -> Any:
    return _where_greater(builder, a, b, a, b)


def _across_lanes(combine: Callable[..., Any]) -> Callable[..., Any]:
    def emit(builder: Any, vector: Any) -> Any:
        for step in (8, 4, 2, 1):
            other = _shuffle(builder, vector, vector, [lane ^ step for lane in range(LANES)])
            vector = combine(builder, vector, other)
        return builder.extract_element(vector, _INDEX(0))

    return emit


fma = _operation(3, _call("fmuladd"))
"""a * b + c."""
sqrt = _operation(1, _call("sqrt"))
maximum = _operation(2, _maximum)
where_greater = _operation(4, _where_greater)
"""c in the lanes where a > b, and d elsewhere."""
largest = _operation(1, _across_lanes(_maximum), types.float32)
"""The largest lane."""
total = _operation(1, _across_lanes(ir.IRBuilder.fadd), types.float32)
"""The sum of the lanes."""


def _on_bits(combine: Callable[..., Any]) -> Callable[..., Any]:
    def emit(builder: Any, *values: Any) -> Any:
        bits = [builder.bitcast(value, ir.VectorType(_INDEX, LANES)) for value in values]
        return builder.bitcast(combine(builder, *bits), _VECTOR)

    return emit


def _overload(operators: list[Callable[..., Any]], emit: Callable[..., Any]) -> None:
    operation = _operation(2, emit)
    for function in operators:
        overload(function)(lambda a, b: (lambda a, b: operation(a, b)) if a == b == _vector else None)


_overload([operator.add, operator.iadd], ir.IRBuilder.fadd)
_overload([operator.sub, operator.isub], ir.IRBuilder.fsub)
_overload([operator.mul, operator.imul], ir.IRBuilder.fmul)
_overload([operator.truediv], ir.IRBuilder.fdiv)
_overload([operator.and_], _on_bits(ir.IRBuilder.and_))
_overload([operator.xor], _on_bits(ir.IRBuilder.xor))
