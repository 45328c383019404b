"""Sixteen single-precision numbers as one value, for compiled code.

Compilers vectorise only the innermost loop, and a crystal's is over its slip systems. With `Lanes`, code that reads as
if it were for one cell works on sixteen, in whatever vector instructions the processor has. Only numba's documented
way of adding a type is used. None of these functions can be called from Python.
"""

import operator
from collections.abc import Callable
from typing import Any, TypeAlias

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, overload, register_model

WIDTH = 16

Lanes: TypeAlias = Any
Registers: TypeAlias = Any

_FLOATS, _INTEGERS = ir.VectorType(ir.FloatType(), WIDTH), ir.VectorType(ir.IntType(32), WIDTH)
_FUSE = ("contract",)  # lets a * b + c be one instruction


class _LanesType(types.Type):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__(name="Lanes")


_LANES = _LanesType()
register_model(_LanesType)(lambda manager, kind: models.PrimitiveModel(manager, kind, _FLOATS))


def _as_vector(context: Any, builder: Any, value: Any, kind: Any) -> Any:
    """Return lanes as they are, and a number in every lane."""
    if kind == _LANES:
        return value
    number = context.cast(builder, value, kind, types.float32)
    first = builder.insert_element(ir.Constant(_FLOATS, None), number, ir.IntType(32)(0))
    return builder.shuffle_vector(first, first, ir.Constant(_INTEGERS, None))


def _lanewise(build: Callable[..., Any], result: Any = _LANES) -> Callable[..., Any]:
    """Return the typing of a function of lanes or numbers, whose instructions `build` writes."""

    def typed(*kinds: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            vectors = [_as_vector(context, builder, *pair) for pair in zip(values, signature.args, strict=True)]
            return build(builder, *vectors)

        return result(*kinds), generate

    return typed


def _unary(build: Callable[..., Any], result: Any = _LANES) -> Any:
    return intrinsic(lambda _, a: _lanewise(build, result)(a))


def _binary(build: Callable[..., Any]) -> Any:
    return intrinsic(lambda _, a, b: _lanewise(build)(a, b))


def _call(builder: Any, name: str, result: Any, *arguments: Any) -> Any:
    kind = ir.FunctionType(result, [argument.type for argument in arguments])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, f"llvm.{name}.v{WIDTH}f32"), arguments)


def _add_operator(instruction: str, *operators: Any) -> None:
    apply = _binary(lambda builder, a, b: getattr(builder, instruction)(a, b, flags=_FUSE))
    for symbol in operators:
        overload(symbol)(lambda a, b: (lambda a, b: apply(a, b)) if _LANES in (a, b) else None)


_add_operator("fadd", operator.add, operator.iadd)
_add_operator("fsub", operator.sub, operator.isub)
_add_operator("fmul", operator.mul, operator.imul)
_add_operator("fdiv", operator.truediv)

broadcast = _unary(lambda builder, a: a)
absolute = _unary(lambda builder, a: _call(builder, "fabs", _FLOATS, a))
square_root = _unary(lambda builder, a: _call(builder, "sqrt", _FLOATS, a))
maximum = _binary(lambda builder, a, b: builder.select(builder.fcmp_ordered(">", a, b), a, b))
minimum = _binary(lambda builder, a, b: builder.select(builder.fcmp_ordered("<", a, b), a, b))
with_sign_of = _binary(lambda builder, a, b: _call(builder, "copysign", _FLOATS, a, b))


def _any_positive(builder: Any, a: Any) -> Any:
    bits = builder.bitcast(builder.fcmp_ordered(">", a, ir.Constant(_FLOATS, None)), ir.IntType(WIDTH))
    return builder.icmp_unsigned("!=", bits, bits.type(0))


def _total(builder: Any, a: Any) -> Any:
    result = ir.DoubleType()(0)
    for lane in range(WIDTH):
        result = builder.fadd(result, builder.fpext(builder.extract_element(a, ir.IntType(32)(lane)), result.type))
    return result


any_positive = _unary(_any_positive, types.boolean)
total = _unary(_total, types.float64)


def _integers(value: int) -> Any:
    return ir.Constant(_INTEGERS, [value] * WIDTH)


def _binary_exponent(builder: Any, a: Any) -> Any:
    above_root_half = builder.sub(builder.bitcast(a, _INTEGERS), _integers(0x3F3504F3))  # the bits of √½
    return builder.sitofp(builder.ashr(above_root_half, _integers(23)), _FLOATS)


def _two_to_the(builder: Any, whole: Any) -> Any:
    biased = builder.add(builder.fptosi(whole, _INTEGERS), _integers(127))
    return builder.bitcast(builder.shl(biased, _integers(23)), _FLOATS)


binary_exponent = _unary(_binary_exponent)  # the whole number nearest to log2
two_to_the = _unary(_two_to_the)  # of a whole number from -126 to 127
nearest_whole = _unary(lambda builder, a: _call(builder, "rint", _FLOATS, a))


def _address(context: Any, builder: Any, kinds: Any, values: Any) -> Any:
    indices = zip(cgutils.unpack_tuple(builder, values[1]), kinds[1], strict=True)
    place = [context.cast(builder, index, kind, types.intp) for index, kind in indices]
    array = context.make_array(kinds[0])(context, builder, values[0])
    return builder.bitcast(cgutils.get_item_pointer(context, builder, kinds[0], array, place), _FLOATS.as_pointer())


def _is_rows_of_floats(array: Any) -> bool:
    return bool(array.dtype == types.float32 and array.layout == "C")


def _load(_: Any, array: Any, index: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.load(_address(context, builder, signature.args, values), align=4)

    return (_LANES(array, index), generate) if _is_rows_of_floats(array) else None


def _store(_: Any, array: Any, index: Any, value: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        builder.store(values[2], _address(context, builder, signature.args, values), align=4)

    return (types.none(array, index, _LANES), generate) if _is_rows_of_floats(array) else None


def _registers(_: Any, count: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        space = cgutils.alloca_once(builder, ir.ArrayType(_FLOATS, count.literal_value))
        return builder.bitcast(space, _FLOATS.as_pointer())

    return (types.CPointer(_LANES)(count), generate) if isinstance(count, types.IntegerLiteral) else None


load: Any = intrinsic(_load)  # load(array, (i, j)) gives array[i, j : j + WIDTH], and checks no bounds
store: Any = intrinsic(_store)  # store(array, (i, j), lanes)
registers: Any = intrinsic(prefer_literal=True)(_registers)  # room for so many lanes, until the function returns
