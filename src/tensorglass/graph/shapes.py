"""TensorShape and Dimension, the static shapes that users see. Shape rules use `dims` instead."""

from __future__ import annotations

import operator
from collections.abc import Callable, Iterator
from typing import Any, overload

from tensorglass import proto
from tensorglass.graph import dims
from tensorglass.graph.dims import Dims


def _lifted(function: Callable[[int, int], Any], *, reflected: bool = False) -> Callable[..., Any]:
    """An integer operator for Dimensions: unknown if either side is."""

    def method(self: Dimension, other: Any) -> Any:
        try:
            left, right = self.value, as_dimension(other).value
        except (TypeError, ValueError):
            return NotImplemented
        is_comparison = isinstance(function(1, 1), bool)
        if left is None or right is None:
            return None if is_comparison else Dimension(None)
        result = function(right, left) if reflected else function(left, right)
        return result if is_comparison else Dimension(result)

    return method


class Dimension:
    """The size of one axis, or None if it is not known until the graph runs."""

    __slots__ = ("value",)

    def __init__(self, value: Any) -> None:
        self.value: int | None = _as_size(value)

    __add__ = __radd__ = _lifted(operator.add)
    __mul__ = __rmul__ = _lifted(operator.mul)
    __sub__, __rsub__ = _lifted(operator.sub), _lifted(operator.sub, reflected=True)
    __floordiv__, __rfloordiv__ = _lifted(operator.floordiv), _lifted(operator.floordiv, reflected=True)
    __mod__, __rmod__ = _lifted(operator.mod), _lifted(operator.mod, reflected=True)
    __eq__, __ne__ = _lifted(operator.eq), _lifted(operator.ne)
    __lt__, __le__ = _lifted(operator.lt), _lifted(operator.le)
    __gt__, __ge__ = _lifted(operator.gt), _lifted(operator.ge)

    def is_compatible_with(self, other: Any) -> bool:
        return (self == as_dimension(other)) is not False

    def assert_is_compatible_with(self, other: Any) -> None:
        self.merge_with(other)

    def merge_with(self, other: Any) -> Dimension:
        return Dimension(dims.merge_size(self.value, _as_size(other)))

    def __index__(self) -> int:
        if self.value is None:
            raise TypeError("this Dimension is not known until the graph runs; use tf.shape")
        return self.value

    def __bool__(self) -> bool:
        return bool(self.value)

    def __reduce__(self) -> tuple[Any, ...]:
        return Dimension, (self.value,)

    def __str__(self) -> str:
        return "?" if self.value is None else str(self.value)

    def __repr__(self) -> str:
        return f"Dimension({self.value})"


def _as_size(value: Any) -> int | None:
    if value is None or isinstance(value, Dimension):
        return None if value is None else value.value
    size = int(value)
    if not isinstance(value, str) and size != value:
        raise ValueError(f"a dimension must be a whole number, not {value}")
    if size < 0:
        raise ValueError(f"a dimension cannot be negative, but is {size}")
    return size


def as_dims(shape: Any) -> Dims:
    """The plain sizes of a TensorShape, a TensorShapeProto, a sequence or a single size."""
    if shape is None or isinstance(shape, TensorShape):
        return None if shape is None else shape.sizes
    if hasattr(shape, "unknown_rank"):
        return None if shape.unknown_rank else tuple([d.size if d.size >= 0 else None for d in shape.dim])
    try:
        sizes = iter(shape)
    except TypeError:
        return (_as_size(shape),)
    return tuple([_as_size(size) for size in sizes])


class TensorShape:
    """What is known about a tensor's shape while the graph is built."""

    __slots__ = ("sizes",)

    def __init__(self, dims: Any) -> None:
        self.sizes: Dims = as_dims(dims)

    @property
    def rank(self) -> int | None:
        return dims.rank(self.sizes)

    ndims = rank
    _dims = property(lambda self: self.dims)  # Keras 2.2 reads this

    def _known(self) -> tuple[int | None, ...]:
        if self.sizes is None:
            raise ValueError("the rank of this shape is not known")
        return self.sizes

    def as_list(self) -> list[Any]:
        return list(self._known())

    def as_proto(self) -> Any:
        if self.sizes is None:
            return proto.TensorShapeProto(unknown_rank=True)
        return proto.TensorShapeProto(dim=[{"size": -1 if size is None else size} for size in self.sizes])

    def num_elements(self) -> int | None:
        return dims.product(self.sizes)

    def is_fully_defined(self) -> bool:
        return dims.is_known(self.sizes)

    def is_compatible_with(self, other: Any) -> bool:
        return dims.compatible(self.sizes, as_dims(other))

    def merge_with(self, other: Any) -> TensorShape:
        return TensorShape(dims.merge(self.sizes, as_dims(other)))

    def most_specific_compatible_shape(self, other: Any) -> TensorShape:
        return TensorShape(dims.relax(self.sizes, as_dims(other)))

    def concatenate(self, other: Any) -> TensorShape:
        return TensorShape(dims.concatenate(self.sizes, as_dims(other)))

    __add__ = concatenate

    def __radd__(self, other: Any) -> TensorShape:
        return TensorShape(other).concatenate(self)

    def with_rank(self, rank: int | None) -> TensorShape:
        return self if rank is None else TensorShape(dims.with_rank(self.sizes, rank))

    def with_rank_at_least(self, rank: int) -> TensorShape:
        dims.at_least(self.sizes, rank)
        return self

    def with_rank_at_most(self, rank: int) -> TensorShape:
        dims.at_most(self.sizes, rank)
        return self

    def assert_has_rank(self, rank: int | None) -> None:
        self.with_rank(rank)

    def assert_same_rank(self, other: Any) -> None:
        self.with_rank(as_shape(other).rank)

    def assert_is_compatible_with(self, other: Any) -> None:
        self.merge_with(other)

    def assert_is_fully_defined(self) -> None:
        if not self.is_fully_defined():
            raise ValueError(f"shape {self} has unknown sizes")

    @overload
    def __getitem__(self, key: slice) -> TensorShape: ...
    @overload
    def __getitem__(self, key: int) -> Dimension: ...
    def __getitem__(self, key: Any) -> TensorShape | Dimension:
        if not isinstance(key, slice):
            return Dimension(None if self.sizes is None else self.sizes[key])
        if self.sizes is not None:
            return TensorShape(self.sizes[key])
        start = key.start or 0
        return unknown_shape(None if key.stop is None or min(start, key.stop) < 0 else key.stop - start)

    def __iter__(self) -> Iterator[Dimension]:
        return map(Dimension, self._known())

    def __len__(self) -> int:
        return len(self._known())

    def __bool__(self) -> bool:
        return self.sizes is not None

    def __eq__(self, other: object) -> bool:
        try:
            return self.sizes == as_dims(other)
        except (TypeError, ValueError):
            return NotImplemented

    def __reduce__(self) -> tuple[Any, ...]:
        return TensorShape, (self.sizes,)

    def __str__(self) -> str:
        return dims.text(self.sizes)

    def __repr__(self) -> str:
        return f"TensorShape({self.dims})"

    @property
    def dims(self) -> Any:
        """A list of Dimensions, or None if the rank is unknown."""
        return None if self.sizes is None else list(self)


def as_dimension(value: Any) -> Dimension:
    return value if isinstance(value, Dimension) else Dimension(value)


def as_shape(shape: Any) -> TensorShape:
    return shape if isinstance(shape, TensorShape) else TensorShape(shape)


def unknown_shape(rank: int | None = None, ndims: int | None = None) -> TensorShape:
    """A shape of which at most the rank is known."""
    return TensorShape(dims.unknown(ndims if rank is None else rank))


def dimension_value(dimension: Any) -> int | None:
    """A Dimension or a plain size, as a plain size."""
    return dimension.value if isinstance(dimension, Dimension) else dimension


def dimension_at_index(shape: TensorShape, index: int) -> Dimension:
    """One axis of a shape, as a Dimension."""
    return shape[index]
