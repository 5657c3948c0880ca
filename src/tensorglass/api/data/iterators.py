"""Iterators: the tensors that give a dataset's next element each time they are run."""

from __future__ import annotations

import functools
from typing import TYPE_CHECKING, Any

from tensorglass.api.data import specs, tracing
from tensorglass.graph import defaults, dtypes, errors, nest
from tensorglass.graph.conversion import convert_to_tensor
from tensorglass.graph.operation import Operation
from tensorglass.graph.tensor import Tensor, TensorLike
from tensorglass.ops.control import optionals
from tensorglass.ops.data import buffering, iterators

if TYPE_CHECKING:
    from tensorglass.api.data.dataset import Dataset

GLOBAL_ITERATORS = "iterators"  # a collection


class Iterator(specs.Described):
    """A place in a dataset. A session keeps it from one run to the next."""

    def __init__(
        self,
        iterator_resource: Tensor,
        initializer: Operation | None,
        output_types: Any,
        output_shapes: Any,
        output_classes: Any,
    ) -> None:
        self._iterator_resource, self._initializer = iterator_resource, initializer
        self.element_spec = specs.from_legacy(output_types, output_shapes, output_classes)
        self._string_handle = iterators.IteratorToStringHandle(iterator_resource)
        defaults.add_to_collection(GLOBAL_ITERATORS, iterator_resource)

    @staticmethod
    def from_structure(
        output_types: Any,
        output_shapes: Any = None,
        shared_name: str | None = None,
        output_classes: Any = None,
    ) -> Iterator:
        """An iterator that `make_initializer` can point at any dataset with such elements."""
        layout = specs.attrs(specs.from_legacy(output_types, output_shapes, output_classes))
        return Iterator(
            iterators.IteratorV2(shared_name or "", "", **layout),
            None,
            output_types,
            output_shapes,
            output_classes,
        )

    @staticmethod
    def from_string_handle(
        string_handle: TensorLike, output_types: Any, output_shapes: Any = None, output_classes: Any = None
    ) -> Iterator:
        """Stands for whichever iterator's `string_handle` is fed."""
        layout = specs.attrs(specs.from_legacy(output_types, output_shapes, output_classes))
        resource = iterators.IteratorFromStringHandleV2(
            convert_to_tensor(string_handle, dtypes.string), **layout
        )
        return Iterator(resource, None, output_types, output_shapes, output_classes)

    @property
    def initializer(self) -> Operation:
        """The op that puts this iterator at the start of its dataset."""
        if self._initializer is None:
            raise ValueError("this iterator has no initializer")
        return self._initializer

    def make_initializer(self, dataset: Dataset, name: str | None = None) -> Operation:
        """An op that puts this iterator at the start of `dataset`."""
        nest.assert_same_structure(self.element_spec, dataset.element_spec)
        for wanted, given in zip(specs.leaves(self.element_spec), specs.leaves(dataset.element_spec)):
            if not wanted.is_compatible_with(given):
                raise TypeError(f"the iterator takes {wanted}, but the dataset has {given}")
        with defaults.colocate_with(self._iterator_resource):
            return iterators.MakeIterator(
                dataset._variant_tensor, self._iterator_resource, name or "make_initializer"
            )

    def get_next(self, name: str | None = None) -> Any:
        """The next element. After the last, running it raises OutOfRangeError."""
        tensors = iterators.IteratorGetNext(
            self._iterator_resource, **specs.attrs(self.element_spec), name=name
        )
        return specs.decode(self.element_spec, tensors)

    def string_handle(self, name: str | None = None) -> Tensor:
        """A string that identifies this iterator, to feed to one made by `from_string_handle`."""
        return (
            self._string_handle
            if name is None
            else iterators.IteratorToStringHandle(self._iterator_resource, name)
        )


class EagerIterator(specs.Described):
    """A Python iterator over a dataset, in eager execution."""

    def __init__(self, dataset: Dataset) -> None:
        self.element_spec, self._layout = dataset.element_spec, specs.attrs(dataset.element_spec)
        self._iterator_resource = iterators.AnonymousIterator(**self._layout)
        iterators.MakeIterator(_optimized(dataset, dataset._variant_tensor), self._iterator_resource)

    def get_next(self, name: str | None = None) -> Any:
        """The next element. After the last, it raises OutOfRangeError."""
        return specs.decode(
            self.element_spec, iterators.IteratorGetNextSync(self._iterator_resource, **self._layout)
        )

    def __iter__(self) -> EagerIterator:
        return self

    def __next__(self) -> Any:
        try:
            return self.get_next()
        except errors.OutOfRangeError:
            raise StopIteration from None

    next = __next__


def _optimized(dataset: Dataset, handle: Tensor) -> Tensor:
    """The two ops with which TensorFlow ends a pipeline."""
    settings, layout = dataset.options().experimental_optimization, specs.attrs(dataset.element_spec)
    if rewrites := settings.rewrites():
        handle = buffering.OptimizeDataset(
            handle, convert_to_tensor(rewrites, name="optimizations"), **layout
        )
    return handle if settings.autotune is False else buffering.ModelDataset(handle, **layout)


def _require_same_graph(dataset: Dataset) -> None:
    if dataset._variant_tensor.graph is not defaults.get_default_graph():
        raise ValueError("the dataset belongs to another graph than the default one")


def make_one_shot_iterator(dataset: Dataset) -> Any:
    """An iterator with no initializer, for one pass over a dataset that depends on no state or feed."""
    if defaults.executing_eagerly():
        return EagerIterator(dataset)
    _require_same_graph(dataset)
    factory = tracing.self_contained(dataset._variant_tensor, functools.partial(_optimized, dataset))
    resource = iterators.OneShotIterator(factory, **specs.attrs(dataset.element_spec))
    return Iterator(resource, None, dataset.output_types, dataset.output_shapes, dataset.output_classes)


def make_initializable_iterator(dataset: Dataset, shared_name: str | None = None) -> Iterator:
    """An iterator that starts, or starts again, whenever its initializer is run."""
    if defaults.executing_eagerly():
        raise RuntimeError("in eager execution, iterate over the dataset itself")
    _require_same_graph(dataset)
    handle = _optimized(dataset, dataset._variant_tensor)
    resource = iterators.IteratorV2(shared_name or "", "", **specs.attrs(dataset.element_spec))
    with defaults.colocate_with(resource):
        initializer = iterators.MakeIterator(handle, resource)
    return Iterator(
        resource, initializer, dataset.output_types, dataset.output_shapes, dataset.output_classes
    )


class Optional:
    """An element that may be absent."""

    def __init__(self, variant_tensor: Tensor, value_structure: Any) -> None:
        self._variant_tensor, self.value_structure = variant_tensor, value_structure

    @staticmethod
    def from_value(value: Any) -> Optional:
        value = specs.normalized(value)
        return Optional(optionals.OptionalFromValue(specs.encode(value)), specs.spec_of(value))

    @staticmethod
    def none_from_structure(value_structure: Any) -> Optional:
        return Optional(optionals.OptionalNone(), value_structure)

    def has_value(self, name: str | None = None) -> Tensor:
        return optionals.OptionalHasValue(self._variant_tensor, name)

    def get_value(self, name: str | None = None) -> Any:
        tensors = optionals.OptionalGetValue(
            self._variant_tensor, **specs.attrs(self.value_structure), name=name
        )
        return specs.decode(self.value_structure, tensors)


def get_next_as_optional(iterator: Iterator | EagerIterator) -> Optional:
    """The next element, which is absent rather than an error after the last."""
    layout = specs.attrs(iterator.element_spec)
    return Optional(
        iterators.IteratorGetNextAsOptional(iterator._iterator_resource, **layout), iterator.element_spec
    )
