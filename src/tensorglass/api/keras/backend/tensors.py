"""Keras's spellings of operations on tensors."""

from __future__ import annotations

import builtins
from typing import Any

import numpy as np

from tensorglass.api.layers import environment, specs
from tensorglass.api.layers.environment import settings
from tensorglass.graph import conversion, dtypes
from tensorglass.graph.composite import SparseTensor
from tensorglass.graph.shapes import as_dims
from tensorglass.graph.tensor import Tensor
from tensorglass.ops import core
from tensorglass.ops.array import filling, joining, searching, shaping, slicing
from tensorglass.ops.control import cond
from tensorglass.ops.math import arithmetic, casts, clipping, einsum, matmul, reductions
from tensorglass.ops.nn import bias as biases, normalization
from tensorglass.ops.sparse import construction


def constant(value: Any, dtype: Any = None, shape: Any = None, name: Any = None) -> Tensor:
    """A constant, by default of floats."""
    return conversion.constant(value, dtype or settings.floatx, shape, name)


def placeholder(
    shape: Any = None, ndim: int | None = None, dtype: Any = None, sparse: bool = False, name: Any = None
) -> Any:
    """A placeholder in Keras's graph."""
    make = construction.sparse_placeholder if sparse else core.placeholder
    with environment.get_graph().as_default():
        return make(dtype or settings.floatx, shape or ([None] * ndim if ndim else None), name)


def is_sparse(tensor: Any) -> bool:
    return isinstance(tensor, SparseTensor)


def gradients(loss: Any, variables: Any) -> list[Any]:
    """The gradients of a symbolic loss."""
    from tensorglass.autodiff import gradients as symbolic

    return symbolic.gradients(loss, variables, colocate_gradients_with_ops=True)


def int_shape(x: Any) -> Any:
    """The static shape, as a tuple."""
    return as_dims(x.shape)


def ndim(x: Any) -> int | None:
    """The static rank."""
    return x.shape.rank


def dtype(x: Any) -> str:
    """The name of the dtype."""
    return x.dtype.base_dtype.name


def count_params(x: Any) -> int:
    """The number of elements."""
    return x.shape.num_elements()


def _numeric(x: Any) -> Any:
    return casts.cast(x, settings.floatx) if x.dtype is dtypes.bool else x


def mean(x: Any, axis: Any = None, keepdims: bool = False) -> Tensor:
    """The mean. Booleans count as numbers."""
    return reductions.reduce_mean(_numeric(x), axis, keepdims)


def var(x: Any, axis: Any = None, keepdims: bool = False) -> Tensor:
    """The variance."""
    return reductions.reduce_variance(_numeric(x), axis, keepdims)


def std(x: Any, axis: Any = None, keepdims: bool = False) -> Tensor:
    """The standard deviation."""
    return reductions.reduce_std(_numeric(x), axis, keepdims)


def any(x: Any, axis: Any = None, keepdims: bool = False) -> Tensor:
    """Whether any element is not zero."""
    return reductions.reduce_any(casts.cast(x, dtypes.bool), axis, keepdims)


def all(x: Any, axis: Any = None, keepdims: bool = False) -> Tensor:
    """Whether no element is zero."""
    return reductions.reduce_all(casts.cast(x, dtypes.bool), axis, keepdims)


def argmax(x: Any, axis: int = -1) -> Tensor:
    """Where the greatest element is."""
    return reductions.argmax(x, axis)


def argmin(x: Any, axis: int = -1) -> Tensor:
    """Where the least element is."""
    return reductions.argmin(x, axis)


def sqrt(x: Any) -> Tensor:
    """The square root, which is 0 for negative numbers."""
    low, high = (conversion.convert_to_tensor(bound, x.dtype.base_dtype) for bound in (0.0, np.inf))
    return arithmetic.sqrt(clipping.clip_by_value(x, low, high))


def clip(x: Any, min_value: Any, max_value: Any) -> Tensor:
    """Kept within bounds, either of which may be None."""
    low, high = -np.inf if min_value is None else min_value, np.inf if max_value is None else max_value
    return clipping.clip_by_value(x, low, high)


def dot(x: Any, y: Any) -> Tensor:
    """Sums over the last axis of `x` and the last but one of `y`, as NumPy's `dot` does."""
    if (ndim(x) or 0) > 2 or (ndim(y) or 0) > 2:
        return matmul.tensordot(x, y, [[x.shape.rank - 1], [builtins.max(y.shape.rank - 2, 0)]])
    return matmul.matmul(x, y)


def batch_dot(x: Any, y: Any, axes: Any = None) -> Tensor:
    """For each example, sums over one axis of `x` and one of `y`."""
    ranks = x.shape.rank, y.shape.rank
    axes = (axes, axes) if isinstance(axes, int) else axes or (ranks[0] - 1, builtins.max(ranks[1] - 2, 1))
    if 0 in (summed := [axis % rank for axis, rank in zip(axes, ranks)]):
        raise ValueError("batch_dot cannot sum over the batch's axis")
    left, right = (
        "a" + "".join("z" if axis == chosen else letters[axis] for axis in range(1, rank))
        for letters, rank, chosen in zip(("abcdefghij", "aklmnopqrs"), ranks, summed)
    )
    kept = (left + right[1:]).replace("z", "")
    product = einsum.einsum(f"{left},{right}->{kept}", x, y)
    return shaping.expand_dims(product, 1) if kept == "a" else product


def concatenate(tensors: Any, axis: int = -1) -> Tensor:
    """Joined along an axis."""
    rank = ndim(tensors[0])
    return joining.concat(list(tensors), axis % rank if rank else axis)


def expand_dims(x: Any, axis: int = -1) -> Tensor:
    """With a new axis of size 1."""
    return shaping.expand_dims(x, axis)


def flatten(x: Any) -> Tensor:
    """As a vector."""
    return shaping.reshape(x, [-1])


def batch_flatten(x: Any) -> Tensor:
    """Each example as a vector."""
    return shaping.reshape(x, joining.stack([-1, reductions.reduce_prod(shaping.shape(x)[1:], None, False)]))


def repeat(x: Any, n: int) -> Tensor:
    """Each row of a matrix `n` times, along a new second axis."""
    return joining.tile(shaping.expand_dims(x, 1), joining.stack([1, n, 1]))


def repeat_elements(x: Any, rep: int, axis: int) -> Tensor:
    """Each element along an axis `rep` times."""
    if (size := (sizes := int_shape(x))[axis]) is not None:
        return concatenate([part for part in joining.split(x, size, axis) for _ in range(rep)], axis)
    repeated = joining.repeat(x, rep, axis % len(sizes))
    repeated.set_shape(sizes)
    return repeated


def tile(x: Any, n: Any) -> Tensor:
    """Repeated whole, `n` times along each axis."""
    return joining.tile(x, [n] if isinstance(n, int) else n)


def reverse(x: Any, axes: Any) -> Tensor:
    """Backward along some axes."""
    return slicing.reverse(x, [axes] if isinstance(axes, int) else axes)


def arange(start: Any, stop: Any = None, step: Any = 1, dtype: Any = "int32") -> Tensor:
    """Evenly spaced numbers."""
    return casts.cast(filling.range(start, stop, step, name="arange"), dtype)


def one_hot(indices: Any, num_classes: int) -> Tensor:
    """The numbers of classes as vectors."""
    return filling.one_hot(indices, num_classes, axis=-1)


def l2_normalize(x: Any, axis: Any = None) -> Tensor:
    """Scaled to a norm of 1."""
    return normalization.l2_normalize(x, axis)


def bias_add(x: Any, bias: Any, data_format: str | None = None) -> Tensor:
    """With a bias added to each channel."""
    if ndim(bias) != 1:
        return x + bias
    return biases.bias_add(
        x, bias, "NCHW" if specs.data_format(data_format) == "channels_first" and x.shape.rank > 2 else None
    )


def _lazy(value: Any) -> Any:
    return value if callable(value) else lambda: value


def switch(condition: Any, then_expression: Any, else_expression: Any) -> Tensor:
    """One of two tensors or functions. A condition with axes chooses along the leading ones."""
    condition = casts.cast(condition, dtypes.bool)
    then = _lazy(then_expression)
    otherwise = _lazy(else_expression)
    if not ndim(condition):
        return cond.cond(condition, then, otherwise)
    chosen = then()
    return searching.where_v2(
        condition[(..., *[None] * (chosen.shape.rank - condition.shape.rank))], chosen, otherwise()
    )


def in_train_phase(x: Any, alt: Any, training: Any = None) -> Any:
    """`x` in training, and `alt` otherwise. Each is a tensor or a function."""
    return environment.by_phase(training, _lazy(x), _lazy(alt))


def in_test_phase(x: Any, alt: Any, training: Any = None) -> Any:
    """`alt` in training, and `x` otherwise."""
    return in_train_phase(alt, x, training)


# The same ops under Keras's names for their parameters


def sum(x: Any, axis: Any = None, keepdims: bool = False) -> Tensor:
    """`tf.reduce_sum`."""
    return reductions.reduce_sum(x, axis, keepdims)


def prod(x: Any, axis: Any = None, keepdims: bool = False) -> Tensor:
    """`tf.reduce_prod`."""
    return reductions.reduce_prod(x, axis, keepdims)


def max(x: Any, axis: Any = None, keepdims: bool = False) -> Tensor:
    """`tf.reduce_max`."""
    return reductions.reduce_max(x, axis, keepdims)


def min(x: Any, axis: Any = None, keepdims: bool = False) -> Tensor:
    """`tf.reduce_min`."""
    return reductions.reduce_min(x, axis, keepdims)


def pow(x: Any, a: Any) -> Tensor:
    """`tf.pow`."""
    return arithmetic.pow(x, a)


def permute_dimensions(x: Any, pattern: Any) -> Tensor:
    """`tf.transpose`."""
    return shaping.transpose(x, pattern)


def squeeze(x: Any, axis: int) -> Tensor:
    """`tf.squeeze`."""
    return shaping.squeeze(x, axis)


def stack(x: Any, axis: int = 0) -> Tensor:
    """`tf.stack`."""
    return joining.stack(x, axis)
