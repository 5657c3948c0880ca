"""`tf.gradients` and `tf.hessians`: add the nodes that compute a graph's derivatives."""

from __future__ import annotations

import enum
from typing import Any

from tensorglass.autodiff import functions, terms  # noqa: F401  (`functions` registers gradients)
from tensorglass.autodiff.terms import Gradient, as_list
from tensorglass.autodiff.walk import BackwardWalk
from tensorglass.graph import defaults, dtypes
from tensorglass.graph.composite import IndexedSlices, convert_to_tensor_or_indexed_slices
from tensorglass.graph.conversion import constant, convert
from tensorglass.graph.tensor import Tensor
from tensorglass.ops import core
from tensorglass.ops.array import filling, joining, shaping
from tensorglass.ops.control.loops import while_loop
from tensorglass.ops.control.tensor_array import TensorArray


class UnconnectedGradients(enum.Enum):
    """What to give for an x that no y depends on."""

    NONE = "none"
    ZERO = "zero"


def gradients(
    ys: Any,
    xs: Any,
    grad_ys: Any = None,
    name: str | None = "gradients",
    colocate_gradients_with_ops: bool = False,
    gate_gradients: bool = False,
    aggregation_method: int | None = None,
    stop_gradients: Any = None,
    unconnected_gradients: Any = UnconnectedGradients.NONE,
) -> list[Any]:
    """The derivative of the sum of `ys`, weighted by `grad_ys`, with respect to each of `xs`.

    `stop_gradients` are held constant. With `gate_gradients`, none of an op's input gradients can be used
    until all are computed, so that updating one variable cannot affect the gradient of another.
    """
    if defaults.executing_eagerly():
        raise RuntimeError("tf.gradients needs a graph; in eager execution, use tf.GradientTape")
    zero_if_unconnected = UnconnectedGradients(unconnected_gradients) is UnconnectedGradients.ZERO
    ys, xs = as_list(ys), as_list(xs)
    held = [] if stop_gradients is None else as_list(stop_gradients)
    weights = [None] * len(ys) if grad_ys is None else as_list(grad_ys)
    if len(weights) != len(ys):
        raise ValueError(f"there are {len(weights)} grad_ys for {len(ys)} ys")
    with defaults.name_scope(name, "gradients", [*ys, *xs, *held, *weights]):
        ys = [convert_to_tensor_or_indexed_slices(y, name=f"y_{i}") for i, y in enumerate(ys)]
        xs = [as_source(x, f"x_{i}") for i, x in enumerate(xs)]
        weights = [
            weight if weight is None else convert_to_tensor_or_indexed_slices(weight, name=f"grad_y_{i}")
            for i, weight in enumerate(weights)
        ]
        walk = BackwardWalk(colocate_gradients_with_ops, gate_gradients, aggregation_method)
        for index, (y, weight) in enumerate(zip(ys, weights)):
            with walk.beside(y.op):
                walk.send(y, _first_gradient(y, weight, f"grad_ys_{index}"))
        walk.run([y.op for y in ys], [x.op for x in xs], [tensor.op for tensor in held])
    found = [walk.result(x) for x in xs]
    return [terms.zeros_for(x, True) if g is None and zero_if_unconnected else g for x, g in zip(xs, found)]


def as_source(x: Any, name: str | None = None) -> Tensor:
    """The tensor that every use of `x` starts from: for a variable, its handle or its reference."""
    return x.handle if terms.is_resource_variable(x) else convert(x, name=name, as_ref=True)


def _first_gradient(y: Tensor, weight: Gradient | None, name: str) -> Gradient:
    if weight is None:
        if y.dtype.is_complex:
            raise TypeError(f"{y} is complex, so its gradient must be given in grad_ys")
        return filling.fill(shaping.shape(y), constant(1, y.dtype.base_dtype, name=name))
    is_real = weight.dtype.is_floating or weight.dtype.is_integer
    if y.dtype is not dtypes.resource and is_real != (y.dtype.is_floating or y.dtype.is_integer):
        raise TypeError(f"a gradient of type {weight.dtype.name} cannot be given for {y}")
    if not isinstance(weight, IndexedSlices):
        return core.identity(weight, name)
    indices, values, shape = (
        core.identity(part, f"{name}_{suffix}") if isinstance(part, Tensor) else part
        for suffix, part in [
            ("indices", weight.indices),
            ("values", weight.values),
            ("shape", weight.dense_shape),
        ]
    )
    return IndexedSlices(values, indices, shape)


def hessians(
    ys: Any,
    xs: Any,
    name: str = "hessians",
    colocate_gradients_with_ops: bool = False,
    gate_gradients: bool = False,
    aggregation_method: int | None = None,
) -> list[Tensor]:
    """The second derivatives of the sum of `ys` within each of `xs`, shaped `x.shape + x.shape`."""
    xs = as_list(xs)
    firsts = gradients(
        ys, xs, None, "gradients", colocate_gradients_with_ops, gate_gradients, aggregation_method
    )
    return [_jacobian(first, x) for first, x in zip(firsts, xs)]


def _jacobian(y: Tensor, x: Tensor) -> Tensor:
    """The gradient of each element of `y`, which is shaped like `x`."""
    elements, count = shaping.reshape(y, [-1]), shaping.size(x)
    _, rows = while_loop(
        lambda index, _: index < count,
        lambda index, rows: (index + 1, rows.write(index, gradients(elements[index], x)[0])),
        [constant(0), TensorArray(x.dtype, count)],
    )
    shape = shaping.shape(x)
    return shaping.reshape(rows.stack(), joining.concat([shape, shape], 0))
