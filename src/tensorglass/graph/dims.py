"""Arithmetic on partly known shapes, the vocabulary of shape rules.

A size is an int, or None if unknown. `Dims` is a tuple of sizes, or None if even the rank is unknown.
An array's `shape` is valid `Dims`, so a kernel and its shape rule can share their checks. What cannot
be reconciled raises ValueError.
"""

from __future__ import annotations

import math
from typing import Any, TypeAlias, TypeGuard

Size: TypeAlias = int | None
Sizes: TypeAlias = tuple[Any, ...]  # the rank is known; each entry is a Size
Dims: TypeAlias = Sizes | None


def text(shape: Dims) -> str:
    return "<unknown>" if shape is None else str(tuple(shape)).replace("None", "?")


def rank(shape: Dims) -> int | None:
    return None if shape is None else len(shape)


def unknown(rank: int | None) -> Dims:
    return None if rank is None else (None,) * rank


def is_known(shape: Dims) -> TypeGuard[Sizes]:
    return shape is not None and None not in shape


def size(shape: Dims, axis: int) -> Size:
    return None if shape is None else shape[axis]


def product(shape: Dims) -> Size:
    return None if shape is None or None in shape else math.prod(shape)


def total(shape: Dims) -> Size:
    return None if shape is None or None in shape else sum(shape)


def with_rank(shape: Dims, rank: int) -> Sizes:
    if shape is None:
        return (None,) * rank
    if len(shape) != rank:
        raise ValueError(f"shape {text(shape)} must have rank {rank}")
    return shape


def at_least(shape: Dims, rank: int) -> Dims:
    if shape is not None and len(shape) < rank:
        raise ValueError(f"shape {text(shape)} must have rank {rank} or more")
    return shape


def at_most(shape: Dims, rank: int) -> Dims:
    if shape is not None and len(shape) > rank:
        raise ValueError(f"shape {text(shape)} must have rank {rank} or less")
    return shape


def axis(index: Any, rank: int) -> int:
    """An axis counted from the front."""
    if not -rank <= index < rank:
        raise ValueError(f"axis {index} is outside [{-rank}, {rank})")
    return int(index) % rank


def merge_size(a: Size, b: Size) -> Size:
    if a is not None and b is not None and a != b:
        raise ValueError(f"sizes {a} and {b} must be equal")
    return b if a is None else a


def compatible(a: Dims, b: Dims) -> bool:
    """Whether some array could have both shapes."""
    if a is None or b is None or a == b:
        return True
    return len(a) == len(b) and all(m is None or n is None or m == n for m, n in zip(a, b))


def merge(a: Dims, b: Dims) -> Dims:
    """All that two descriptions of one shape say together."""
    if a is None or b is None or a == b:
        return b if a is None else a
    if not compatible(a, b):
        raise ValueError(f"shapes {text(a)} and {text(b)} are incompatible")
    return tuple([n if m is None else m for m, n in zip(a, b)])


def relax(a: Dims, b: Dims) -> Dims:
    """What holds for a value that has either shape."""
    if a is None or b is None or len(a) != len(b):
        return None
    return tuple([m if m == n else None for m, n in zip(a, b)])


def concatenate(*parts: Dims) -> Dims:
    joined: Sizes = ()
    for part in parts:
        if part is None:
            return None
        joined += tuple(part)
    return joined


def broadcast(a: Dims, b: Dims) -> Dims:
    """The shape of an element-wise result."""
    if a is None or b is None:
        return None
    if a == b or not b:
        return a
    result = []
    for m, n in zip((1,) * (len(b) - len(a)) + a, (1,) * (len(a) - len(b)) + b):
        if m is not None and n is not None and m != n and 1 not in (m, n):
            raise ValueError(f"shapes {text(a)} and {text(b)} cannot be broadcast together")
        result.append(n if m == 1 or (m is None and n != 1) else m)
    return tuple(result)
