"""Batching: threads put examples into a queue, and each run takes a batch from it.

An example is a list or a dict of tensors. The `_join` forms take several examples, with a thread for each.
The `maybe_` forms enqueue only when, or only the rows for which, `keep_input` is true.
"""

from __future__ import annotations

import dataclasses
import functools
from collections.abc import Sequence
from typing import Any

from tensorglass.api.training import sparse_tickets
from tensorglass.api.training.producers import require_graph, summarize_fullness
from tensorglass.api.training.queue_runner import QueueRunner, add_queue_runner
from tensorglass.graph import defaults, dims, dtypes
from tensorglass.graph.composite import convert_to_tensor_or_sparse_tensor
from tensorglass.graph.conversion import convert
from tensorglass.graph.errors import require
from tensorglass.graph.tensor import Tensor
from tensorglass.ops import core
from tensorglass.ops.array import gathering
from tensorglass.ops.control.cond import smart_cond
from tensorglass.ops.math import arithmetic, casts
from tensorglass.ops.queues.classes import FIFOQueue, PaddingFIFOQueue, QueueBase, RandomShuffleQueue


@dataclasses.dataclass
class _Batcher:
    """The settings that all eight functions share. With `min_after_dequeue`, it shuffles."""

    batch_size: Any
    capacity: int
    enqueue_many: bool
    shapes: Any
    allow_smaller_final_batch: bool
    shared_name: str | None
    dynamic_pad: bool = False
    min_after_dequeue: int | None = None
    seed: int | None = None

    def build(self, examples: Sequence[Any], keep: Any, threads: int, name: str) -> Any:
        require_graph()
        rows = as_rows(examples)
        with defaults.name_scope(name, None, [keep, *rows[0]]) as scope:
            rows = [[convert_to_tensor_or_sparse_tensor(value) for value in row] for row in rows]
            keep = convert(keep)
            ranks = (0, 1) if self.enqueue_many else (0,)
            require(
                dims.rank(keep.dims) in ranks, "keep_input must be a scalar or, with enqueue_many, a vector"
            )
            rows, maps = sparse_tickets.exchange(rows, keep, self.enqueue_many)
            queue = self._queue(rows)
            add_queue_runner(QueueRunner(queue, [self._enqueue(queue, row, keep) for row in rows] * threads))
            self._summarize(queue)
            dequeue = queue.dequeue_up_to if self.allow_smaller_final_batch else queue.dequeue_many
            return like_example(examples[0], sparse_tickets.redeem(dequeue(self.batch_size, scope), maps))

    def _queue(self, rows: list[list[Tensor]]) -> QueueBase:
        types = [tensor.dtype.base_dtype for tensor in rows[0]]
        if any([tensor.dtype.base_dtype for tensor in row] != types for row in rows):
            raise TypeError(f"all examples must have the dtypes of the first, {types}")
        shapes = element_shapes(rows, self.enqueue_many) if self.shapes is None else self.shapes
        if (reserve := self.min_after_dequeue) is None:
            kind = PaddingFIFOQueue if self.dynamic_pad else FIFOQueue
            return kind(self.capacity, types, shapes, shared_name=self.shared_name)
        require(self.capacity > reserve, f"the capacity, {self.capacity}, must exceed min_after_dequeue")
        return RandomShuffleQueue(self.capacity, reserve, types, shapes, None, self.seed, self.shared_name)

    def _enqueue(self, queue: QueueBase, row: list[Tensor], keep: Tensor) -> Any:
        enqueue = queue.enqueue_many if self.enqueue_many else queue.enqueue
        if not keep.dims:
            return smart_cond(keep, lambda: enqueue(row), core.NoOp)
        choice = casts.cast(keep, dtypes.int32)
        return enqueue([gathering.DynamicPartition(tensor, choice, 2)[1] for tensor in row])

    def _summarize(self, queue: QueueBase) -> None:
        if (reserve := self.min_after_dequeue) is None:
            summarize_fullness(f"fraction_of_{self.capacity}_full", queue.size(), self.capacity)
        else:
            room, excess = self.capacity - reserve, arithmetic.Maximum(0, queue.size() - reserve)
            summarize_fullness(f"fraction_over_{reserve}_of_{room}_full", excess, room)


def as_rows(examples: Sequence[Any]) -> list[list[Any]]:
    """Each example as a list. A dict's values are in the order of their keys."""
    require(examples, "there must be at least one example")
    if isinstance(first := examples[0], dict):
        require(all(one.keys() == first.keys() for one in examples), "all examples must have the same keys")
        examples = [[one[key] for key in sorted(first, key=str)] for one in examples]
    rows = [list(one) for one in examples]
    require(rows[0], "an example needs at least one tensor")
    return rows


def like_example(example: Any, tensors: list[Any]) -> Any:
    """A batch as a dict, if the example was one, and else as a list or its only item."""
    if isinstance(example, dict):
        return dict(zip(sorted(example, key=str), tensors))
    return tensors[0] if len(tensors) == 1 else tensors


def element_shapes(rows: list[list[Tensor]], are_batches: bool) -> list[dims.Dims]:
    """What all rows together say of each component's shape."""
    shapes = []
    for column in zip(*rows):
        for tensor in column:
            require(tensor.dims is not None, f"the rank of '{tensor.name}' is unknown, so `shapes` is needed")
            dims.at_least(tensor.dims, are_batches)
        shapes.append(functools.reduce(dims.merge, [(tensor.dims or ())[are_batches:] for tensor in column]))
    return shapes


def batch(
    tensors: Any,
    batch_size: Any,
    num_threads: int = 1,
    capacity: int = 32,
    enqueue_many: bool = False,
    shapes: Any = None,
    dynamic_pad: bool = False,
    allow_smaller_final_batch: bool = False,
    shared_name: str | None = None,
    name: str | None = None,
) -> Any:
    """Batches of examples, in the order they come. `dynamic_pad` pads those of unknown size with zeros."""
    common = batch_size, capacity, enqueue_many, shapes, allow_smaller_final_batch, shared_name
    batcher = _Batcher(*common, dynamic_pad)
    return batcher.build([tensors], True, num_threads, name or "batch")


def maybe_batch(
    tensors: Any,
    keep_input: Any,
    batch_size: Any,
    num_threads: int = 1,
    capacity: int = 32,
    enqueue_many: bool = False,
    shapes: Any = None,
    dynamic_pad: bool = False,
    allow_smaller_final_batch: bool = False,
    shared_name: str | None = None,
    name: str | None = None,
) -> Any:
    """`batch`, of the examples to keep."""
    common = batch_size, capacity, enqueue_many, shapes, allow_smaller_final_batch, shared_name
    batcher = _Batcher(*common, dynamic_pad)
    return batcher.build([tensors], keep_input, num_threads, name or "batch")


def batch_join(
    tensors_list: Sequence[Any],
    batch_size: Any,
    capacity: int = 32,
    enqueue_many: bool = False,
    shapes: Any = None,
    dynamic_pad: bool = False,
    allow_smaller_final_batch: bool = False,
    shared_name: str | None = None,
    name: str | None = None,
) -> Any:
    """`batch`, from several sources."""
    common = batch_size, capacity, enqueue_many, shapes, allow_smaller_final_batch, shared_name
    batcher = _Batcher(*common, dynamic_pad)
    return batcher.build(tensors_list, True, 1, name or "batch_join")


def maybe_batch_join(
    tensors_list: Sequence[Any],
    keep_input: Any,
    batch_size: Any,
    capacity: int = 32,
    enqueue_many: bool = False,
    shapes: Any = None,
    dynamic_pad: bool = False,
    allow_smaller_final_batch: bool = False,
    shared_name: str | None = None,
    name: str | None = None,
) -> Any:
    """`batch_join`, of the examples to keep."""
    common = batch_size, capacity, enqueue_many, shapes, allow_smaller_final_batch, shared_name
    batcher = _Batcher(*common, dynamic_pad)
    return batcher.build(tensors_list, keep_input, 1, name or "batch_join")


def shuffle_batch(
    tensors: Any,
    batch_size: Any,
    capacity: int,
    min_after_dequeue: int,
    num_threads: int = 1,
    seed: int | None = None,
    enqueue_many: bool = False,
    shapes: Any = None,
    allow_smaller_final_batch: bool = False,
    shared_name: str | None = None,
    name: str | None = None,
) -> Any:
    """Batches of examples, drawn at random from among at least `min_after_dequeue`."""
    common = batch_size, capacity, enqueue_many, shapes, allow_smaller_final_batch, shared_name
    batcher = _Batcher(*common, min_after_dequeue=min_after_dequeue, seed=seed)
    return batcher.build([tensors], True, num_threads, name or "shuffle_batch")


def maybe_shuffle_batch(
    tensors: Any,
    batch_size: Any,
    capacity: int,
    min_after_dequeue: int,
    keep_input: Any,
    num_threads: int = 1,
    seed: int | None = None,
    enqueue_many: bool = False,
    shapes: Any = None,
    allow_smaller_final_batch: bool = False,
    shared_name: str | None = None,
    name: str | None = None,
) -> Any:
    """`shuffle_batch`, of the examples to keep."""
    common = batch_size, capacity, enqueue_many, shapes, allow_smaller_final_batch, shared_name
    batcher = _Batcher(*common, min_after_dequeue=min_after_dequeue, seed=seed)
    return batcher.build([tensors], keep_input, num_threads, name or "shuffle_batch")


def shuffle_batch_join(
    tensors_list: Sequence[Any],
    batch_size: Any,
    capacity: int,
    min_after_dequeue: int,
    seed: int | None = None,
    enqueue_many: bool = False,
    shapes: Any = None,
    allow_smaller_final_batch: bool = False,
    shared_name: str | None = None,
    name: str | None = None,
) -> Any:
    """`shuffle_batch`, from several sources."""
    common = batch_size, capacity, enqueue_many, shapes, allow_smaller_final_batch, shared_name
    batcher = _Batcher(*common, min_after_dequeue=min_after_dequeue, seed=seed)
    return batcher.build(tensors_list, True, 1, name or "shuffle_batch_join")


def maybe_shuffle_batch_join(
    tensors_list: Sequence[Any],
    batch_size: Any,
    capacity: int,
    min_after_dequeue: int,
    keep_input: Any,
    seed: int | None = None,
    enqueue_many: bool = False,
    shapes: Any = None,
    allow_smaller_final_batch: bool = False,
    shared_name: str | None = None,
    name: str | None = None,
) -> Any:
    """`shuffle_batch_join`, of the examples to keep."""
    common = batch_size, capacity, enqueue_many, shapes, allow_smaller_final_batch, shared_name
    batcher = _Batcher(*common, min_after_dequeue=min_after_dequeue, seed=seed)
    return batcher.build(tensors_list, keep_input, 1, name or "shuffle_batch_join")
