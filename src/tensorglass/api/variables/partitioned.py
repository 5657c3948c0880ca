"""One large variable kept as several, split along one axis, and the rules that choose how many."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from tensorglass.graph import conversion, defaults, dtypes
from tensorglass.graph.dtypes import DType
from tensorglass.graph.shapes import TensorShape
from tensorglass.graph.tensor import Tensor, TensorLike
from tensorglass.ops import core
from tensorglass.ops.array import joining
from tensorglass.ops.state.variables import Variable

Partitioner = Callable[..., list[int]]  # from a shape and a dtype to the number of parts along each axis


def _split_axis(counts: Sequence[int]) -> int:
    split = [axis for axis, count in enumerate(counts) if count > 1]
    if len(split) > 1 or min(counts) < 1:
        raise ValueError(f"a variable is split along one axis, into one part or more, not as {counts}")
    return split[0] if split else 0


def extents(shape: list[int], counts: Sequence[int]) -> Iterator[tuple[list[int], list[int]]]:
    """The offset and the shape of each part. The first parts take what does not divide evenly."""
    if len(counts) != len(shape):
        raise ValueError(f"the partitioner gave {counts} for a variable of shape {shape}")
    axis = _split_axis(counts)
    least, extra = divmod(shape[axis], counts[axis])
    for index in range(counts[axis]):
        offset, size = [0] * len(shape), list(shape)
        offset[axis], size[axis] = index * least + min(index, extra), least + (index < extra)
        yield offset, size


class PartitionedVariable:
    """Iterates over its parts. Used as a tensor, it is their concatenation."""

    def __init__(
        self,
        name: str,
        shape: Any,
        dtype: DType,
        variable_list: Sequence[Variable],
        partitions: Sequence[int],
    ) -> None:
        self.name, self.shape, self.dtype = name, TensorShape(shape), dtype
        self._variable_list, self._partitions = list(variable_list), partitions

    def __iter__(self) -> Iterator[Variable]:
        return iter(self._variable_list)

    def __len__(self) -> int:
        return len(self._variable_list)

    def get_shape(self) -> TensorShape:
        return self.shape

    def _get_variable_list(self) -> list[Variable]:
        return self._variable_list

    def _get_partitions(self) -> Sequence[int]:
        return self._partitions

    def as_tensor(self) -> Tensor:
        with defaults.control_dependencies(None):
            whole: Any = self._variable_list[0]
            if len(self) > 1:
                with defaults.name_scope(self.name + "/ConcatPartitions/"):
                    whole = joining.concat(self._variable_list, _split_axis(self._partitions))
            with defaults.name_scope(None):
                return core.identity(whole, self.name)

    def _each(
        self, method: str, value: TensorLike, use_locking: bool, name: Any, read_value: bool
    ) -> list[Any]:
        axis = _split_axis(self._partitions)
        if not (isinstance(value, (list, PartitionedVariable)) and len(value) == len(self)):
            value = joining.split(value, [part.shape.as_list()[axis] for part in self], axis)
        return [
            getattr(part, method)(piece, use_locking, name and f"{name}_{index}", read_value)
            for index, (part, piece) in enumerate(zip(self, value))
        ]

    def assign(
        self, value: TensorLike, use_locking: bool = False, name: Any = None, read_value: bool = True
    ) -> list[Any]:
        return self._each("assign", value, use_locking, name, read_value)

    def assign_add(
        self, value: TensorLike, use_locking: bool = False, name: Any = None, read_value: bool = True
    ) -> list[Any]:
        return self._each("assign_add", value, use_locking, name, read_value)

    def assign_sub(
        self, value: TensorLike, use_locking: bool = False, name: Any = None, read_value: bool = True
    ) -> list[Any]:
        return self._each("assign_sub", value, use_locking, name, read_value)


conversion.register_tensor_conversion_function(PartitionedVariable, lambda value, **_: value.as_tensor())


def _along(axis: int, count: Callable[[list[int], DType], int]) -> Partitioner:
    def partitioner(shape: Any, dtype: DType = dtypes.float32) -> list[int]:
        sizes = TensorShape(shape).as_list()
        if axis >= len(sizes):
            raise ValueError(f"a variable of shape {sizes} cannot be split along axis {axis}")
        counts = [1] * len(sizes)
        counts[axis] = max(1, min(sizes[axis], count(sizes, dtype)))
        return counts

    return partitioner


def _bytes(sizes: list[int], dtype: DType, bytes_per_string: int) -> int:
    return math.prod(sizes) * (bytes_per_string if dtype.base_dtype is dtypes.string else dtype.size)


def fixed_size_partitioner(num_shards: int, axis: int = 0) -> Partitioner:
    """Split into `num_shards` parts."""
    return _along(axis, lambda sizes, dtype: num_shards)


def min_max_variable_partitioner(
    max_partitions: int = 1,
    axis: int = 0,
    min_slice_size: int = 256 << 10,
    bytes_per_string_element: int = 16,
) -> Partitioner:
    """Split into parts of about `min_slice_size` bytes, or into `max_partitions` larger ones."""

    def count(sizes: list[int], dtype: DType) -> int:
        return min(max_partitions, math.ceil(_bytes(sizes, dtype, bytes_per_string_element) / min_slice_size))

    return _along(axis, count)


def variable_axis_size_partitioner(
    max_shard_bytes: int, axis: int = 0, bytes_per_string_element: int = 16, max_shards: int | None = None
) -> Partitioner:
    """Split into parts of at most `max_shard_bytes`, as far as whole slices and `max_shards` allow."""
    if max_shard_bytes < 1 or (max_shards or 1) < 1:
        raise ValueError("max_shard_bytes and max_shards must be positive")

    def count(sizes: list[int], dtype: DType) -> int:
        slice_bytes = _bytes(sizes, dtype, bytes_per_string_element) // sizes[axis]
        needed = math.ceil(sizes[axis] / max(1, max_shard_bytes // slice_bytes))
        return min(needed, max_shards or needed)

    return _along(axis, count)


def create_partitioned_variables(
    shape: Sequence[int],
    slicing: Sequence[int],
    initializer: Any,
    dtype: Any = dtypes.float32,
    trainable: bool = True,
    collections: Any = None,
    name: str | None = None,
    reuse: Any = None,
) -> list[Variable]:
    """The parts of a new variable, with `slicing` giving their number along each axis."""
    from tensorglass.api.variables import scopes  # it is built on this module

    def partitioner(**_: Any) -> list[int]:
        return list(slicing)

    with scopes.variable_scope(name, "PartitionedVariable", reuse=reuse) as scope:
        outer = scopes.VariableScope(scope.reuse, use_resource=scope.use_resource)
        with scopes.variable_scope(outer):
            options = {"trainable": trainable, "collections": collections, "partitioner": partitioner}
            return list(scopes.get_variable(scope.name, shape, dtype, initializer, **options))
