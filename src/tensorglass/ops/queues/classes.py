"""The queues as Python objects, which know their components and build the ops."""

from __future__ import annotations

import functools
import hashlib
import uuid
from collections.abc import Sequence
from typing import Any

from tensorglass.graph import defaults, dims, dtypes as dtype_module
from tensorglass.graph.conversion import convert
from tensorglass.graph.dtypes import DType
from tensorglass.graph.errors import require
from tensorglass.graph.registry import OpDef
from tensorglass.graph.shapes import TensorShape
from tensorglass.graph.static_values import constant_value
from tensorglass.graph.tensor import Tensor
from tensorglass.ops.array import gathering, joining
from tensorglass.ops.queues import queue_ops
from tensorglass.ops.random import seeds


class Components:
    """The dtypes, shapes and names of the parts of an element. With names, an element is a dict."""

    def __init__(self, dtypes: Any, shapes: Any, names: Any) -> None:
        self.dtypes = as_dtypes(dtypes)
        self.names = None if names is None else list(names) if isinstance(names, list | tuple) else [names]
        self.shapes = [TensorShape(s) for s in ([None] * len(self.dtypes) if shapes is None else shapes)]
        require(len(self.shapes) == len(self.dtypes), "there must be one shape for each dtype")
        require(
            self.names is None or len(self.names) == len(self.dtypes), "there must be one name for each dtype"
        )

    def _listed(self, values: Any) -> list[Any]:
        if isinstance(values, dict) != bool(self.names):
            raise ValueError("an element is a dict if the components have names, and otherwise is not")
        if not self.names:
            return list(values) if isinstance(values, list | tuple) else [values]
        require(sorted(values) == sorted(self.names), f"the keys must be {self.names}, not {list(values)}")
        return [values[name] for name in self.names]

    def _converted(self, values: Sequence[Any]) -> list[Tensor]:
        return [
            convert(value, dtype, f"component_{index}")
            for index, (value, dtype) in enumerate(zip(values, self.dtypes))
        ]

    def _element(self, tensors: list[Tensor], *leading: dims.Size) -> Any:
        """What an op gave, with its static shapes, in the form that elements are given in."""
        if not defaults.executing_eagerly():
            for tensor, shape in zip(tensors, self.shapes):
                tensor.set_shape(TensorShape(leading).concatenate(shape))
        if self.names:
            return dict(zip(self.names, tensors))
        return tensors[0] if len(tensors) == 1 else tensors


def as_dtypes(dtypes: Any) -> list[DType]:
    return [dtype_module.as_dtype(one) for one in (dtypes if isinstance(dtypes, list | tuple) else [dtypes])]


def as_shapes(shapes: Any, allows_unknown_sizes: bool = False) -> list[TensorShape] | None:
    """A list of shapes, for which a single shape may stand."""
    if shapes is None:
        return None
    is_single = isinstance(shapes, TensorShape) or all(s is None or isinstance(s, int) for s in shapes)
    listed = [TensorShape(shape) for shape in ([shapes] if is_single else shapes)]
    require(all(shape.ndims is not None for shape in listed), f"all shapes must have a known rank: {listed}")
    require(
        allows_unknown_sizes or all(shape.is_fully_defined() for shape in listed),
        f"all shapes must be fully defined: {listed}",
    )
    return listed


def _sharing(shared_name: str | None) -> str | None:
    """Eager ops have no unique names to tell their queues apart by."""
    return shared_name or (uuid.uuid4().hex if defaults.executing_eagerly() else None)


_OLDER = {
    queue_ops.QueueEnqueueV2: queue_ops.QueueEnqueue,
    queue_ops.QueueEnqueueManyV2: queue_ops.QueueEnqueueMany,
    queue_ops.QueueDequeueV2: queue_ops.QueueDequeue,
    queue_ops.QueueDequeueManyV2: queue_ops.QueueDequeueMany,
    queue_ops.QueueDequeueUpToV2: queue_ops.QueueDequeueUpTo,
    queue_ops.QueueCloseV2: queue_ops.QueueClose,
    queue_ops.QueueIsClosedV2: queue_ops.QueueIsClosed,
    queue_ops.QueueSizeV2: queue_ops.QueueSize,
}


class QueueBase(Components):
    """A queue of tuples of tensors. Enqueuing waits for room, dequeuing for elements."""

    def __init__(self, dtypes: Any, shapes: Any, names: Any, queue_ref: Tensor) -> None:
        super().__init__(dtypes, shapes, names)
        self.queue_ref = queue_ref
        self.name = "queue" if defaults.executing_eagerly() else queue_ref.op.name
        self._name = self.name.rpartition("/")[2]

    @staticmethod
    def from_list(index: Any, queues: list[QueueBase]) -> QueueBase:
        """The queue that `index`, which may be a tensor, picks."""
        if not (isinstance(queues, list) and queues and all(isinstance(one, QueueBase) for one in queues)):
            raise TypeError(f"queues must be a list of queues, not {queues!r}")
        first = queues[0]
        if any((one.dtypes, one.names) != (first.dtypes, first.names) for one in queues):
            raise TypeError("the queues must agree on their components' dtypes and names")
        shapes = [
            functools.reduce(TensorShape.most_specific_compatible_shape, column)
            for column in zip(*[one.shapes for one in queues])
        ]
        handle = gathering.gather(joining.stack([one.queue_ref for one in queues]), index)
        return QueueBase(first.dtypes, shapes, first.names, handle)

    def _build(self, definition: OpDef, *arguments: Any, name: str) -> Any:
        matching = _OLDER[definition] if self.queue_ref.dtype.is_ref else definition
        return matching(self.queue_ref, *arguments, name=name)

    def enqueue(self, vals: Any, name: str | None = None) -> Any:
        """An op that adds one element."""
        values = self._listed(vals)
        with defaults.name_scope(name, f"{self._name}_enqueue", values) as scope:
            tensors = self._converted(values)
            for tensor, shape in zip(tensors, self.shapes):
                tensor.shape.assert_is_compatible_with(shape)
            return self._build(queue_ops.QueueEnqueueV2, tensors, name=scope)

    def enqueue_many(self, vals: Any, name: str | None = None) -> Any:
        """An op that adds an element for each slice along the first axis."""
        values = self._listed(vals)
        with defaults.name_scope(name, f"{self._name}_EnqueueMany", values) as scope:
            tensors, count = self._converted(values), None
            for tensor, shape in zip(tensors, self.shapes):
                count = dims.merge_size(count, dims.size(dims.at_least(tensor.dims, 1), 0))
                tensor.shape[1:].assert_is_compatible_with(shape)
            return self._build(queue_ops.QueueEnqueueManyV2, tensors, name=scope)

    def dequeue(self, name: str | None = None) -> Any:
        """The next element."""
        name = name or f"{self._name}_Dequeue"
        return self._element(self._build(queue_ops.QueueDequeueV2, self.dtypes, name=name))

    def dequeue_many(self, n: Any, name: str | None = None) -> Any:
        """The next `n` elements, stacked."""
        name = name or f"{self._name}_DequeueMany"
        tensors = self._build(queue_ops.QueueDequeueManyV2, n, self.dtypes, name=name)
        return self._element(tensors, constant_value(n))

    def dequeue_up_to(self, n: Any, name: str | None = None) -> Any:
        """`dequeue_many`, which gives a smaller last batch once the queue is closed."""
        name = name or f"{self._name}_DequeueUpTo"
        return self._element(self._build(queue_ops.QueueDequeueUpToV2, n, self.dtypes, name=name), None)

    def close(self, cancel_pending_enqueues: bool = False, name: str | None = None) -> Any:
        """An op after which enqueues fail, and so do dequeues that find too few elements."""
        return self._build(
            queue_ops.QueueCloseV2, cancel_pending_enqueues, name=name or f"{self._name}_Close"
        )

    def is_closed(self, name: str | None = None) -> Tensor:
        return self._build(queue_ops.QueueIsClosedV2, name=name or f"{self._name}_Is_Closed")

    def size(self, name: str | None = None) -> Tensor:
        return self._build(queue_ops.QueueSizeV2, name=name or f"{self._name}_Size")


class FIFOQueue(QueueBase):
    """First in, first out. `dequeue_many` needs `shapes`."""

    def __init__(
        self,
        capacity: int,
        dtypes: Any,
        shapes: Any = None,
        names: Any = None,
        shared_name: str | None = None,
        name: str | None = "fifo_queue",
    ) -> None:
        shapes = as_shapes(shapes)
        handle = queue_ops.FIFOQueueV2(as_dtypes(dtypes), shapes, capacity, None, _sharing(shared_name), name)
        super().__init__(dtypes, shapes, names, handle)


class PaddingFIFOQueue(QueueBase):
    """A FIFOQueue whose shapes may have unknown sizes. Batches are padded with zeros or empty strings."""

    def __init__(
        self,
        capacity: int,
        dtypes: Any,
        shapes: Any,
        names: Any = None,
        shared_name: str | None = None,
        name: str = "padding_fifo_queue",
    ) -> None:
        require(shapes is not None, "a PaddingFIFOQueue needs shapes")
        shapes, dtypes = as_shapes(shapes, allows_unknown_sizes=True), as_dtypes(dtypes)
        handle = queue_ops.PaddingFIFOQueueV2(dtypes, shapes, capacity, None, _sharing(shared_name), name)
        super().__init__(dtypes, shapes, names, handle)


class RandomShuffleQueue(QueueBase):
    """Gives its elements in random order, and keeps `min_after_dequeue` back until it is closed."""

    def __init__(
        self,
        capacity: int,
        min_after_dequeue: int,
        dtypes: Any,
        shapes: Any = None,
        names: Any = None,
        seed: int | None = None,
        shared_name: str | None = None,
        name: str = "random_shuffle_queue",
    ) -> None:
        shapes, (first, second) = as_shapes(shapes), seeds.get_seed(seed)
        if first is not None and seed is None and shared_name is not None:
            # All nodes that share the queue must get the same seeds, whatever their place in the graph.
            second = int(hashlib.md5(f"{first}{shared_name}".encode()).hexdigest()[:8], 16) & 0x7FFFFFFF
        handle = queue_ops.RandomShuffleQueueV2(
            as_dtypes(dtypes),
            shapes,
            capacity,
            min_after_dequeue,
            first,
            second,
            None,
            _sharing(shared_name),
            name,
        )
        super().__init__(dtypes, shapes, names, handle)


class PriorityQueue(QueueBase):
    """Its elements start with an int64, which `types` and `shapes` leave out. The lowest leaves first."""

    def __init__(
        self,
        capacity: int,
        types: Any,
        shapes: Any = None,
        names: Any = None,
        shared_name: str | None = None,
        name: str = "priority_queue",
    ) -> None:
        types, shapes = as_dtypes(types), as_shapes(shapes)
        handle = queue_ops.PriorityQueueV2(shapes or [], types, capacity, None, _sharing(shared_name), name)
        super().__init__([dtype_module.int64, *types], shapes and [(), *shapes], names, handle)
