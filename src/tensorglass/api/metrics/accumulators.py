"""What every metric is made of: local variables, inputs of matching shapes, and the two collections."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from tensorglass.api.losses import weights as weighting
from tensorglass.api.variables.scopes import variable_scope
from tensorglass.graph import defaults, dims, dtypes
from tensorglass.graph.conversion import convert
from tensorglass.graph.dtypes import DType
from tensorglass.graph.keys import GraphKeys
from tensorglass.graph.tensor import Tensor, TensorLike
from tensorglass.ops.array import filling, shaping
from tensorglass.ops.control.cond import smart_cond
from tensorglass.ops.math import logic
from tensorglass.ops.state.variables import Variable

Collections = Iterable[str] | None
Metric = tuple[Tensor, Tensor]  # the value so far, and the op that updates it


def metric_scope(name: str | None, default_name: str, *values: TensorLike) -> Any:
    if defaults.executing_eagerly():
        raise RuntimeError(
            f"the metric '{default_name}' needs a graph, so it cannot be used in eager execution"
        )
    return variable_scope(name, default_name, values)


def accumulator(name: str, shape: Any = (), dtype: DType = dtypes.float32) -> Variable:
    """A local variable that starts at zero."""
    collections = [GraphKeys.LOCAL_VARIABLES, GraphKeys.METRIC_VARIABLES]
    return Variable(lambda: filling.zeros(shape, dtype), trainable=False, collections=collections, name=name)


def published(
    value: Tensor,
    update: Tensor,
    metrics_collections: Collections = None,
    updates_collections: Collections = None,
) -> Metric:
    """The metric, after its two halves have been added to the collections that the caller named."""
    defaults.add_to_collections(metrics_collections or (), value)
    defaults.add_to_collections(updates_collections or (), update)
    return value, update


def aligned(
    labels: TensorLike, predictions: TensorLike, weights: TensorLike
) -> tuple[Tensor, Tensor, Tensor | None]:
    """The three inputs at one rank, where they differed by a last axis of size 1."""
    labels, predictions = weighting.remove_squeezable_dimensions(labels, convert(predictions))
    dims.merge(predictions.dims, labels.dims)
    return labels, predictions, aligned_weights(weights, predictions)


def aligned_weights(weights: TensorLike, values: Tensor) -> Tensor | None:
    """The weights at the values' rank, unless they are a scalar."""
    if weights is None or (weights := convert(weights)).dims == ():
        return weights
    difference = weighting.rank_difference(weights, values)
    is_short = (
        difference == -1
        if isinstance(difference, int)
        else logic.equal(difference, -1) & (shaping.rank(weights) > 0)
    )
    weights = weighting.squeezed_if(weights, difference, 1)
    return smart_cond(is_short, lambda: shaping.expand_dims(weights, [-1]), lambda: weights)
