"""What dataset kernels are made of: the Dataset, the state of one reading, and ways to chain iterators.

An error spoils one element, and the next can still be asked for. A generator cannot do that, so most
stages are a `map`, a `filter`, or a function that gives one element at a time (see `stream`).
"""

from __future__ import annotations

import dataclasses
import math
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from typing import Any, TypeVar

import numpy as np

from tensorglass.graph import errors
from tensorglass.graph.attrs import FunctionRef
from tensorglass.graph.dims import Dims
from tensorglass.graph.dtypes import DType
from tensorglass.graph.registry import op, scalar_shape
from tensorglass.graph.state import Context, Resources

Item = TypeVar("Item")
Element = list[np.ndarray]  # one array for each component
Elements = Iterator[Element]

# The attrs by which every dataset op describes its elements.
DTypes = Sequence[DType]
Shapes = Sequence[Dims]

AUTOTUNE = -1
UNKNOWN = math.nan  # a length that stays unknown through arithmetic

dataset_op = op(outputs="handle", stateful=True, shape=scalar_shape)


@dataclasses.dataclass(frozen=True)
class Reading:
    """One pass of an iterator over a pipeline. It lasts across epochs, until the next initialization."""

    kept: Resources = dataclasses.field(default_factory=Resources)
    path: tuple[Hashable, ...] = ()  # tells apart the branches of a pipeline, which may share datasets
    optimizations: frozenset[bytes] = frozenset()

    def inside(self, branch: Hashable) -> Reading:
        return Reading(self.kept, (*self.path, branch), self.optimizations)

    def state(self, create: Callable[[], Item]) -> Item:
        return self.kept.get("", self.path, create)


@dataclasses.dataclass
class Dataset:
    """`read` starts an iterator over the elements. `length` may be infinite, or UNKNOWN."""

    read: Callable[[Reading], Elements]
    length: float = UNKNOWN

    @classmethod
    def of(cls, elements: Sequence[Element]) -> Dataset:
        return cls(lambda reading: iter(elements), len(elements))


class Closure:
    """A library function, with the values that it captured when its dataset was made."""

    def __init__(self, function: FunctionRef, captured: Iterable[np.ndarray], context: Context) -> None:
        self.function, self.captured, self.host = function, [kept(array) for array in captured], context.host

    def start(self, reading: Reading) -> Callable[[Element], Element]:
        """Random ops in the function go on from epoch to epoch, and begin again with each reading."""
        instance = reading.kept.get("", self.function, lambda: self.host.instantiate(self.function))
        return lambda element: instance([*element, *self.captured])


def kept(array: np.ndarray) -> np.ndarray:
    """An input, safe to keep after the kernel returns: its buffer may be a variable's, or be reused."""
    if array.flags.writeable:
        array = array.copy()
        array.flags.writeable = False
    return array


def stream(step: Callable[[], Item | None]) -> Iterator[Item]:
    """What `step` gives, call after call, until it returns None or raises StopIteration."""
    return iter(step, None)


def flattened(streams: Iterator[Iterator[Item]]) -> Iterator[Item]:
    """One stream after another."""
    current: Iterator[Item] = iter(())

    def step() -> Item:
        nonlocal current
        while (item := next(current, None)) is None:
            current = next(streams)
        return item

    return stream(step)


def mapped(function: Callable[[Any], Item], items: Iterator[Any]) -> Iterator[Item]:
    """`map`, where the function can end the stream by raising OutOfRangeError."""

    def step() -> Item | None:
        item = next(items)
        try:
            return function(item)
        except errors.OutOfRangeError:
            return None

    return stream(step)


def scalar(result: Element, kind: str, what: str) -> Any:
    """The one value that a function returned."""
    if len(result) != 1 or result[0].shape != () or result[0].dtype.kind != kind:
        raise ValueError(f"the function must return {what}")
    return result[0].item()
