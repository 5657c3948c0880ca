"""The arguments of `Session.run`: nested fetches and Python values, turned into flat lists and back."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from tensorglass.graph import dims, errors, literals, nest
from tensorglass.graph.composite import CompositeTensor
from tensorglass.graph.graph import Graph
from tensorglass.graph.operation import Operation
from tensorglass.graph.tensor import Operand, Tensor

Rebuild = Callable[[Sequence[Any]], Any]  # from all the fetched arrays to one part of the result


def fetch_key(fetches: Any) -> Hashable:
    """Equal for two arguments that ask for the same things in the same containers."""
    if isinstance(fetches, (list, tuple)):
        return (type(fetches), *map(fetch_key, fetches))
    if isinstance(fetches, (Operand, Operation)) or not isinstance(fetches, Mapping):
        return fetches
    return (type(fetches), *fetches, *map(fetch_key, fetches.values()))


class Request:
    """One combination of fetches and feed keys, resolved against the graph."""

    def __init__(self, graph: Graph, fetches: Any, feed_keys: Iterable[Any]) -> None:
        self.graph = graph
        keys = list(feed_keys)
        self._has_nested_keys = any(isinstance(key, (tuple, CompositeTensor)) for key in keys)
        self.feeds = [self._feed_tensor(leaf) for leaf in nest.flatten(keys, expand_composites=True)]
        if len(set(self.feeds)) < len(self.feeds):
            raise ValueError("feed_dict gives a tensor twice")
        self.fetches: list[Tensor] = []
        self.targets: list[Operation] = []
        self.rebuild = self._add(fetches)

    def feed_arrays(self, feed_dict: Mapping[Any, Any]) -> list[np.ndarray]:
        values: Iterable[Any] = feed_dict.values()
        if self._has_nested_keys:
            values = [leaf for key, value in feed_dict.items() for leaf in _leaves(key, value)]
        return list(map(feed_array, self.feeds, values))

    def _feed_tensor(self, key: Any) -> Tensor:
        try:
            tensor = self.graph.as_graph_element(key, allow_operation=False)
        except (TypeError, ValueError, KeyError) as error:
            raise TypeError(f"a key of feed_dict must be a tensor of the session's graph: {error}") from None
        if not self.graph.is_feedable(tensor):
            raise ValueError(f"{tensor} cannot be fed, because the graph was built on its constant value")
        return tensor

    def _add(self, fetch: Any) -> Rebuild:
        """Record what `fetch` asks for, and return the function that will assemble its result."""
        if isinstance(fetch, (list, tuple, Mapping)):
            parts = [self._add(part) for part in (fetch.values() if isinstance(fetch, Mapping) else fetch)]
            container = _container_like(fetch)
            return lambda arrays: container([part(arrays) for part in parts])
        if isinstance(fetch, CompositeTensor):
            components = self._add(fetch._components())
            return lambda arrays: fetch._value_from(components(arrays))
        element = self._element(fetch)
        if isinstance(element, Operation):
            self.targets.append(element)
            return lambda arrays: None
        index = len(self.fetches)
        self.fetches.append(element)
        if element in self.feeds:  # TensorFlow hands a fed value back as an array, even if it is a scalar
            return lambda arrays: arrays[index]
        return lambda arrays: arrays[index] if arrays[index].ndim else arrays[index][()]

    def _element(self, fetch: Any) -> Tensor | Operation:
        try:
            element = self.graph.as_graph_element(fetch)
        except (TypeError, ValueError, KeyError) as error:
            kind = TypeError if isinstance(error, TypeError) else ValueError
            raise kind(f"cannot fetch {fetch!r}: {error}") from None
        if not self.graph.is_fetchable(element):
            raise errors.InaccessibleTensorError(
                f"'{element.name}' is inside a cond or a loop: fetch its result"
            )
        return element


def _container_like(container: Any) -> Callable[[list[Any]], Any]:
    kind = type(container)
    if isinstance(container, Mapping):
        keys = list(container)
        factory = [container.default_factory] if hasattr(container, "default_factory") else []
        return lambda items: kind(*factory, zip(keys, items))
    return (lambda items: kind(*items)) if nest.is_namedtuple(container) else kind


def _leaves(key: Any, value: Any) -> list[Any]:
    """The values for a key that is a tuple of keys, a SparseTensor or IndexedSlices."""
    if isinstance(key, CompositeTensor):
        return list(value)[: len(key._components())]
    if not isinstance(key, tuple):
        return [value]
    if len(key) != len(value):
        raise ValueError(f"a key of {len(key)} tensors was fed {len(value)} values")
    return [leaf for pair in zip(key, value) for leaf in _leaves(*pair)]


def feed_array(tensor: Tensor, value: Any) -> np.ndarray:
    """A fed value as an array of the tensor's dtype, checked against its static shape."""
    if type(value) is np.ndarray and value.dtype is tensor.dtype.numpy and tensor.dtype.kind != "s":
        array = value
    elif isinstance(value, Operand):
        raise TypeError(f"the value fed for '{tensor.name}' must be data, such as an array, not {value!r}")
    elif tensor.dtype.kind == "s":
        array = literals.string_array(value)
    else:
        try:
            array = np.asarray(value, tensor.dtype.numpy)
        except OverflowError as error:
            raise TypeError(f"cannot feed '{tensor.name}': {error}") from None
    if array.shape != tensor.dims and not dims.compatible(array.shape, tensor.dims):
        raise ValueError(
            f"Cannot feed a value of shape {array.shape} for '{tensor.name}', whose shape is "
            f"{tensor.shape}\n{errors.where_built(tensor.op)}"
        )
    return array
