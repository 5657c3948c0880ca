"""Losses over very many classes that look only at the true ones and at a sample of the others."""

from __future__ import annotations

from typing import Any

from tensorglass.graph import dtypes
from tensorglass.graph.conversion import convert_to_tensor
from tensorglass.graph.defaults import name_scope
from tensorglass.graph.tensor import Tensor, TensorLike
from tensorglass.ops import core
from tensorglass.ops.array import filling, joining, shaping, slicing
from tensorglass.ops.math import arithmetic, casts, matmul
from tensorglass.ops.math.transcendental import log
from tensorglass.ops.nn import embeddings, losses, samplers, softmax
from tensorglass.ops.sparse.construction import SparseToDense


def nce_loss(
    weights: Any,
    biases: Any,
    labels: TensorLike,
    inputs: TensorLike,
    num_sampled: int,
    num_classes: int,
    num_true: int = 1,
    sampled_values: Any = None,
    remove_accidental_hits: bool = False,
    partition_strategy: str = "mod",
    name: str = "nce_loss",
) -> Tensor:
    """Noise-contrastive estimation (Gutmann and Hyvärinen, 2010): tell each true class from each sampled one.

    `weights` is [classes, depth]. `sampled_values` is a candidate sampler's result, by default log-uniform.
    """
    sampling = num_sampled, num_classes, num_true, sampled_values, True, remove_accidental_hits
    logits, targets = _compute_sampled_logits(
        weights, biases, labels, inputs, *sampling, partition_strategy, name
    )
    return _row_sums(
        losses.sigmoid_cross_entropy_with_logits(labels=targets, logits=logits, name="sampled_losses")
    )


def sampled_softmax_loss(
    weights: Any,
    biases: Any,
    labels: TensorLike,
    inputs: TensorLike,
    num_sampled: int,
    num_classes: int,
    num_true: int = 1,
    sampled_values: Any = None,
    remove_accidental_hits: bool = True,
    partition_strategy: str = "mod",
    name: str = "sampled_softmax_loss",
    seed: int | None = None,
) -> Tensor:
    """The cross-entropy of a softmax over the true and the sampled classes (Jean et al., 2015)."""
    sampling = num_sampled, num_classes, num_true, sampled_values, True, remove_accidental_hits
    logits, targets = _compute_sampled_logits(
        weights, biases, labels, inputs, *sampling, partition_strategy, name, seed
    )
    targets = core.stop_gradient(targets, name="labels_stop_gradient")
    return softmax.softmax_cross_entropy_with_logits_v2(labels=targets, logits=logits)


def _row_sums(matrix: Tensor) -> Tensor:
    ones = filling.ones(joining.stack([shaping.shape(matrix)[1], 1]), matrix.dtype)
    return shaping.reshape(matmul.matmul(matrix, ones), [-1])


def _compute_sampled_logits(
    weights: Any,
    biases: Any,
    labels: TensorLike,
    inputs: TensorLike,
    num_sampled: int,
    num_classes: int,
    num_true: int = 1,
    sampled_values: Any = None,
    subtract_log_q: bool = True,
    remove_accidental_hits: bool = False,
    partition_strategy: str = "mod",
    name: str | None = None,
    seed: int | None = None,
) -> tuple[Tensor, Tensor]:
    """Logits and target probabilities, each [batch, num_true + num_sampled]. Programs import this."""
    with name_scope(name, "compute_sampled_logits", [biases, inputs, labels]):
        labels, inputs = casts.cast(labels, dtypes.int64), convert_to_tensor(inputs)
        true_ids = shaping.reshape(labels, [-1])
        if sampled_values is None:
            sampled_values = samplers.log_uniform_candidate_sampler(
                labels, num_true, num_sampled, True, num_classes, seed
            )
        sampled_ids, true_counts, sampled_counts = map(core.stop_gradient, sampled_values)
        sampled_ids = casts.cast(sampled_ids, dtypes.int64)
        ids = joining.concat([true_ids, sampled_ids], 0)

        def rows_of(table: Any) -> Tensor:
            return casts.cast(embeddings.embedding_lookup(table, ids, partition_strategy), inputs.dtype)

        rows = rows_of(weights)
        true_rows = slicing.slice(rows, [0, 0], joining.stack([shaping.shape(true_ids)[0], -1]))
        sampled_rows = slicing.slice(rows, joining.stack([shaping.shape(true_ids)[0], 0]), [-1, -1])
        sampled = matmul.matmul(inputs, sampled_rows, transpose_b=True)
        offsets = rows_of(biases)
        true_offsets = slicing.slice(offsets, [0], shaping.shape(true_ids))
        sampled_offsets = slicing.slice(offsets, shaping.shape(true_ids), [-1])
        true = _own_products(inputs, true_rows, num_true) + shaping.reshape(true_offsets, [-1, num_true])
        sampled += sampled_offsets
        if remove_accidental_hits:
            sampled += _ruling_out_hits(labels, sampled_ids, num_true, num_sampled, sampled.dtype)
        if subtract_log_q:
            true -= casts.cast(log(true_counts), true.dtype)
            sampled -= casts.cast(log(sampled_counts), true.dtype)
        logits = joining.concat([true, sampled], 1)
        return logits, joining.concat([filling.ones_like(true) / num_true, filling.zeros_like(sampled)], 1)


def _own_products(inputs: Tensor, rows: Tensor, num_true: int) -> Tensor:
    """The product of each input with each of its own `num_true` rows."""
    depth = shaping.shape(rows)[1:2]
    grouped = joining.concat([[-1, num_true], depth], 0)
    terms = arithmetic.multiply(shaping.expand_dims(inputs, 1), shaping.reshape(rows, grouped))
    return shaping.reshape(
        _row_sums(shaping.reshape(terms, joining.concat([[-1], depth], 0))), [-1, num_true]
    )


def _ruling_out_hits(labels: Tensor, sampled: Tensor, num_true: int, num_sampled: int, dtype: Any) -> Tensor:
    """[batch, num_sampled] zeros, but hugely negative where a candidate is one of the row's true classes."""
    rows, columns, penalties = samplers.compute_accidental_hits(labels, sampled, num_true)
    pairs = [shaping.reshape(rows, [-1, 1]), shaping.reshape(casts.cast(columns, dtypes.int32), [-1, 1])]
    places = joining.concat(pairs, 1, "sparse_indices")
    shape = joining.concat([shaping.shape(labels)[:1], shaping.expand_dims(num_sampled, 0)], 0)
    return SparseToDense(places, shape, casts.cast(penalties, dtype), 0.0, validate_indices=False)
