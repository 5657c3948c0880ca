"""Stacks, on which a loop leaves the values that its gradient will need in reverse order."""

from __future__ import annotations

import numpy as np

from tensorglass.graph import errors
from tensorglass.graph.dims import Dims
from tensorglass.graph.dtypes import DType
from tensorglass.graph.errors import require
from tensorglass.graph.notation import Array, Handle, Resource, Scalar, T, elem_type, int32
from tensorglass.graph.registry import not_differentiable, op
from tensorglass.graph.tensor import Tensor


class Pile:
    """The contents of one stack. It lasts as long as its handle, so for one run."""

    def __init__(self, dtype: DType, capacity: int) -> None:
        self.dtype, self.capacity = dtype, capacity
        self.items: list[np.ndarray] = []
        self.closed = False

    def check_open(self) -> None:
        if self.closed:
            raise errors.AbortedError.because("the stack has been closed")


def _handle_shape(max_size: Tensor) -> Dims:
    """TensorFlow declares this scalar as a pair, and refuses a saved graph that says otherwise."""
    return (2,)


@op(outputs="handle", shape=_handle_shape, stateful=True)
def StackV2(max_size: Scalar[int32], *, elem_type: DType, stack_name: str = "") -> Resource[Pile]:
    """A new, empty stack. A negative `max_size` means no limit."""
    return Pile(elem_type, int(max_size))


def _pushed_shape(handle: Tensor, elem: Tensor) -> Dims:
    return elem.dims


@op(shape=_pushed_shape, stateful=True)
def StackPushV2(handle: Resource[Pile], elem: Array[T], *, swap_memory: bool = False) -> Array[T]:
    """Puts `elem` on top."""
    handle.check_open()
    require(elem.dtype == handle.dtype.numpy, "the value is not of the stack's type")
    require(len(handle.items) != handle.capacity, "the stack is full")
    handle.items.append(elem)
    return elem


@op(outputs="elem", stateful=True)
def StackPopV2(handle: Resource[Pile], *, elem_type: DType) -> Array[elem_type]:
    """Takes the top value off."""
    handle.check_open()
    require(bool(handle.items), "the stack is empty")
    return handle.items.pop()


@op(stateful=True)
def StackCloseV2(handle: Resource[Pile]) -> None:
    """Drops the contents."""
    handle.items, handle.closed = [], True


# The same, with the handles of releases before 1.3.


@op(outputs="handle", stateful=True)
def Stack(*, elem_type: DType, stack_name: str = "") -> Handle[Pile]:
    """StackV2, with no limit."""
    return Pile(elem_type, -1)


@op(shape=_pushed_shape, stateful=True, variant_of=StackPushV2)
def StackPush(handle: Handle[Pile], elem: Array[T], *, swap_memory: bool = False) -> Array[T]:
    """StackPushV2."""
    return StackPushV2.kernel(handle, elem)


@op(outputs="elem", stateful=True, variant_of=StackPopV2)
def StackPop(handle: Handle[Pile], *, elem_type: DType) -> Array[elem_type]:
    """StackPopV2."""
    return StackPopV2.kernel(handle, elem_type=elem_type)


@op(stateful=True, variant_of=StackCloseV2)
def StackClose(handle: Handle[Pile]) -> None:
    """StackCloseV2."""
    StackCloseV2.kernel(handle)


not_differentiable(Stack, StackPush, StackPop, StackClose)
