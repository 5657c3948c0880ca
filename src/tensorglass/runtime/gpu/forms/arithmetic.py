"""Products, reductions, softmax, batch normalization and random numbers."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from tensorglass.expr.functions import Array
from tensorglass.graph.dtypes import DType
from tensorglass.graph.state import Context
from tensorglass.ops.math import reductions
from tensorglass.ops.random import philox, sampling
from tensorglass.runtime.gpu import formulas
from tensorglass.runtime.gpu.arrays import Index, fused, launch, upload
from tensorglass.runtime.gpu.driver import cupy
from tensorglass.runtime.gpu.forms.registry import as_written, decline_unless, replaces

as_written("MatMul SparseMatMul BatchMatMul BatchMatMulV2")  # CuPy's `@` is cuBLAS
as_written("Sum Mean Prod All Any ArgMax ArgMin BiasAdd BiasAddV1 BiasAddGrad")
as_written("FusedBatchNorm FusedBatchNormV2 FusedBatchNormV3")
as_written("FusedBatchNormGrad FusedBatchNormGradV2 FusedBatchNormGradV3")


@replaces("AddN", "AccumulateNV2")
def add_n(inputs: list[Array]) -> Array:
    decline_unless(len({term.shape for term in inputs}) == 1)
    return sum(inputs[1:], inputs[0]) if len(inputs) > 1 else inputs[0].copy()


@replaces("Max")
def reduce_max(input: Array, reduction_indices: np.ndarray, *, keep_dims: bool) -> Array:
    return input.max(reductions.normalized_axes(reduction_indices, input.ndim), keepdims=keep_dims)


@replaces("Min")
def reduce_min(input: Array, reduction_indices: np.ndarray, *, keep_dims: bool) -> Array:
    return input.min(reductions.normalized_axes(reduction_indices, input.ndim), keepdims=keep_dims)


@replaces("L2Loss")
def l2_loss(t: Array) -> Array:
    return np.square(t).sum() / 2


@replaces("UnsortedSegmentSum")
def unsorted_segment_sum(data: Array, ids: np.ndarray, count: np.ndarray) -> Array:
    """Rows are added atomically, in no fixed order."""
    decline_unless(data.dtype.kind == "f" and data.shape[: ids.ndim] == ids.shape and not count.ndim)
    decline_unless(ids.min() >= 0 and ids.max() < count)
    rows = data.reshape(ids.size, *data.shape[ids.ndim :])
    sums = cupy().zeros((int(count), *rows.shape[1:]), data.dtype)
    np.add.at(sums, upload(ids.ravel()), rows)
    return sums


def _shifted(logits: Array) -> tuple[Array, Array]:
    """Logits whose largest is 0, and the sum of their exponentials."""
    decline_unless(logits.ndim)
    shifted = logits - logits.max(-1, keepdims=True)
    return shifted, np.exp(shifted).sum(-1, keepdims=True)


@fused
def _probability(shifted: Array, total: Array) -> Array:
    return np.exp(shifted) / total


@fused
def _log_probability(shifted: Array, total: Array) -> Array:
    return shifted - np.log(total)


@replaces("Softmax")
def softmax(logits: Array) -> Array:
    return _probability(*_shifted(logits))


@replaces("LogSoftmax")
def log_softmax(logits: Array) -> Array:
    return _log_probability(*_shifted(logits))


@replaces("SoftmaxCrossEntropyWithLogits")
def cross_entropy(features: Array, labels: Array) -> tuple[Array, Array]:
    decline_unless(features.ndim == 2 and features.shape == labels.shape)
    shifted, total = _shifted(features)
    return -(labels * _log_probability(shifted, total)).sum(1), _probability(shifted, total) - labels


@replaces("SparseSoftmaxCrossEntropyWithLogits")
def sparse_cross_entropy(features: Array, labels: np.ndarray) -> tuple[Array, Array]:
    decline_unless(features.ndim == 2 and labels.shape == features.shape[:1])
    decline_unless(labels.min() >= 0 and labels.max() < features.shape[1])
    shifted, total = _shifted(features)
    chosen, backprop = (cupy().arange(len(labels)), upload(labels)), _probability(shifted, total)
    backprop[chosen] -= 1
    return np.log(total[:, 0]) - shifted[chosen], backprop


def _draw(op_type: str, shape: np.ndarray, dtype: np.dtype, context: Context) -> Array:
    """Each thread works out one block of the op's stream."""
    formula = formulas.samples(formulas.DISTRIBUTIONS[op_type], dtype)
    start: philox.Position = sampling.reserve_for(shape, context)
    count, width = sampling.count_of(shape), len(formula.results)
    blocks = cupy().empty((math.ceil(count / width), width), dtype)
    position: list[Any] = [np.uint64(n) for n in (start.key, start.counter % 2**64, start.counter >> 64)]
    launch(formula, blocks.shape[:1], [*position, Index], [blocks[:, column] for column in range(width)])
    return blocks.reshape(blocks.size)[:count].reshape(shape.tolist())


@replaces("RandomUniform")
def random_uniform(shape: np.ndarray, *, dtype: DType, context: Context) -> Array:
    return _draw("RandomUniform", shape, dtype.numpy, context)


@replaces("RandomStandardNormal")
def random_normal(shape: np.ndarray, *, dtype: DType, context: Context) -> Array:
    return _draw("RandomStandardNormal", shape, dtype.numpy, context)
