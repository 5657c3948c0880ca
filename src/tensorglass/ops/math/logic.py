"""Comparisons, Boolean algebra, tests of floats, and choosing by a condition."""

from __future__ import annotations

import numpy as np

from tensorglass.graph import dims
from tensorglass.graph.dims import Dims
from tensorglass.graph.notation import FLOATS, NUMBERS, REALS, Array, T
from tensorglass.graph.operation import Operation
from tensorglass.graph.registry import elementwise_op, not_differentiable
from tensorglass.graph.tensor import Tensor, TensorLike
from tensorglass.ops.array import filling, shaping
from tensorglass.ops.math import broadcasting
from tensorglass.ops.strings import elements

# Comparisons


def equal(x: TensorLike, y: TensorLike, name: str | None = None) -> Tensor:
    """x == y, element by element."""
    return Equal(x, y, name=name)


def not_equal(x: TensorLike, y: TensorLike, name: str | None = None) -> Tensor:
    """x != y, element by element."""
    return NotEqual(x, y, name=name)


def _can_broadcast(a: Dims, b: Dims) -> bool:
    try:
        dims.broadcast(a, b)
    except ValueError:
        return False
    return True


def _equality_shape(x: Tensor, y: Tensor, *, incompatible_shape_error: bool) -> Dims:
    if incompatible_shape_error or () in (x.dims, y.dims):
        return dims.broadcast(x.dims, y.dims)
    if not _can_broadcast(x.dims, y.dims):
        return ()
    return dims.broadcast(x.dims, y.dims) if dims.is_known(x.dims) and dims.is_known(y.dims) else None


@elementwise_op(outputs="z", shape=_equality_shape)
def Equal(x: Array[T], y: Array[T], *, incompatible_shape_error: bool = True) -> Array[bool]:
    """x == y. Shapes that do not broadcast are an error or, on request, simply unequal."""
    if not (incompatible_shape_error or _can_broadcast(x.shape, y.shape)):
        return False
    return ~elements.differ(x, y) if x.dtype.hasobject else np.equal(x, y)


@elementwise_op(outputs="z", shape=_equality_shape)
def NotEqual(x: Array[T], y: Array[T], *, incompatible_shape_error: bool = True) -> Array[bool]:
    """x != y. Shapes that do not broadcast are an error or, on request, simply unequal."""
    if not (incompatible_shape_error or _can_broadcast(x.shape, y.shape)):
        return True
    return elements.differ(x, y) if x.dtype.hasobject else np.not_equal(x, y)


@elementwise_op(T=NUMBERS, outputs="z")
def ApproximateEqual(x: Array[T], y: Array[T], *, tolerance: float = 1e-05) -> Array[bool]:
    """|x - y| <= tolerance."""
    return np.abs(x - y) <= tolerance


@elementwise_op(T=REALS, outputs="z")
def Less(x: Array[T], y: Array[T]) -> Array[bool]:
    """x < y."""
    return x < y


@elementwise_op(T=REALS, outputs="z")
def LessEqual(x: Array[T], y: Array[T]) -> Array[bool]:
    """x <= y."""
    return x <= y


@elementwise_op(T=REALS, outputs="z")
def Greater(x: Array[T], y: Array[T]) -> Array[bool]:
    """x > y."""
    return x > y


@elementwise_op(T=REALS, outputs="z")
def GreaterEqual(x: Array[T], y: Array[T]) -> Array[bool]:
    """x >= y."""
    return x >= y


less = Less.function
less_equal = LessEqual.function
greater = Greater.function
greater_equal = GreaterEqual.function
not_differentiable(Equal, NotEqual, ApproximateEqual, Less, LessEqual, Greater, GreaterEqual)


# Boolean algebra


@elementwise_op(outputs="z")
def LogicalAnd(x: Array[bool], y: Array[bool]) -> Array[bool]:
    """x and y."""
    return x & y


@elementwise_op(outputs="z")
def LogicalOr(x: Array[bool], y: Array[bool]) -> Array[bool]:
    """x or y."""
    return x | y


@elementwise_op(outputs="y")
def LogicalNot(x: Array[bool]) -> Array[bool]:
    """not x."""
    return ~x


logical_and = LogicalAnd.function
logical_or = LogicalOr.function
logical_not = LogicalNot.function
not_differentiable(LogicalAnd, LogicalOr, LogicalNot)


def logical_xor(x: TensorLike, y: TensorLike, name: str | None = "LogicalXor") -> Tensor:
    """x or y, but not both."""
    return LogicalAnd(LogicalOr(x, y), LogicalNot(LogicalAnd(x, y)), name)


# Tests of floats


@elementwise_op(T=FLOATS, outputs="y")
def IsNan(x: Array[T]) -> Array[bool]:
    """Whether x is not a number."""
    return np.isnan(x)


@elementwise_op(T=FLOATS, outputs="y")
def IsInf(x: Array[T]) -> Array[bool]:
    """Whether x is infinite."""
    return np.isinf(x)


@elementwise_op(T=FLOATS, outputs="y")
def IsFinite(x: Array[T]) -> Array[bool]:
    """Whether x is neither infinite nor NaN."""
    return np.isfinite(x)


is_nan = IsNan.function
is_inf = IsInf.function
is_finite = IsFinite.function


# Choosing


def _selected_shape(condition: Dims, t: Dims, e: Dims) -> Dims:
    shape = dims.merge(t, e)
    if not condition:
        return shape
    if len(condition) == 1 and shape != ():
        return shape and (dims.merge_size(shape[0], condition[0]), *shape[1:])
    return dims.merge(shape, condition)


@elementwise_op(renamed={"t": "x", "e": "y"})
def Select(condition: Array[bool], t: Array[T], e: Array[T]) -> Array[T]:
    """t where the condition holds, else e. The condition has their shape, or picks rows, or is a scalar."""
    if isinstance(t, np.ndarray) and not condition.shape == t.shape == e.shape:
        _selected_shape(condition.shape, t.shape, e.shape)
        condition = condition.reshape(condition.shape + (1,) * (t.ndim - condition.ndim))
    return np.where(condition, t, e)


@Select.shape_rule
def _select_shape(condition: Tensor, t: Tensor, e: Tensor) -> Dims:
    return _selected_shape(condition.dims, t.dims, e.dims)


@Select.gradient
def _select_gradient(op: Operation, grad: Tensor) -> tuple[None, Tensor, Tensor]:
    condition, zeros = op.inputs[0], filling.zeros_like(op.inputs[1])
    return None, Select(condition, grad, zeros), Select(condition, zeros, grad)


@elementwise_op()
def SelectV2(condition: Array[bool], t: Array[T], e: Array[T]) -> Array[T]:
    """t where the condition holds, else e, with all three broadcast together."""
    return np.where(condition, t, e)


@SelectV2.gradient
def _select_v2_gradient(op: Operation, grad: Tensor) -> tuple[None, Tensor, Tensor]:
    condition, t, e = op.inputs
    zero = filling.zeros([], grad.dtype.base_dtype)
    t_grad = SelectV2(condition, grad, zero)
    t_shape, whole = shaping.shape(t), shaping.shape(op.outputs[0])
    t_grad = broadcasting.between_shapes(t_shape, whole)[0](t_grad)
    e_grad = SelectV2(condition, zero, grad)
    return None, t_grad, broadcasting.between_shapes(shaping.shape(e), whole)[0](e_grad)
