"""Batches of similar examples: each is sorted into a queue, and a queue that has a batch passes it on."""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from typing import Any

from tensorglass.api.training import batching, sparse_tickets
from tensorglass.api.training.queue_runner import QueueRunner, add_queue_runner
from tensorglass.graph import defaults, dtypes, errors
from tensorglass.graph.composite import convert_to_tensor_or_sparse_tensor
from tensorglass.graph.conversion import constant, convert
from tensorglass.graph.errors import require
from tensorglass.graph.static_values import constant_value
from tensorglass.ops import core
from tensorglass.ops.control.cond import smart_cond
from tensorglass.ops.math import casts, reductions
from tensorglass.ops.queues.classes import FIFOQueue, PaddingFIFOQueue, QueueBase


def _for_each_bucket(value: Any, count: int) -> list[Any]:
    values = list(value) if isinstance(value, list | tuple) else [value] * count
    require(len(values) == count, f"{values} must have one entry for each of the {count} buckets")
    return values


def bucket(
    tensors: Any,
    which_bucket: Any,
    batch_size: Any,
    num_buckets: int,
    num_threads: int = 1,
    capacity: int = 32,
    bucket_capacities: Any = None,
    shapes: Any = None,
    dynamic_pad: bool = False,
    allow_smaller_final_batch: bool = False,
    keep_input: Any = True,
    shared_name: str | None = None,
    name: str | None = None,
) -> tuple[Any, Any]:
    """A bucket's number, and a batch of the examples that went into it."""
    sizes = _for_each_bucket(batch_size, num_buckets)
    capacities = _for_each_bucket(capacity if bucket_capacities is None else bucket_capacities, num_buckets)
    (row,) = batching.as_rows([tensors])
    with defaults.name_scope(name, "bucket", row) as scope:
        row, keep = list(map(convert_to_tensor_or_sparse_tensor, row)), convert(keep_input)
        (row,), maps = sparse_tickets.exchange([row], keep, False)
        types = [tensor.dtype.base_dtype for tensor in row]
        shapes = batching.element_shapes([row], False) if shapes is None else shapes
        kind = PaddingFIFOQueue if dynamic_pad else FIFOQueue
        buckets: list[QueueBase] = [
            kind(room, types, shapes, None, shared_name and f"{shared_name}_{index}", f"bucket_queue_{index}")
            for index, room in enumerate(capacities)
        ]
        is_uniform = not (allow_smaller_final_batch or isinstance(batch_size, list | tuple))
        height = constant_value(batch_size) if is_uniform else None
        batch_shapes = [[height, *shape.as_list()] for shape in buckets[0].shapes]
        top = PaddingFIFOQueue(
            capacity, [dtypes.int32, *types], [[], *batch_shapes], None, shared_name, "top_queue"
        )

        def pass_on(index: int) -> Any:
            take = buckets[index].dequeue_up_to if allow_smaller_final_batch else buckets[index].dequeue_many
            batch = take(sizes[index])
            return top.enqueue([constant(index), *(batch if isinstance(batch, list) else [batch])])

        sort = smart_cond(keep, lambda: QueueBase.from_list(which_bucket, buckets).enqueue(row), core.NoOp)
        close, cancel = [core.group(*[one.close(cancels) for one in buckets]) for cancels in (False, True)]
        endings = errors.OutOfRangeError, errors.CancelledError
        add_queue_runner(QueueRunner(buckets[0], [sort] * num_threads, close, cancel, endings))
        add_queue_runner(QueueRunner(top, list(map(pass_on, range(num_buckets))), None, None, endings))
        number, *batch = top.dequeue(scope)
        batch = sparse_tickets.redeem(batch, maps)
        return number, batching.like_example(tensors, batch) if isinstance(tensors, dict) else batch


def bucket_by_sequence_length(
    input_length: Any,
    tensors: Any,
    batch_size: Any,
    bucket_boundaries: Any,
    num_threads: int = 1,
    capacity: int = 32,
    bucket_capacities: Any = None,
    shapes: Any = None,
    dynamic_pad: bool = False,
    allow_smaller_final_batch: bool = False,
    keep_input: Any = True,
    shared_name: str | None = None,
    name: str | None = None,
) -> tuple[Any, Any]:
    """The lengths and a batch of examples. A length equal to a boundary goes into the bucket after it."""
    if isinstance(bucket_boundaries, Sequence):
        is_rising = all(low < high for low, high in itertools.pairwise(bucket_boundaries))
        require(bucket_boundaries and is_rising, f"bucket_boundaries must rise, unlike {bucket_boundaries}")
    (row,) = batching.as_rows([tensors])
    with defaults.name_scope(name, "bucket_by_sequence_length", [input_length, *row]):
        length, boundaries = convert(input_length, dtypes.int32), convert(bucket_boundaries, dtypes.int32)
        _, (lengths, *batch) = bucket(
            [length, *row],
            reductions.reduce_sum(casts.cast(length >= boundaries, dtypes.int32)),
            batch_size,
            boundaries.shape.as_list()[0] + 1,
            num_threads,
            capacity,
            bucket_capacities,
            None if shapes is None else [[], *shapes],
            dynamic_pad,
            allow_smaller_final_batch,
            keep_input,
            shared_name,
        )
        return lengths, batching.like_example(tensors, batch) if isinstance(tensors, dict) else batch
