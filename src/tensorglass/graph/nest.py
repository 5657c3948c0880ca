"""Nested lists, tuples, namedtuples and dicts, taken apart and put together. Dicts go in key order."""

from __future__ import annotations

import collections
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any


def is_namedtuple(value: Any) -> bool:
    return isinstance(value, tuple) and hasattr(value, "_fields")


def is_nested(seq: Any) -> bool:
    """Whether this is a container that `flatten` opens."""
    if isinstance(seq, (list, tuple, dict)):
        return True
    return isinstance(seq, (Mapping, Sequence)) and not isinstance(seq, (str, bytes))


def _opens(value: Any, expand_composites: bool) -> bool:
    return is_nested(value) or (expand_composites and hasattr(value, "_components"))


def _keys(container: Any) -> Sequence[Any]:
    if isinstance(container, Mapping):
        return sorted(container)
    return container._fields if is_namedtuple(container) else range(len(_children(container)))


def _children(container: Any) -> Sequence[Any]:
    if isinstance(container, Mapping):
        return [container[key] for key in sorted(container)]
    return container._components() if hasattr(container, "_components") else container


def sequence_like(container: Any, children: Sequence[Any]) -> Any:
    """A container of the same type and keys, holding `children`."""
    kind: Any = type(container)
    if isinstance(container, Mapping):
        by_key = dict(zip(sorted(container), children))
        items = [(key, by_key[key]) for key in container]
        if isinstance(container, collections.defaultdict):
            return kind(container.default_factory, items)
        return kind(items)
    if hasattr(container, "_components"):
        return container._from_components(children)
    if is_namedtuple(container):
        return kind(*children)
    return list(children) if kind is range else kind(children)


def flatten(structure: Any, expand_composites: bool = False) -> list[Any]:
    """The leaves, in order. With `expand_composites`, sparse tensors and slices are opened too."""
    if not _opens(structure, expand_composites):
        return [structure]
    return [leaf for child in _children(structure) for leaf in flatten(child, expand_composites)]


def pack_sequence_as(structure: Any, flat_sequence: Sequence[Any], expand_composites: bool = False) -> Any:
    """The inverse of `flatten`: `structure` with its leaves replaced."""
    needed = len(flatten(structure, expand_composites))
    if needed != len(flat_sequence):
        raise ValueError(f"{structure} has {needed} leaves, but {len(flat_sequence)} values were given")
    leaves = iter(flat_sequence)

    def rebuild(part: Any) -> Any:
        if not _opens(part, expand_composites):
            return next(leaves)
        return sequence_like(part, [rebuild(child) for child in _children(part)])

    return rebuild(structure)


def _same_kind(a: Any, b: Any) -> bool:
    if is_namedtuple(a) and is_namedtuple(b):
        return a._fields == b._fields
    if isinstance(a, tuple) and isinstance(b, tuple):
        return True
    return type(a) is type(b) or (isinstance(a, Mapping) and isinstance(b, Mapping))


def _paired_children(a: Any, b: Any, check_types: bool) -> Iterator[tuple[Any, Any]]:
    if check_types and not _same_kind(a, b):
        raise TypeError(f"the structures differ: a {type(a).__name__} against a {type(b).__name__}")
    both_mappings = isinstance(a, Mapping) and isinstance(b, Mapping)
    if len(_children(a)) != len(_children(b)) or (both_mappings and _keys(a) != _keys(b)):
        raise ValueError(f"the structures differ in length or keys: {a} against {b}")
    return zip(_children(a), _children(b))


def assert_same_structure(
    nest1: Any, nest2: Any, check_types: bool = True, expand_composites: bool = False
) -> None:
    """Raise ValueError if the nesting differs, and TypeError if the containers' types do."""
    if _opens(nest1, expand_composites) != _opens(nest2, expand_composites):
        raise ValueError(f"the structures differ: only one of {nest1} and {nest2} is a container")
    if _opens(nest1, expand_composites):
        for a, b in _paired_children(nest1, nest2, check_types):
            assert_same_structure(a, b, check_types, expand_composites)


def map_structure(
    func: Callable[..., Any], *structure: Any, check_types: bool = True, expand_composites: bool = False
) -> Any:
    """Apply `func` to corresponding leaves, and nest the results the same way."""
    for other in structure[1:]:
        assert_same_structure(structure[0], other, check_types, expand_composites)
    leaves = zip(*[flatten(one, expand_composites) for one in structure])
    return pack_sequence_as(structure[0], [func(*group) for group in leaves], expand_composites)


def flatten_up_to(shallow_tree: Any, input_tree: Any, check_types: bool = True) -> list[Any]:
    """The parts of `input_tree` that stand where `shallow_tree` has leaves."""
    if not is_nested(shallow_tree):
        return [input_tree]
    if not is_nested(input_tree):
        raise TypeError(f"a container like {shallow_tree} was expected, not {input_tree}")
    pairs = _paired_children(shallow_tree, input_tree, check_types)
    return [part for shallow, deep in pairs for part in flatten_up_to(shallow, deep, check_types)]


def assert_shallow_structure(shallow_tree: Any, input_tree: Any, check_types: bool = True) -> None:
    """Raise unless `input_tree` starts with the nesting of `shallow_tree`."""
    flatten_up_to(shallow_tree, input_tree, check_types)


def map_structure_up_to(
    shallow_tree: Any, func: Callable[..., Any], *inputs: Any, check_types: bool = True
) -> Any:
    """Like `map_structure`, opening containers only as deep as `shallow_tree` goes."""
    parts = zip(*[flatten_up_to(shallow_tree, one, check_types) for one in inputs])
    return pack_sequence_as(shallow_tree, [func(*group) for group in parts])


def flatten_with_tuple_paths(structure: Any) -> list[tuple[tuple[Any, ...], Any]]:
    """Each leaf, with the keys and indices that lead to it."""
    if not is_nested(structure):
        return [((), structure)]
    children = zip(_keys(structure), _children(structure))
    return [((key, *path), leaf) for key, child in children for path, leaf in flatten_with_tuple_paths(child)]


def flatten_with_joined_string_paths(structure: Any, separator: str = "/") -> list[tuple[str, Any]]:
    """Each leaf, with its path as one string."""
    return [(separator.join(map(str, path)), leaf) for path, leaf in flatten_with_tuple_paths(structure)]


def flatten_dict_items(dictionary: Mapping[Any, Any]) -> dict[Any, Any]:
    """Open keys that are tuples, and their values with them."""
    return {
        leaf: part
        for key, value in dictionary.items()
        for leaf, part in zip(flatten(key), flatten_up_to(key, value, check_types=False))
    }
