"""Input producers: queues that a thread fills with the rows of a tensor, epoch after epoch."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from tensorglass.api.summary import summaries
from tensorglass.api.training.queue_runner import QueueRunner, add_queue_runner
from tensorglass.graph import defaults, dtypes
from tensorglass.graph.conversion import constant, convert, convert_n_to_tensor
from tensorglass.graph.errors import require
from tensorglass.graph.keys import GraphKeys
from tensorglass.graph.tensor import Tensor, TensorLike
from tensorglass.ops import checks, core
from tensorglass.ops.array import filling, gathering, shaping
from tensorglass.ops.math import casts, logic
from tensorglass.ops.queues.classes import FIFOQueue
from tensorglass.ops.random import sampling
from tensorglass.ops.state.variables import Variable


def require_graph() -> None:
    if defaults.executing_eagerly():
        raise RuntimeError("input queues need a graph; under eager execution, use tf.data")


def summarize_fullness(name: str, size: Tensor, capacity: int) -> None:
    summaries.scalar(name, casts.cast(size, dtypes.float32) * (1.0 / capacity))


def limit_epochs(tensor: TensorLike, num_epochs: int | None = None, name: str | None = None) -> Any:
    """`tensor`, for `num_epochs` runs, and then OutOfRangeError. The count is a local variable."""
    if num_epochs is None:
        return tensor
    require(num_epochs > 0, f"num_epochs must be positive, not {num_epochs}")
    with defaults.name_scope(name, "limit_epochs", [tensor]) as scope:
        epochs = Variable(constant(0, dtypes.int64), False, [GraphKeys.LOCAL_VARIABLES], name="epochs")
        with defaults.control_dependencies([epochs.count_up_to(num_epochs)]):
            return core.identity(tensor, scope)


def input_producer(
    input_tensor: TensorLike,
    element_shape: Any = None,
    num_epochs: int | None = None,
    shuffle: bool = True,
    seed: int | None = None,
    capacity: int = 32,
    shared_name: str | None = None,
    summary_name: str | None = None,
    name: str | None = None,
    cancel_op: Any = None,
) -> FIFOQueue:
    """A queue of the rows of `input_tensor`."""
    require_graph()
    with defaults.name_scope(name, "input_producer", [input_tensor]):
        rows = convert(input_tensor, name="input_tensor")
        shape = rows.shape[1:].merge_with(element_shape)
        require(shape.is_fully_defined(), f"the rows have shape {shape}, so element_shape must complete it")
        if shuffle:
            rows = sampling.random_shuffle(rows, seed)
        rows = limit_epochs(rows, num_epochs)
        queue = FIFOQueue(capacity, [rows.dtype.base_dtype], [shape], None, shared_name, name)
        add_queue_runner(QueueRunner(queue, [queue.enqueue_many([rows])], cancel_op=cancel_op))
        if summary_name is not None:
            summarize_fullness(summary_name, queue.size(), capacity)
        return queue


def string_input_producer(
    string_tensor: TensorLike,
    num_epochs: int | None = None,
    shuffle: bool = True,
    seed: int | None = None,
    capacity: int = 32,
    shared_name: str | None = None,
    name: str | None = None,
    cancel_op: Any = None,
) -> FIFOQueue:
    """A queue of strings, which are as a rule the names of files for a reader."""
    complaint = "string_input_producer was given no strings"
    require(not isinstance(string_tensor, list | tuple) or string_tensor, complaint)
    with defaults.name_scope(name, "input_producer", [string_tensor]) as scope:
        strings = convert(string_tensor, dtypes.string)
        with defaults.control_dependencies(
            [checks.assert_that(logic.Greater(shaping.size(strings), 0), [complaint])]
        ):
            strings = core.identity(strings)
        summary = f"fraction_of_{capacity}_full"
        return input_producer(
            strings, [], num_epochs, shuffle, seed, capacity, shared_name, summary, scope, cancel_op
        )


def range_input_producer(
    limit: TensorLike,
    num_epochs: int | None = None,
    shuffle: bool = True,
    seed: int | None = None,
    capacity: int = 32,
    shared_name: str | None = None,
    name: str | None = None,
) -> FIFOQueue:
    """A queue of the integers from 0 to `limit` - 1."""
    with defaults.name_scope(name, "input_producer", [limit]) as scope:
        numbers, summary = filling.range(limit), f"fraction_of_{capacity}_full"
        return input_producer(numbers, [], num_epochs, shuffle, seed, capacity, shared_name, summary, scope)


def slice_input_producer(
    tensor_list: Sequence[TensorLike],
    num_epochs: int | None = None,
    shuffle: bool = True,
    seed: int | None = None,
    capacity: int = 32,
    shared_name: str | None = None,
    name: str | None = None,
) -> list[Tensor]:
    """The same row of each tensor, and another one in each run."""
    with defaults.name_scope(name, "input_producer", tensor_list):
        tensors = convert_n_to_tensor(tensor_list)
        require(tensors, "slice_input_producer needs at least one tensor")
        count = shaping.shape(tensors[0])[0]
        index = range_input_producer(count, num_epochs, shuffle, seed, capacity, shared_name).dequeue()
        return [gathering.gather(tensor, index) for tensor in tensors]
