"""Element-wise arithmetic: sums, products, quotients, powers, signs, extremes and rounding."""

from __future__ import annotations

import functools
from collections.abc import Sequence
from typing import Any

import numpy as np

from tensorglass.expr import functions
from tensorglass.graph import defaults, dims, dtypes
from tensorglass.graph.composite import IndexedSlices, SparseTensor, convert_to_tensor_or_indexed_slices
from tensorglass.graph.conversion import constant, convert, convert_to_tensor
from tensorglass.graph.dims import Dims
from tensorglass.graph.errors import require
from tensorglass.graph.notation import (
    FLOATS,
    INEXACT,
    INTEGERS,
    NUMBERS,
    REALS,
    SIGNED,
    Array,
    Arrays,
    N,
    T,
    Types,
)
from tensorglass.graph.operation import Operation
from tensorglass.graph.registry import OpDef, elementwise_op, not_differentiable, op
from tensorglass.graph.shapes import as_dims
from tensorglass.graph.tensor import Tensor, TensorLike
from tensorglass.ops import core
from tensorglass.ops.array import filling, shaping
from tensorglass.ops.math import broadcasting, casts, logic, transcendental

Pair = tuple[Tensor, Tensor]

_PLAIN = INEXACT | INTEGERS


def on_values(definition: OpDef, x: Any, name: str | None) -> Any:
    """Apply an op that maps zero to zero, to a dense tensor or to the values of a sparse one."""
    if not isinstance(x, SparseTensor):
        return definition(x, name)
    return SparseTensor(x.indices, definition(x.values, name), x.dense_shape)


def _converted_pair(x: TensorLike, y: TensorLike) -> Pair:
    x = convert(x, name="x")
    y = convert(y, name="y", preferred_dtype=x.dtype.base_dtype)
    if x.dtype.base_dtype is not y.dtype.base_dtype:
        raise TypeError(f"x is {x.dtype.name} and y is {y.dtype.name}, but they must have the same dtype")
    return x, y


# Sums and differences


@elementwise_op(T=_PLAIN | Types(dtypes.string), outputs="z")
def Add(x: Array[T], y: Array[T]) -> Array[T]:
    """x + y. Strings are joined."""
    return x + y


@elementwise_op(T=_PLAIN, outputs="z", variant_of=Add)
def AddV2(x: Array[T], y: Array[T]) -> Array[T]:
    """Add, for numbers alone. This is what `+` builds."""
    return Add.kernel(x, y)


add = Add.function


@Add.gradient
@AddV2.gradient
def _add_gradient(op: Operation, grad: Tensor) -> Pair:
    x, y = op.inputs
    if broadcasting.shapes_agree(x, y, grad):
        return grad, grad
    to_x, to_y = broadcasting.between_statically(x, y, grad)
    return to_x(grad), to_y(grad)


@elementwise_op(T=_PLAIN, outputs="z")
def Sub(x: Array[T], y: Array[T]) -> Array[T]:
    """x - y."""
    return x - y


def subtract(x: TensorLike, y: TensorLike, name: str | None = None) -> Tensor:
    """x - y."""
    return Sub(x, y, name)


@Sub.gradient
def _sub_gradient(op: Operation, grad: Tensor) -> Pair:
    x, y = op.inputs
    if broadcasting.shapes_agree(x, y, grad):
        return grad, -grad
    to_x, to_y = broadcasting.between_statically(x, y, grad)
    return to_x(grad), to_y(-grad)


def add_n(inputs: Sequence[TensorLike], name: str | None = None) -> Tensor:
    """The sum of a list of tensors of one shape."""
    if not isinstance(inputs, (list, tuple)) or not inputs:
        raise ValueError("add_n takes a list of at least one tensor")
    terms = [convert_to_tensor_or_indexed_slices(term) for term in inputs]
    if len(terms) > 1:
        return AddN(terms, name)
    return core.identity(convert(terms[0]), name) if name else convert(terms[0])


def _common_shape(inputs: list[Tensor]) -> Dims:
    return functools.reduce(dims.merge, [term.dims for term in inputs])


@elementwise_op(T=NUMBERS | Types(dtypes.variant), outputs="sum", shape=_common_shape)
def AddN(inputs: Arrays[T, N]) -> Array[T]:
    """The sum of tensors of one shape, from left to right."""
    if isinstance(inputs[0], np.ndarray):
        require(len({term.shape for term in inputs}) == 1, "the terms must all have the same shape")
    return sum(inputs[1:], inputs[0]) if len(inputs) > 1 else inputs[0].astype(inputs[0].dtype)


def accumulate_n(
    inputs: Sequence[TensorLike], shape: Any = None, tensor_dtype: Any = None, name: str | None = None
) -> Tensor:
    """Like `add_n`, with the shape and dtype of the terms optionally stated."""
    if not isinstance(inputs, (list, tuple)) or not inputs:
        raise ValueError("accumulate_n takes a list of at least one tensor")
    terms = [convert(term) for term in inputs]
    if len({term.dtype.base_dtype for term in terms}) > 1:
        raise ValueError("the terms of accumulate_n must have one dtype")
    shape = dims.merge(as_dims(shape), _common_shape(terms))
    if tensor_dtype is not None and tensor_dtype != terms[0].dtype.base_dtype:
        raise TypeError(f"tensor_dtype is {tensor_dtype}, but the terms are {terms[0].dtype.name}")
    return AccumulateNV2(terms, shape, name) if len(terms) > 1 else add_n(terms, name)


@op(T=NUMBERS, outputs="sum", variant_of=AddN)
def AccumulateNV2(inputs: Arrays[T, N], *, shape: Dims) -> Array[T]:
    """AddN, with the shape as an attr."""
    dims.merge(shape, inputs[0].shape)
    return AddN.kernel(inputs)


@AccumulateNV2.shape_rule
def _stated_shape(inputs: list[Tensor], *, shape: Dims) -> Dims:
    return shape


@AddN.gradient
@AccumulateNV2.gradient
def _add_n_gradient(op: Operation, grad: Tensor) -> list[Tensor]:
    return [grad] * len(op.inputs)


# Products


@elementwise_op(T=_PLAIN, outputs="z")
def Mul(x: Array[T], y: Array[T]) -> Array[T]:
    """x * y."""
    return x * y


def multiply(x: TensorLike, y: TensorLike, name: str | None = None) -> Tensor:
    """x * y."""
    return Mul(x, y, name)


@Mul.gradient
def _mul_gradient(op: Operation, grad: Tensor) -> Pair:
    x, y = op.inputs
    if broadcasting.shapes_agree(x, y, grad) and grad.dtype in (dtypes.int32, dtypes.float32):
        return Mul(grad, y), Mul(grad, x)
    to_x, to_y = broadcasting.between_statically(x, y, grad)
    x, y = casts.conj(x), casts.conj(y)
    return to_x(Mul(grad, y)), to_y(Mul(x, grad))


def scalar_mul(scalar: TensorLike, x: Any, name: str | None = None) -> Any:
    """A scalar times a tensor, or times IndexedSlices, which stay sparse."""
    scalar = convert(scalar, x.dtype.base_dtype, "scalar")
    if scalar.dims != ():
        raise ValueError(f"scalar_mul takes a scalar, not shape {dims.text(scalar.dims)}")
    if isinstance(x, IndexedSlices):
        return IndexedSlices(Mul(scalar, x.values, name), x.indices, x.dense_shape)
    return Mul(scalar, x, name)


def multiply_no_nan(x: TensorLike, y: TensorLike, name: str | None = None) -> Tensor:
    """x * y, but 0 where y is 0, even if x is NaN or infinite."""
    with defaults.name_scope(name, "multiply_no_nan", [x, y]) as scope:
        return MulNoNan(*_converted_pair(x, y), scope)


@elementwise_op(T=INEXACT, outputs="z")
def MulNoNan(x: Array[T], y: Array[T]) -> Array[T]:
    """x * y, but 0 where y is 0."""
    return np.where(y == 0, y.dtype.type(0), x * y)


@MulNoNan.gradient
def _mul_no_nan_gradient(op: Operation, grad: Tensor) -> Pair:
    x, y = op.inputs
    if broadcasting.shapes_agree(x, y, grad):
        return MulNoNan(grad, y), MulNoNan(x, grad)
    to_x, to_y = broadcasting.between(x, y)
    return to_x(MulNoNan(grad, y)), to_y(MulNoNan(x, grad))


@elementwise_op(T=INEXACT | SIGNED, outputs="z")
def SquaredDifference(x: Array[T], y: Array[T]) -> Array[T]:
    """|x - y|²."""
    difference = x - y
    return difference * (np.conj(difference) if x.dtype.kind == "c" else difference)


squared_difference = SquaredDifference.function


@SquaredDifference.gradient
def _squared_difference_gradient(op: Operation, grad: Tensor) -> Pair:
    x, y = op.inputs
    with defaults.control_dependencies([grad]):
        slope = scalar_mul(2.0, grad) * (x - y)
    if broadcasting.shapes_agree(x, y, grad):
        return slope, -slope
    to_x, to_y = broadcasting.between_statically(x, y, grad)
    return to_x(slope), -to_y(slope)


# Quotients and remainders

# What `/` makes of integers: the narrowest float that holds them exactly, or else float64.
_FLOAT_OF_SIZE = {1: dtypes.float32, 2: dtypes.float32, 4: dtypes.float64, 8: dtypes.float64}


def truediv(x: TensorLike, y: TensorLike, name: str | None = None) -> Tensor:
    """x / y as Python 3 does it: integers are first made floats."""
    with defaults.name_scope(name, "truediv", [x, y]) as scope:
        x, y = _converted_pair(x, y)
        if x.dtype.is_integer:
            x, y = (casts.cast(one, _FLOAT_OF_SIZE[one.dtype.size]) for one in (x, y))
        return RealDiv(x, y, scope)


def divide(x: TensorLike, y: TensorLike, name: str | None = None) -> Tensor:
    """x / y. Without a name this is Python's operator, so two plain numbers give a plain number."""
    return x / y if name is None else truediv(x, y, name)


def div(x: TensorLike, y: TensorLike, name: str | None = None) -> Tensor:
    """x / y as Python 2 did it: integers are divided and rounded down."""
    with defaults.name_scope(name, "div", [x, y]) as scope:
        x, y = _converted_pair(x, y)
        return (RealDiv if x.dtype.kind in "fc" else FloorDiv)(x, y, scope)


def floordiv(x: TensorLike, y: TensorLike, name: str | None = None) -> Tensor:
    """x / y, rounded down."""
    return FloorDiv(x, y, name or "floordiv")


def _is_integer_division(x: Array[T], y: Array[T]) -> bool:
    """Whether the division is one of integers, where a zero is an error rather than an infinity."""
    if y.dtype.kind in "iu" and getattr(x, "size", True):  # A tracer has no size.
        functions.demand(y != 0, "Integer division by zero")
    return y.dtype.kind in "iu"


@elementwise_op(T=_PLAIN, outputs="z")
def RealDiv(x: Array[T], y: Array[T]) -> Array[T]:
    """x / y. Integers are rounded towards zero."""
    return (x - np.fmod(x, y)) // y if _is_integer_division(x, y) else x / y


@elementwise_op(T=_PLAIN, outputs="z", variant_of=RealDiv)
def Div(x: Array[T], y: Array[T]) -> Array[T]:
    """x / y, as in C."""
    return RealDiv.kernel(x, y)


@elementwise_op(T=REALS, outputs="z")
def TruncateDiv(x: Array[T], y: Array[T]) -> Array[T]:
    """x / y, rounded towards zero."""
    quotient = RealDiv.kernel(x, y)
    return quotient if x.dtype.kind in "iu" else np.trunc(quotient)


def div_no_nan(x: TensorLike, y: TensorLike, name: str | None = None) -> Tensor:
    """x / y, but 0 where y is 0."""
    with defaults.name_scope(name, "div_no_nan", [x, y]) as scope:
        return DivNoNan(*_converted_pair(x, y), scope)


@elementwise_op(T=INEXACT, outputs="z")
def DivNoNan(x: Array[T], y: Array[T]) -> Array[T]:
    """x / y, but 0 where y is 0."""
    return np.where(y == 0, y.dtype.type(0), x / y)


@Div.gradient
@RealDiv.gradient
@DivNoNan.gradient
def _quotient_gradient(op: Operation, grad: Tensor) -> Pair:
    over: Any = {"Div": divide, "RealDiv": RealDiv, "DivNoNan": div_no_nan}[op.type]
    to_x, to_y = broadcasting.between(*op.inputs)
    x, y = map(casts.conj, op.inputs)
    return to_x(over(grad, y)), to_y(grad * over(over(-x, y), y))


@elementwise_op(T=REALS, outputs="z")
def FloorDiv(x: Array[T], y: Array[T]) -> Array[T]:
    """x / y, rounded down."""
    return x // y if _is_integer_division(x, y) else np.floor(x / y)


@elementwise_op(T=REALS, outputs="z")
def FloorMod(x: Array[T], y: Array[T]) -> Array[T]:
    """The remainder of FloorDiv, which has the sign of y."""
    _is_integer_division(x, y)
    return x % y


@FloorMod.gradient
def _floor_mod_gradient(op: Operation, grad: Tensor) -> Pair:
    x, y = op.inputs
    to_x, to_y = broadcasting.between(x, y)
    quotient = FloorDiv(x, y)
    return to_x(grad), to_y(grad * -quotient)


@elementwise_op(T=REALS, outputs="z")
def TruncateMod(x: Array[T], y: Array[T]) -> Array[T]:
    """The remainder of TruncateDiv, which has the sign of x."""
    _is_integer_division(x, y)
    return np.fmod(x, y)


@elementwise_op(T=REALS, outputs="z", variant_of=TruncateMod)
def Mod(x: Array[T], y: Array[T]) -> Array[T]:
    """TruncateMod, under its first name."""
    return TruncateMod.kernel(x, y)


realdiv = RealDiv.function
truncatediv = TruncateDiv.function
floor_div = FloorDiv.function
floormod = FloorMod.function
truncatemod = TruncateMod.function
not_differentiable(FloorDiv, TruncateDiv)


@elementwise_op(T=INEXACT | SIGNED, outputs="y")
def Reciprocal(x: Array[T]) -> Array[T]:
    """1 / x."""
    return 1 / x


@elementwise_op(T=INEXACT | SIGNED, outputs="y", variant_of=Reciprocal)
def Inv(x: Array[T]) -> Array[T]:
    """Reciprocal, under its first name."""
    return Reciprocal.kernel(x)


reciprocal = Reciprocal.function


def reciprocal_no_nan(x: TensorLike, name: str | None = None) -> Tensor:
    """1 / x, but 0 where x is 0."""
    with defaults.name_scope(name, "reciprocal_no_nan", [x]) as scope:
        x = convert(x, name="x")
        return DivNoNan(constant(1, x.dtype.base_dtype, name="one"), x, scope)


@Reciprocal.gradient
@Inv.gradient
def _reciprocal_gradient(op: Operation, grad: Tensor) -> Tensor:
    return ReciprocalGrad(op.outputs[0], grad)


@elementwise_op(T=INEXACT, outputs="z")
def ReciprocalGrad(y: Array[T], dy: Array[T]) -> Array[T]:
    """The gradient of Reciprocal, from its result y."""
    return -dy * casts.conjugated(y * y)


@elementwise_op(T=INEXACT, outputs="z", variant_of=ReciprocalGrad)
def InvGrad(y: Array[T], dy: Array[T]) -> Array[T]:
    """ReciprocalGrad, under its first name."""
    return ReciprocalGrad.kernel(y, dy)


@ReciprocalGrad.gradient
@InvGrad.gradient
def _reciprocal_grad_gradient(op: Operation, grad: Tensor) -> Pair:
    with defaults.control_dependencies([grad]):
        y, dy = casts.conj(op.inputs[0]), op.inputs[1]
        return casts.conj(grad) * -2.0 * dy * y, ReciprocalGrad(y, grad)


# Powers and roots


@elementwise_op(T=INEXACT | SIGNED, outputs="z")
def Pow(x: Array[T], y: Array[T]) -> Array[T]:
    """x to the power y."""
    if y.dtype.kind == "i":
        require((y >= 0).all(), "Integers to negative integer powers are not allowed")
    return np.power(x, y)


pow = Pow.function


@Pow.gradient
def _pow_gradient(op: Operation, grad: Tensor) -> Pair:
    to_x, to_y = broadcasting.between_statically(op.inputs[0], op.inputs[1], grad)
    x, y = map(casts.conj, op.inputs)
    x_grad = to_x(grad * y * Pow(x, y - 1))
    # Where x has no logarithm, y gets no gradient. The inner Select keeps NaN out of higher gradients.
    has_log = logic.not_equal(x, 0) if x.dtype.is_complex else x > 0
    log = transcendental.Log(logic.Select(has_log, x, filling.ones_like(x)))
    log = logic.Select(has_log, log, filling.zeros_like(x))
    return x_grad, to_y(grad * casts.conj(op.outputs[0]) * log)


def square(x: TensorLike, name: str | None = None) -> Tensor:
    """x * x."""
    return on_values(Square, x, name)


@elementwise_op(T=_PLAIN, outputs="y")
def Square(x: Array[T]) -> Array[T]:
    """x * x."""
    return x * x


@Square.gradient
def _square_gradient(op: Operation, grad: Tensor) -> Tensor:
    with defaults.control_dependencies([grad]):
        x = casts.conj(op.inputs[0])
        return Mul(grad, Mul(x, constant(2.0, x.dtype.base_dtype)))


def sqrt(x: TensorLike, name: str | None = None) -> Tensor:
    """The square root."""
    return on_values(Sqrt, x, name)


@elementwise_op(T=INEXACT, outputs="y")
def Sqrt(x: Array[T]) -> Array[T]:
    """The square root."""
    return np.sqrt(x)


@Sqrt.gradient
def _sqrt_gradient(op: Operation, grad: Tensor) -> Tensor:
    return SqrtGrad(op.outputs[0], grad)


@elementwise_op(T=INEXACT, outputs="z")
def SqrtGrad(y: Array[T], dy: Array[T]) -> Array[T]:
    """The gradient of Sqrt, from its result y."""
    return 0.5 * dy / casts.conjugated(y)


@SqrtGrad.gradient
def _sqrt_grad_gradient(op: Operation, grad: Tensor) -> Pair:
    with defaults.control_dependencies([grad]):
        ratio = grad / op.inputs[0]
        return -casts.conj(ratio) * op.outputs[0], 0.5 * ratio


@elementwise_op(T=INEXACT, outputs="y")
def Rsqrt(x: Array[T]) -> Array[T]:
    """1 / sqrt(x)."""
    return functions.rsqrt(x)


rsqrt = Rsqrt.function


@Rsqrt.gradient
def _rsqrt_gradient(op: Operation, grad: Tensor) -> Tensor:
    return RsqrtGrad(op.outputs[0], grad)


@elementwise_op(T=INEXACT, outputs="z")
def RsqrtGrad(y: Array[T], dy: Array[T]) -> Array[T]:
    """The gradient of Rsqrt, from its result y."""
    y = casts.conjugated(y)
    return -0.5 * (dy * y) * (y * y)


@RsqrtGrad.gradient
def _rsqrt_grad_gradient(op: Operation, grad: Tensor) -> Pair:
    with defaults.control_dependencies([grad]):
        y, dy = casts.conj(op.inputs[0]), op.inputs[1]
        return -1.5 * casts.conj(grad) * dy * Square(y), RsqrtGrad(y, grad)


# Signs


def negative(x: TensorLike, name: str | None = None) -> Tensor:
    """-x."""
    return on_values(Neg, x, name)


@elementwise_op(T=INEXACT | SIGNED, outputs="y")
def Neg(x: Array[T]) -> Array[T]:
    """-x."""
    return -x


@Neg.gradient
def _neg_gradient(op: Operation, grad: Tensor) -> Tensor:
    return -grad


def abs(x: TensorLike, name: str | None = None) -> Any:
    """The absolute value; of a complex number, its magnitude."""
    if isinstance(x, SparseTensor):
        return SparseTensor(x.indices, abs(x.values, name), x.dense_shape)
    with defaults.name_scope(name, "Abs", [x]) as scope:
        x = convert(x, name="x")
        return casts.ComplexAbs(x, x.dtype.real_dtype, scope) if x.dtype.is_complex else Abs(x, scope)


@elementwise_op(T=FLOATS | SIGNED, outputs="y")
def Abs(x: Array[T]) -> Array[T]:
    """|x|."""
    return np.abs(x)


@Abs.gradient
def _abs_gradient(op: Operation, grad: Tensor) -> Tensor:
    return grad * Sign(op.inputs[0])


def sign(x: TensorLike, name: str | None = None) -> Tensor:
    """-1, 0 or 1; of a complex number, its direction."""
    return on_values(Sign, x, name)


@elementwise_op(T=INEXACT | SIGNED, outputs="y")
def Sign(x: Array[T]) -> Array[T]:
    """x / |x|, and 0 at 0."""
    return np.sign(x)


@Sign.gradient
def _sign_gradient(op: Operation, grad: Tensor) -> Tensor:
    return filling.zeros(shaping.shape(op.inputs[0]), op.inputs[0].dtype.base_dtype)


# Extremes and rounding


@elementwise_op(T=REALS, outputs="z")
def Maximum(x: Array[T], y: Array[T]) -> Array[T]:
    """The greater of x and y."""
    return np.maximum(x, y)


@elementwise_op(T=REALS, outputs="z")
def Minimum(x: Array[T], y: Array[T]) -> Array[T]:
    """The lesser of x and y."""
    return np.minimum(x, y)


maximum = Maximum.function
minimum = Minimum.function


@Maximum.gradient
@Minimum.gradient
def _extreme_gradient(op: Operation, grad: Tensor) -> Pair:
    """The gradient goes to the input that was chosen; in a tie, to x."""
    x, y = op.inputs
    shapes = shaping.shape(x), shaping.shape(y)
    zeros = filling.zeros(shaping.shape(grad), grad.dtype.base_dtype)
    chose_x = x >= y if op.type == "Maximum" else x <= y
    to_x, to_y = broadcasting.between_shapes(*shapes)
    return to_x(logic.Select(chose_x, grad, zeros)), to_y(logic.Select(chose_x, zeros, grad))


@elementwise_op(T=FLOATS, outputs="y")
def Floor(x: Array[T]) -> Array[T]:
    """The greatest integer not above x."""
    return np.floor(x)


@elementwise_op(T=FLOATS, outputs="y")
def Ceil(x: Array[T]) -> Array[T]:
    """The least integer not below x."""
    return np.ceil(x)


@elementwise_op(T=FLOATS, outputs="y")
def Rint(x: Array[T]) -> Array[T]:
    """The nearest integer; halves go to the even one."""
    return np.rint(x)


def round(x: TensorLike, name: str | None = None) -> Tensor:
    """The nearest integer; halves go to the even one."""
    x = convert_to_tensor(x, name="x")
    return x if x.dtype.is_integer else Round(x, name)


@elementwise_op(T=INEXACT | SIGNED, outputs="y")
def Round(x: Array[T]) -> Array[T]:
    """Rint, which also takes integers."""
    return x + 0 if x.dtype.kind == "i" else np.rint(x)


floor = Floor.function
ceil = Ceil.function
rint = Rint.function
not_differentiable(Floor, Ceil, Rint, Round)
