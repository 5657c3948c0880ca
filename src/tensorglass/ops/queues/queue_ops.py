"""The ops that make, fill, empty and close queues."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from tensorglass.graph import dims, dtypes
from tensorglass.graph.dims import Dims
from tensorglass.graph.dtypes import DType
from tensorglass.graph.errors import require
from tensorglass.graph.notation import (
    Array,
    Arrays,
    Resource,
    Scalar,
    Tcomponents,
    bool as bool_,
    component_types,
    int32,
)
from tensorglass.graph.registry import op, scalar_shape
from tensorglass.graph.state import Context
from tensorglass.ops.queues.handles import with_old_handles
from tensorglass.ops.queues.storage import PaddingQueue, Queue, RankingQueue, ShufflingQueue

DTypes = Sequence[DType]
Shapes = Sequence[Dims]

_queue_op = op(outputs="handle", stateful=True, shape=scalar_shape)
_dequeue_op = op(outputs="components", waits=True)


def _shared(
    kind: type[Queue], types: DTypes, shapes: Shapes, capacity: int, context: Context, **more: Any
) -> Queue:
    """Nodes with one `shared_name` have one queue, so they must describe it alike."""

    def create() -> Queue:
        if kind is PaddingQueue:
            require(shapes and None not in shapes, "a padding queue needs the rank of each component")
        else:
            require(all(map(dims.is_known, shapes)), "only a padding queue takes shapes with unknown sizes")
        return kind(context.attrs["shared_name"] or context.name, types, shapes, capacity, **more)

    queue = context.shared("queue", create)
    if queue.settings != (kind, tuple(types), tuple(shapes), capacity, more.get("reserve", 0)):
        raise ValueError(f"the shared queue '{queue.name}' was created with other settings")
    return queue


@_queue_op
def FIFOQueueV2(
    *,
    component_types: DTypes,
    shapes: Shapes = (),
    capacity: int = -1,
    container: str = "",
    shared_name: str = "",
    context: Context,
) -> Resource[Queue]:
    """A queue whose elements leave in the order they came. A negative capacity sets no limit."""
    return _shared(Queue, component_types, shapes, capacity, context)


@_queue_op
def PaddingFIFOQueueV2(
    *,
    component_types: DTypes,
    shapes: Shapes = (),
    capacity: int = -1,
    container: str = "",
    shared_name: str = "",
    context: Context,
) -> Resource[Queue]:
    """A FIFO queue whose batches are padded with zeros along the axes of unknown size."""
    return _shared(PaddingQueue, component_types, shapes, capacity, context)


@_queue_op
def RandomShuffleQueueV2(
    *,
    component_types: DTypes,
    shapes: Shapes = (),
    capacity: int = -1,
    min_after_dequeue: int = 0,
    seed: int = 0,
    seed2: int = 0,
    container: str = "",
    shared_name: str = "",
    context: Context,
) -> Resource[Queue]:
    """A queue whose elements leave in random order."""
    settings = component_types, shapes, capacity, context
    return _shared(ShufflingQueue, *settings, reserve=min_after_dequeue, seed=seed, seed2=seed2)


@_queue_op
def PriorityQueueV2(
    *,
    component_types: DTypes = (),
    shapes: Shapes,
    capacity: int = -1,
    container: str = "",
    shared_name: str = "",
    context: Context,
) -> Resource[Queue]:
    """A queue sorted by an int64 that comes before the stated components."""
    return _shared(
        RankingQueue, (dtypes.int64, *component_types), shapes and ((), *shapes), capacity, context
    )


def _checked(queue: Queue, types: DTypes, timeout_ms: int) -> Queue:
    require(timeout_ms == -1, "timeout_ms is not supported; RunOptions.timeout_in_ms is")
    queue.check_dtypes(types)
    return queue


@op(waits=True)
def QueueEnqueueV2(
    handle: Resource[Queue],
    components: Arrays[Tcomponents],
    *,
    Tcomponents: DTypes,
    timeout_ms: int = -1,
    context: Context,
) -> None:
    """Adds an element, once there is room."""
    _checked(handle, Tcomponents, timeout_ms).check_shapes([array.shape for array in components])
    handle.enqueue([[np.array(array) for array in components]], context)


@op(waits=True)
def QueueEnqueueManyV2(
    handle: Resource[Queue],
    components: Arrays[Tcomponents],
    *,
    Tcomponents: DTypes,
    timeout_ms: int = -1,
    context: Context,
) -> None:
    """Adds an element for each slice along the first axis."""
    shapes = [array.shape for array in components]
    require(all(shapes) and len({shape[0] for shape in shapes}) == 1, f"{shapes} must share their first size")
    _checked(handle, Tcomponents, timeout_ms).check_shapes([shape[1:] for shape in shapes])
    arrays = [np.array(array) for array in components]
    handle.enqueue([[array[row, ...] for array in arrays] for row in range(shapes[0][0])], context)


@_dequeue_op
def QueueDequeueV2(
    handle: Resource[Queue], *, component_types: DTypes, timeout_ms: int = -1, context: Context
) -> Arrays[component_types]:
    """Takes an element, once there is one. OutOfRangeError says that the queue is closed and empty."""
    return _checked(handle, component_types, timeout_ms).dequeue(1, context)[0]


@_dequeue_op
def QueueDequeueManyV2(
    handle: Resource[Queue],
    n: Scalar[int32],
    *,
    component_types: DTypes,
    timeout_ms: int = -1,
    context: Context,
) -> Arrays[component_types]:
    """Takes `n` elements, stacked."""
    return _checked(handle, component_types, timeout_ms).dequeue_batch(int(n), context, accepts_fewer=False)


@_dequeue_op
def QueueDequeueUpToV2(
    handle: Resource[Queue],
    n: Scalar[int32],
    *,
    component_types: DTypes,
    timeout_ms: int = -1,
    context: Context,
) -> Arrays[component_types]:
    """Takes `n` elements, or the last few of a closed queue."""
    return _checked(handle, component_types, timeout_ms).dequeue_batch(int(n), context, accepts_fewer=True)


@op(waits=True)
def QueueCloseV2(handle: Resource[Queue], *, cancel_pending_enqueues: bool = False, context: Context) -> None:
    """Ends a queue's input. What is in it can still be taken."""
    handle.close(cancel_pending_enqueues, context)


@op(outputs="is_closed", stateful=True, shape=scalar_shape)
def QueueIsClosedV2(handle: Resource[Queue]) -> Array[bool_]:
    """Whether a queue is closed."""
    return handle.is_closed


@op(outputs="size", stateful=True, shape=scalar_shape)
def QueueSizeV2(handle: Resource[Queue]) -> Array[int32]:
    """The number of elements in a queue."""
    return len(handle.elements)


FIFOQueue = with_old_handles("FIFOQueue", FIFOQueueV2)
PaddingFIFOQueue = with_old_handles("PaddingFIFOQueue", PaddingFIFOQueueV2)
RandomShuffleQueue = with_old_handles("RandomShuffleQueue", RandomShuffleQueueV2)
PriorityQueue = with_old_handles("PriorityQueue", PriorityQueueV2)
QueueEnqueue = with_old_handles("QueueEnqueue", QueueEnqueueV2)
QueueEnqueueMany = with_old_handles("QueueEnqueueMany", QueueEnqueueManyV2)
QueueDequeue = with_old_handles("QueueDequeue", QueueDequeueV2)
QueueDequeueMany = with_old_handles("QueueDequeueMany", QueueDequeueManyV2)
QueueDequeueUpTo = with_old_handles("QueueDequeueUpTo", QueueDequeueUpToV2)
QueueClose = with_old_handles("QueueClose", QueueCloseV2)
QueueIsClosed = with_old_handles("QueueIsClosed", QueueIsClosedV2)
QueueSize = with_old_handles("QueueSize", QueueSizeV2)
