"""StagingArea: a queue without a handle, batches or closing, for handing tensors from one run to the next."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from tensorglass.graph import defaults
from tensorglass.graph.dtypes import DType
from tensorglass.graph.errors import ResourceExhaustedError, require
from tensorglass.graph.notation import Array, Arrays, Scalar, dtypes, int32
from tensorglass.graph.registry import OpDef, not_differentiable, op, scalar_shape
from tensorglass.graph.state import Context
from tensorglass.graph.tensor import Tensor
from tensorglass.ops import core
from tensorglass.ops.queues.classes import Components
from tensorglass.ops.queues.storage import Element
from tensorglass.ops.queues.waiting import Waitable, may_overfill

DTypes = Sequence[DType]


class _Area(Waitable):
    def __init__(self) -> None:
        super().__init__()
        self.elements: list[Element] = []


def _size_in_bytes(*elements: Element) -> int:
    return sum(array.nbytes for element in elements for array in element)


@op(waits=True)
def Stage(
    values: Arrays[dtypes],
    *,
    capacity: int = 0,
    memory_limit: int = 0,
    container: str = "",
    shared_name: str = "",
    context: Context,
) -> None:
    """Adds an element, once that breaks neither limit. A limit of 0 is none."""
    area = context.shared("staging area", _Area)
    if 0 < memory_limit < _size_in_bytes(values):
        raise ResourceExhaustedError.because(f"the values exceed the memory limit of {memory_limit} bytes")

    def has_room() -> bool:
        staying = area.elements[1:] if may_overfill(context) else area.elements
        return not (0 < capacity <= len(staying) or 0 < memory_limit < _size_in_bytes(values, *staying))

    with area.changed:
        area.wait_until(has_room, context)
        area.elements.append([np.array(value) for value in values])
        area.changed.notify_all()


@op(outputs="values", waits=True)
def Unstage(
    *,
    dtypes: DTypes,
    capacity: int = 0,
    memory_limit: int = 0,
    container: str = "",
    shared_name: str = "",
    context: Context,
) -> Arrays[dtypes]:
    """Takes the oldest element, once there is one."""
    area = context.shared("staging area", _Area)
    with area.changed:
        area.wait_until(lambda: area.elements, context)
        area.changed.notify_all()
        return area.elements.pop(0)


@op(outputs="values", waits=True)
def StagePeek(
    index: Scalar[int32],
    *,
    dtypes: DTypes,
    capacity: int = 0,
    memory_limit: int = 0,
    container: str = "",
    shared_name: str = "",
    context: Context,
) -> Arrays[dtypes]:
    """A copy of an element, once there are that many."""
    require(index >= 0, f"the index cannot be {index}")
    area = context.shared("staging area", _Area)
    with area.changed:
        area.wait_until(lambda: len(area.elements) > index, context)
        return [array.copy() for array in area.elements[index]]


@op(outputs="size", stateful=True, shape=scalar_shape)
def StageSize(
    *,
    dtypes: DTypes,
    capacity: int = 0,
    memory_limit: int = 0,
    container: str = "",
    shared_name: str = "",
    context: Context,
) -> Array[int32]:
    """The number of elements."""
    return len(context.shared("staging area", _Area).elements)


@op(stateful=True)
def StageClear(
    *,
    dtypes: DTypes,
    capacity: int = 0,
    memory_limit: int = 0,
    container: str = "",
    shared_name: str = "",
    context: Context,
) -> None:
    """Drops all elements."""
    area = context.shared("staging area", _Area)
    with area.changed:
        area.elements.clear()
        area.changed.notify_all()


not_differentiable(Stage, Unstage, StagePeek, StageSize, StageClear)


class StagingArea(Components):
    """Holds elements from one run to a later one, on the device that it was created under."""

    def __init__(
        self,
        dtypes: Any,
        shapes: Any = None,
        names: Any = None,
        shared_name: str | None = None,
        capacity: int = 0,
        memory_limit: int = 0,
    ) -> None:
        super().__init__(dtypes, shapes, names)
        self.name = shared_name or defaults.get_default_graph().unique_name("StagingArea")
        self.capacity, self.memory_limit = capacity, memory_limit
        with defaults.name_scope(f"{self.name}_root"):
            self._anchor = core.NoOp()

    def _build(self, definition: OpDef, *arguments: Any, name: str) -> Any:
        with defaults.colocate_with(self._anchor):
            return definition(*arguments, self.capacity, self.memory_limit, None, self.name, name)

    def put(self, values: Any, name: str | None = None) -> Any:
        """An op that adds an element."""
        values = self._listed(values)
        require(len(values) == len(self.dtypes), f"an element has {len(self.dtypes)} components")
        with defaults.name_scope(name, f"{self.name}_put", values) as scope:
            tensors = self._converted(values)
            for tensor, shape in zip(tensors, self.shapes):
                tensor.shape.assert_is_compatible_with(shape)
            return self._build(Stage, tensors, name=scope)

    def get(self, name: str | None = None) -> Any:
        """Takes the oldest element."""
        return self._whole(self._build(Unstage, self.dtypes, name=name or f"{self.name}_get"))

    def peek(self, index: Any, name: str | None = None) -> Any:
        """An element, which stays."""
        return self._whole(self._build(StagePeek, index, self.dtypes, name=name or f"{self.name}_peek"))

    def _whole(self, tensors: list[Tensor]) -> Any:
        """Unlike a queue, this gives a list even of one component."""
        if core.NoOp().device != self._anchor.device:  # the caller's device gets a copy
            tensors = [core.identity(tensor) for tensor in tensors]
        element = self._element(tensors)
        return element if self.names else tensors

    def size(self, name: str | None = None) -> Tensor:
        return self._build(StageSize, self.dtypes, name=name or f"{self.name}_size")

    def clear(self, name: str | None = None) -> Any:
        return self._build(StageClear, self.dtypes, name=name or f"{self.name}_clear")
