"""Small private helpers of TensorFlow's that programs copied from its source import, under its names."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterable
from typing import Any, TypeVar

from tensorglass.api.saving import scoping
from tensorglass.graph import defaults, nest
from tensorglass.graph.composite import IndexedSlices, SparseTensor, convert_to_tensor_or_indexed_slices
from tensorglass.graph.conversion import convert_n_to_tensor, convert_to_tensor
from tensorglass.graph.operation import Operation
from tensorglass.graph.shapes import TensorShape
from tensorglass.graph.tensor import Operand, Tensor

Decorated = TypeVar("Decorated")

internal_convert_to_tensor = convert_to_tensor
internal_convert_n_to_tensor = convert_n_to_tensor
internal_convert_to_tensor_or_indexed_slices = convert_to_tensor_or_indexed_slices
executing_eagerly_outside_functions = in_eager_mode = defaults.executing_eagerly
_get_graph_from_inputs = defaults.graph_of
is_sequence = nest.is_nested
_sequence_like = nest.sequence_like
uid = itertools.count(1).__next__


_TensorLike = (Tensor, IndexedSlices, SparseTensor)  # for isinstance


def is_dense_tensor_like(t: Any) -> bool:
    """Whether it is a tensor or a variable."""
    return isinstance(t, Operand)


def _as_graph_element(obj: Any) -> Any:
    return obj._as_graph_element() if hasattr(obj, "_as_graph_element") else None


def strip_name_scope(name: str, export_scope: str | None) -> str:
    return scoping.without(export_scope, name)


def prepend_name_scope(name: str, import_scope: str | None) -> str:
    return scoping.within(import_scope, name)


def in_graph_mode() -> bool:
    return not defaults.executing_eagerly()


def scalar() -> TensorShape:
    return TensorShape([])


def vector(length: Any) -> TensorShape:
    return TensorShape([length])


def matrix(rows: Any, cols: Any) -> TensorShape:
    return TensorShape([rows, cols])


def _documenting(*args: Any, **kwargs: Any) -> Callable[[Decorated], Decorated]:
    """For decorators that only warn, or list a name in TensorFlow's own manual."""
    return lambda decorated: decorated


deprecated = deprecated_args = deprecated_arg_values = deprecated_endpoints = _documenting
tf_export = keras_export = _documenting


def deprecated_argument_lookup(new_name: str, new_value: Any, old_name: str, old_value: Any) -> Any:
    """The value of an argument that has two names."""
    if old_value is not None and new_value is not None:
        raise ValueError(f"give {new_name} or {old_name}, not both")
    return new_value if old_value is None else old_value


def map_structure_with_tuple_paths(func: Callable[..., Any], *structure: Any, **options: Any) -> Any:
    """`map_structure`, with each leaf's keys and indices as a first argument."""
    paths = (path for path, _ in nest.flatten_with_tuple_paths(structure[0]))
    return nest.map_structure(lambda *leaves: func(next(paths), *leaves), *structure, **options)


def map_structure_with_paths(func: Callable[..., Any], *structure: Any, **options: Any) -> Any:
    """`map_structure`, with each leaf's path as a first argument, joined by slashes."""
    return map_structure_with_tuple_paths(
        lambda path, *leaves: func("/".join(map(str, path)), *leaves), *structure, **options
    )


def get_reachable_from_inputs(inputs: Iterable[Any], targets: Any = None) -> set[Any]:
    """The tensors and ops that depend on `inputs`. `targets` would only let the search end sooner."""
    found = [one for one in nest.flatten(inputs) if isinstance(one, (Tensor, Operation))]
    seen = set(found)
    for item in found:
        later = set[Any](item.outputs if isinstance(item, Operation) else item.consumers()) - seen
        seen |= later
        found += later
    return seen
