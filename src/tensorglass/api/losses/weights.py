"""Fitting labels, predictions and weights to one another's shapes, for losses and metrics alike."""

from __future__ import annotations

from typing import Any

from tensorglass.graph import defaults, dims
from tensorglass.graph.conversion import convert
from tensorglass.graph.tensor import Tensor, TensorLike
from tensorglass.ops import checks, core
from tensorglass.ops.array import filling, joining, shaping
from tensorglass.ops.control.cond import cond
from tensorglass.ops.math import arithmetic, logic

_MISFIT = "the weights cannot be broadcast to the values."


def _described(value: TensorLike, name: str) -> tuple[Tensor, Tensor, Tensor]:
    with defaults.name_scope(None, name, [value]) as scope:
        tensor = convert(value, name=scope)
        return tensor, shaping.shape(tensor, "shape"), shaping.rank(tensor, "rank")


def assert_broadcastable(weights: TensorLike, values: TensorLike) -> Any:
    """Asserts that the weights are a scalar, or have the values' rank with each size 1 or the values'."""
    with defaults.name_scope(None, "assert_broadcastable", [weights, values]) as scope:
        weights, weights_shape, weights_rank = _described(weights, "weights")
        values, values_shape, values_rank = _described(values, "values")
        if weights.dims == ():
            return core.no_op("static_scalar_check_success")
        if weights.dims is not None and values.dims is not None:
            is_known = None not in weights.dims + values.dims
            sizes_fit = not is_known or all(m in (1, n) for m, n in zip(weights.dims, values.dims))
            if len(weights.dims) != len(values.dims) or not sizes_fit:
                raise ValueError(f"{_MISFIT} Their shapes are {weights.shape} and {values.shape}")
            if is_known:
                return core.no_op("static_dims_check_success")
        is_scalar = logic.equal(0, weights_rank, "is_scalar")
        fits = cond(
            is_scalar,
            lambda: is_scalar,
            lambda: _shapes_fit(weights_rank, weights_shape, values_rank, values_shape),
            name="is_valid_shape",
        )
        data = ["weights.shape=", weights.name, weights_shape, "values.shape=", values.name, values_shape]
        return checks.assert_that(fits, [_MISFIT, *data, "is_scalar=", is_scalar], name=scope)


def _shapes_fit(
    weights_rank: Tensor, weights_shape: Tensor, values_rank: Tensor, values_shape: Tensor
) -> Tensor:
    from tensorglass.ops.sparse import sets

    def sizes_fit() -> Tensor:
        with defaults.name_scope(None, "has_invalid_dims") as scope:
            column = shaping.expand_dims(values_shape, -1)
            allowed = joining.concat([column, filling.ones_like(column)], 1)
            misfits = sets.set_difference(shaping.expand_dims(weights_shape, -1), allowed)
            return logic.equal(0, shaping.size(misfits.values, "num_invalid_dims"), scope)

    with defaults.name_scope(None, "has_valid_nonscalar_shape") as scope:
        is_same_rank = logic.equal(values_rank, weights_rank, "is_same_rank")
        return cond(is_same_rank, sizes_fit, lambda: is_same_rank, name=scope)


def broadcast_weights(weights: TensorLike, values: TensorLike) -> Tensor:
    """One weight for each value."""
    with defaults.name_scope(None, "broadcast_weights", [weights, values]) as scope:
        values = convert(values, name="values")
        weights = convert(weights, values.dtype.base_dtype, "weights")
        if dims.is_known(weights.dims) and weights.dims == values.dims:
            return weights
        with defaults.control_dependencies([assert_broadcastable(weights, values)]):
            return arithmetic.multiply(weights, filling.ones_like(values), scope)


def rank_difference(a: Tensor, b: Tensor) -> int | Tensor:
    """a's rank less b's: a number if both are known."""
    if a.dims is None or b.dims is None:
        return shaping.rank(a) - shaping.rank(b)
    return len(a.dims) - len(b.dims)


def squeezed_if(x: Tensor, difference: int | Tensor, when: int) -> Tensor:
    """x without its last axis, which must have size 1, if a difference of ranks is `when`."""
    if x.dims == () or dims.size(x.dims, -1) not in (None, 1):
        return x
    if isinstance(difference, int):
        return shaping.squeeze(x, [-1]) if difference == when else x
    return cond(logic.equal(when, difference), lambda: shaping.squeeze(x, [-1]), lambda: x)


def remove_squeezable_dimensions(
    labels: TensorLike, predictions: TensorLike, expected_rank_diff: int = 0, name: str | None = None
) -> tuple[Tensor, Tensor]:
    """Drops a last axis of size 1 from the labels or the predictions, whichever has one axis too many."""
    with defaults.name_scope(name, "remove_squeezable_dimensions", [labels, predictions]):
        predictions, labels = convert(predictions), convert(labels)
        difference = rank_difference(predictions, labels)
        predictions = squeezed_if(predictions, difference, expected_rank_diff + 1)
        return squeezed_if(labels, difference, expected_rank_diff - 1), predictions
