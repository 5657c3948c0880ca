"""A view that passes for an array, so that the kernels which only rearrange arrays can run while tracing.

All the rules of slicing and reshaping, and their errors, then stay written once, in those kernels.
"""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from tensorglass.jit.views import View
from tensorglass.runtime.compiled.rules import copies
from tensorglass.runtime.compiled.trace import Stuck, Trace


class TracedArray:
    """Does with its view those things which the kernels do with arrays, and refuses what NumPy would."""

    __array_ufunc__ = None  # So that `array + traced` comes to `__radd__`.

    def __init__(self, trace: Trace, view: View) -> None:
        self.trace, self.program, self.view = trace, trace.program, view
        self.shape, self.dtype, self.ndim, self.size = view.shape, view.dtype, view.ndim, view.size
        self.itemsize = view.dtype.itemsize

    def _of(self, view: View) -> TracedArray:
        return type(self)(self.trace, view)

    def _view_of(self, value: Any) -> View:
        return value.view if isinstance(value, TracedArray) else self.trace.view(value)

    def __len__(self) -> int:
        return self.shape[0]

    def __getitem__(self, index: Any) -> TracedArray:
        entries = index if isinstance(index, tuple) else [index]
        return self._of(self.view.sliced(*(entry for entry in entries if entry is not ...)))

    def __add__(self, other: Any) -> TracedArray:
        return self._of(self.program.map(np.add, self.view, self._view_of(other)))

    __radd__ = __add__

    def reshape(self, shape: Sequence[int]) -> TracedArray:
        stated = [size for size in shape if size != -1]
        if len(shape) > len(stated) + 1 or any(size < 0 for size in stated):
            raise Stuck("its shape is not one")
        if -1 in shape and not all(stated):
            raise Stuck("nothing decides its missing size")
        sizes = [self.size // math.prod(stated) if size == -1 else size for size in shape]
        return self._of(self.program.reshape(self.view, sizes))

    def transpose(self, order: Sequence[int]) -> TracedArray:
        return self._of(self.view.transpose(order))

    @property
    def T(self) -> TracedArray:
        return self.transpose(range(self.ndim)[::-1])

    def _move_axis(self, source: int, destination: int) -> TracedArray:
        order = [axis for axis in range(self.ndim) if axis != source % self.ndim]
        order.insert(destination % self.ndim, source % self.ndim)
        return self.transpose(order)

    def _flip(self, axes: Sequence[int]) -> TracedArray:
        return self[tuple(slice(None, None, -1 if axis in axes else 1) for axis in range(self.ndim))]

    def _split(self, cuts: int | Sequence[int], axis: int = 0) -> list[TracedArray]:
        """At some places, or into a number of equal parts."""
        size = self.shape[axis]
        if isinstance(cuts, int):
            if size % cuts:
                raise Stuck("it cannot be split evenly")
            cuts = [size // cuts * number for number in range(1, cuts)]
        edges = [0, *np.asarray(cuts, object).tolist(), size]
        return [self._of(self.view.along(axis, *ends)) for ends in itertools.pairwise(edges)]

    def _joined(self, join: Callable[..., View | None], pieces: Sequence[Any], axis: Any) -> TracedArray:
        if (joined := join(self.program, [*map(self._view_of, pieces)], axis=axis)) is None:
            raise Stuck("its elements differ in shape")
        return self._of(joined)

    def __array_function__(self, function: Any, types: Any, arguments: Sequence[Any], options: Any) -> Any:
        functions: dict[Any, Callable[..., Any]] = {
            np.broadcast_to: lambda _, shape: self._of(self.view.broadcast_to(shape)),
            np.concatenate: lambda pieces, axis=0: self._joined(copies.concatenate, pieces, np.array(axis)),
            np.flip: TracedArray._flip,
            np.moveaxis: TracedArray._move_axis,
            np.split: TracedArray._split,
            np.stack: lambda pieces, axis=0: self._joined(copies.stack, pieces, axis),
        }
        return functions[function](*arguments) if function in functions else NotImplemented

    def __array__(self, *_: Any, **__: Any) -> np.ndarray:
        raise Stuck("its kernel needs the values of an array")
