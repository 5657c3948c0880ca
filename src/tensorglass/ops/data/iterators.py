"""The ops that read datasets: iterators, and those that take a whole dataset at once."""

from __future__ import annotations

import contextlib
import functools
import itertools
import math
import threading
import weakref
from typing import Any

from tensorglass.formats import records
from tensorglass.graph import dims, errors
from tensorglass.graph.attrs import FunctionRef
from tensorglass.graph.errors import require
from tensorglass.graph.notation import (
    Array,
    Arrays,
    Resource,
    Scalar,
    Targuments,
    Tstate,
    Variant,
    int64,
    output_types,
    string,
)
from tensorglass.graph.registry import not_differentiable, op, scalar_shape
from tensorglass.graph.state import Context
from tensorglass.ops.control.optionals import Optional
from tensorglass.ops.data.streams import (
    Closure,
    Dataset,
    DTypes,
    Element,
    Elements,
    Reading,
    Shapes,
    flattened,
    kept,
    scalar,
)
from tensorglass.ops.strings.elements import as_text


class Iterator:
    """A place in a dataset, which any number of threads may advance."""

    def __init__(self, dataset: Dataset | None = None) -> None:
        self.handle = f"iterator_{next(_numbers)}".encode()
        self._lock = threading.Lock()
        self._elements = (
            None if dataset is None else flattened(map(dataset.read, [Reading()]))
        )  # made when first asked
        _by_handle[self.handle] = self

    def start(self, dataset: Dataset) -> None:
        self._elements = dataset.read(Reading())

    def release(self) -> None:
        """Let go of the pipeline, which ends its threads."""
        self._elements = None

    def next(self) -> Element | None:
        with self._lock:
            if (elements := self._elements) is None:
                raise errors.FailedPreconditionError.because(
                    "the iterator has not been initialized; run its initializer first"
                )
            return next(elements, None)


_numbers = itertools.count()
_by_handle: weakref.WeakValueDictionary[bytes, Iterator] = weakref.WeakValueDictionary()
_handle_op = op(outputs="handle", stateful=True, shape=scalar_shape)


@_handle_op
def IteratorV2(
    *, shared_name: str, container: str, output_types: DTypes, output_shapes: Shapes, context: Context
) -> Resource[Iterator]:
    """An iterator that MakeIterator starts, as often as it is run."""
    return context.shared("iterator", Iterator)


@op(name="Iterator", outputs="handle", stateful=True, shape=scalar_shape, variant_of=IteratorV2)
def IteratorV1(
    *, shared_name: str, container: str, output_types: DTypes, output_shapes: Shapes, context: Context
) -> Resource[Iterator]:
    """IteratorV2 under its first name, Iterator."""
    return IteratorV2.kernel(
        shared_name=shared_name,
        container=container,
        output_types=output_types,
        output_shapes=output_shapes,
        context=context,
    )


@_handle_op
def AnonymousIterator(*, output_types: DTypes, output_shapes: Shapes) -> Resource[Iterator]:
    """A new iterator each time, which lasts as long as its handle."""
    return Iterator()


@_handle_op
def OneShotIterator(
    *,
    dataset_factory: FunctionRef,
    output_types: DTypes,
    output_shapes: Shapes,
    container: str = "",
    shared_name: str = "",
    context: Context,
) -> Resource[Iterator]:
    """An iterator that starts itself, once in each session, on the dataset that a function makes."""

    def read(reading: Reading) -> Elements:
        return scalar(context.call(dataset_factory, []), "O", "a dataset").read(reading)

    return context.shared("iterator", lambda: Iterator(Dataset(read)))


@op(stateful=True)
def MakeIterator(dataset: Variant[Dataset], iterator: Resource[Iterator]) -> None:
    """Put an iterator at the start of a dataset."""
    iterator.start(dataset)


def _stated_shapes(*inputs: Any, output_shapes: Shapes) -> Shapes:
    return output_shapes


_element_op = op(outputs="components", stateful=True, waits=True, shape=_stated_shapes)


def _checked(element: Element, types: DTypes, shapes: Shapes) -> Element:
    if [array.dtype for array in element] != [dtype.numpy for dtype in types]:
        raise ValueError(f"the dataset's elements do not have the types {list(types)}")
    for array, shape in zip(element, shapes):
        dims.merge(array.shape, shape)
    return element


@_element_op
def IteratorGetNext(
    iterator: Resource[Iterator], *, output_types: DTypes, output_shapes: Shapes
) -> Arrays[output_types]:
    """The next element. At the end it raises OutOfRangeError."""
    if (element := iterator.next()) is None:
        raise errors.OutOfRangeError.because("End of sequence")
    return _checked(element, output_types, output_shapes)


@_element_op
def IteratorGetNextSync(
    iterator: Resource[Iterator], *, output_types: DTypes, output_shapes: Shapes
) -> Arrays[output_types]:
    """IteratorGetNext, under the name that eager execution uses."""
    return IteratorGetNext.kernel(iterator, output_types=output_types, output_shapes=output_shapes)


@op(outputs="optional", waits=True, shape=scalar_shape)
def IteratorGetNextAsOptional(
    iterator: Resource[Iterator], *, output_types: DTypes, output_shapes: Shapes
) -> Variant[Optional]:
    """The next element, or nothing at the end."""
    element = iterator.next()
    return Optional(element and _checked(element, output_types, output_shapes))


@op(outputs="string_handle", stateful=True, shape=scalar_shape)
def IteratorToStringHandle(resource_handle: Resource[Iterator]) -> Array[string]:
    """A name for the iterator, which can be fetched and fed."""
    return resource_handle.handle


@op(outputs="resource_handle", stateful=True, shape=scalar_shape)
def IteratorFromStringHandleV2(
    string_handle: Scalar[string], *, output_types: DTypes = (), output_shapes: Shapes = ()
) -> Resource[Iterator]:
    """The iterator that has this name."""
    found = _by_handle.get(string_handle.item())
    if found is None:
        raise ValueError(f"{string_handle.item()[:40]!r} is not the string handle of an iterator")
    return found


@op(outputs="resource_handle", stateful=True, shape=scalar_shape, variant_of=IteratorFromStringHandleV2)
def IteratorFromStringHandle(
    string_handle: Scalar[string], *, output_types: DTypes = (), output_shapes: Shapes = ()
) -> Resource[Iterator]:
    """IteratorFromStringHandleV2 under its first name."""
    return IteratorFromStringHandleV2.kernel(string_handle)


# A whole dataset at once


@_element_op
def ReduceDataset(
    input_dataset: Variant[Dataset],
    initial_state: Arrays[Tstate],
    other_arguments: Arrays[Targuments],
    *,
    f: FunctionRef,
    output_types: DTypes,
    output_shapes: Shapes,
    use_inter_op_parallelism: bool = True,
    context: Context,
) -> Arrays[output_types]:
    """The state after the function has taken in every element."""
    reading = Reading()
    call = Closure(f, other_arguments, context).start(reading)
    return functools.reduce(
        lambda state, element: call(state + element),
        input_dataset.read(reading),
        list(map(kept, initial_state)),
    )


@_element_op
def DatasetToSingleElement(
    dataset: Variant[Dataset], *, output_types: DTypes, output_shapes: Shapes
) -> Arrays[output_types]:
    """The only element."""
    elements = list(itertools.islice(dataset.read(Reading()), 2))
    require(len(elements) == 1, "the dataset must have exactly one element")
    return elements[0]


@op(outputs="cardinality", stateful=True, shape=scalar_shape)
def DatasetCardinality(input_dataset: Variant[Dataset]) -> Array[int64]:
    """The number of elements: -1 if they never end, and -2 if only reading them would tell."""
    length = input_dataset.length
    return -2 if math.isnan(length) else -1 if math.isinf(length) else int(length)


@op(waits=True)
def DatasetToTFRecord(
    input_dataset: Variant[Dataset], filename: Scalar[string], compression_type: Scalar[string]
) -> None:
    """Write a dataset of strings to a TFRecord file."""
    with contextlib.closing(
        records.Writer(as_text(filename.item()), as_text(compression_type.item()))
    ) as writer:
        for element in input_dataset.read(Reading()):
            writer.write(scalar(element, "O", "a string scalar"))


not_differentiable(IteratorGetNext, IteratorGetNextSync, ReduceDataset, DatasetToSingleElement)
