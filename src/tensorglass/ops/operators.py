"""Python's operators on tensors and variables."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from tensorglass.graph import defaults, dtypes
from tensorglass.graph.composite import IndexedSlices, SparseTensor
from tensorglass.graph.conversion import convert, register_tensor_conversion_function
from tensorglass.graph.eager import EagerTensor
from tensorglass.graph.tensor import Operand, Tensor, TensorLike
from tensorglass.ops.array import slicing
from tensorglass.ops.math import arithmetic, logic, matmul, segments

Function = Callable[..., Tensor]


def _value(operand: Any) -> Tensor:
    """A variable is read before the operator's name scope opens."""
    return operand if isinstance(operand, Tensor) else operand.value()


def _direct(function: Function) -> Function:
    """An operator whose node is named as the function names it."""
    return lambda operand, *others: function(_value(operand), *others)


def _binary(name: str, function: Function) -> tuple[Function, Function]:
    """`x op y` and its reflection. Both build a node called `name`. A number takes the tensor's dtype."""

    def forward(operand: Operand, y: TensorLike) -> Any:
        if type(operand) is type(y) is EagerTensor and defaults.executing_eagerly():
            return function(operand, y, None)  # There is nothing to convert or name.
        if isinstance(y, SparseTensor):
            return NotImplemented
        x = _value(operand)
        with defaults.name_scope(None, name, [x, y]) as scope:
            try:
                y = convert(y, name="y", preferred_dtype=x.dtype.base_dtype)
            except TypeError:
                if hasattr(type(y), f"__r{name}__"):
                    return NotImplemented
                raise
            return function(x, y, name=scope)

    def reflected(operand: Operand, x: TensorLike) -> Tensor:
        y = _value(operand)
        with defaults.name_scope(None, name, [x, y]) as scope:
            return function(convert(x, y.dtype.base_dtype, "x"), y, name=scope)

    return forward, reflected


def _plus(x: Tensor, y: Tensor, name: str | None) -> Tensor:
    return (arithmetic.Add if x.dtype.base_dtype is dtypes.string else arithmetic.AddV2)(x, y, name)


def _subscript(operand: TensorLike, key: Any) -> Tensor:
    return slicing.getitem(operand, key)


Operand.__neg__ = _direct(arithmetic.negative)
Operand.__abs__ = _direct(arithmetic.abs)
Operand.__invert__ = _direct(logic.LogicalNot)
Operand.__lt__ = _direct(logic.Less)
Operand.__le__ = _direct(logic.LessEqual)
Operand.__gt__ = _direct(logic.Greater)
Operand.__ge__ = _direct(logic.GreaterEqual)
Operand.__getitem__ = _subscript
Operand.__add__, Operand.__radd__ = _binary("add", _plus)
Operand.__sub__, Operand.__rsub__ = _binary("sub", arithmetic.Sub)
Operand.__mul__, Operand.__rmul__ = _binary("mul", arithmetic.Mul)
Operand.__truediv__, Operand.__rtruediv__ = _binary("truediv", arithmetic.truediv)
Operand.__floordiv__, Operand.__rfloordiv__ = _binary("floordiv", arithmetic.FloorDiv)
Operand.__mod__, Operand.__rmod__ = _binary("mod", arithmetic.FloorMod)
Operand.__pow__, Operand.__rpow__ = _binary("pow", arithmetic.Pow)
Operand.__matmul__, Operand.__rmatmul__ = _binary("matmul", matmul.matmul)
Operand.__and__, Operand.__rand__ = _binary("and", logic.LogicalAnd)
Operand.__or__, Operand.__ror__ = _binary("or", logic.LogicalOr)
Operand.__xor__, Operand.__rxor__ = _binary("xor", logic.logical_xor)


def _sparse_times(sparse: SparseTensor, dense: TensorLike) -> SparseTensor:
    from tensorglass.ops.sparse.arithmetic import multiply

    return multiply(sparse, dense)


def _sparse_over(sparse: SparseTensor, dense: TensorLike) -> SparseTensor:
    from tensorglass.ops.sparse.arithmetic import divide

    return divide(sparse, dense)


SparseTensor.__mul__ = SparseTensor.__rmul__ = _sparse_times  # type: ignore[operator, attr-defined]
SparseTensor.__truediv__ = _sparse_over  # type: ignore[operator]

# Gradients may be IndexedSlices, which any operator or op then takes as the dense tensor that they stand for.
register_tensor_conversion_function(IndexedSlices, segments.slices_as_tensor)
