"""A Python generator as the three functions that GeneratorDataset calls."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

import numpy as np

from tensorglass.api.data import specs
from tensorglass.api.data.tracing import Traced
from tensorglass.graph import dims, dtypes, literals
from tensorglass.graph.tensor import Tensor
from tensorglass.ops.data import sources
from tensorglass.ops.python import py_func


class Generators:
    """The runs of one generator function that are under way. The graph knows each by a number."""

    def __init__(self, function: Callable[..., Iterable[Any]], element_spec: Any) -> None:
        self._function, self._spec = function, element_spec
        self._running: dict[int, Iterator[Any]] = {}
        self._numbers = itertools.count()

    def handle(self, args: Sequence[Tensor]) -> Tensor:
        """A dataset that calls the function with the values of `args`, each time that it is read."""
        number, components = specs.TensorSpec((), dtypes.int64), specs.leaves(self._spec)
        functions = [
            Traced(lambda: py_func(self._begin, args, dtypes.int64), (), "from_generator"),
            Traced(
                lambda run: py_func(self._advance, [run], [spec.dtype for spec in components]),
                number,
                "from_generator",
            ),
            Traced(lambda run: py_func(self._finish, [run], dtypes.int64), number, "from_generator"),
        ]
        captured, references = [one.captured for one in functions], [one.reference for one in functions]
        return sources.GeneratorDataset(*captured, *references, **specs.attrs(self._spec))

    def _begin(self, *args: Any) -> np.int64:
        run = next(self._numbers)
        self._running[run] = iter(self._function(*args))
        return np.int64(run)

    def _advance(self, run: int) -> list[np.ndarray]:
        element = next(self._running[run])
        try:
            values = specs.matching(self._spec, element)
        except (TypeError, ValueError):
            raise TypeError(
                f"the generator yielded {element!r}, which is not laid out like {self._spec}"
            ) from None
        return list(map(_as_array, values, specs.leaves(self._spec)))

    def _finish(self, run: int) -> int:
        del self._running[run]
        return run


def _as_array(value: Any, spec: specs.TensorSpec) -> np.ndarray:
    array = (
        literals.string_array(value) if spec.dtype is dtypes.string else np.asarray(value, spec.dtype.numpy)
    )
    if not dims.compatible(array.shape, spec.dims):
        raise ValueError(f"the generator yielded a value of shape {array.shape} instead of {spec.shape}")
    return array
