"""The arguments of dataset methods, as the tensors that their ops take."""

from __future__ import annotations

from typing import Any

from tensorglass.api.data import specs
from tensorglass.graph import defaults, dims, dtypes, literals
from tensorglass.graph.conversion import constant, convert_to_tensor
from tensorglass.graph.dims import Dims
from tensorglass.graph.shapes import as_dims
from tensorglass.graph.static_values import constant_value, known_dims
from tensorglass.graph.tensor import Operand, Tensor, TensorLike
from tensorglass.ops.array import searching
from tensorglass.ops.math import logic
from tensorglass.ops.random import seeds


def counts(**values: TensorLike) -> list[Tensor]:
    """Each value as an int64 tensor, named after its keyword."""
    return [convert_to_tensor(value, dtypes.int64, name) for name, value in values.items()]


def flag(value: TensorLike, name: str = "drop_remainder") -> Tensor:
    return convert_to_tensor(value, dtypes.bool, name)


def seed_pair(op_seed: TensorLike) -> list[Tensor]:
    """The two seeds of a random dataset. Its own may be a tensor, so the graph steers it clear of (0, 0)."""
    if isinstance(op_seed, Operand):
        op_seed = convert_to_tensor(op_seed)
    first, second = seeds.get_seed(op_seed)
    (seed,) = counts(seed=0 if first is None else first)
    if second is None:
        return [seed, *counts(seed2=0)]
    with defaults.name_scope("seed2") as scope:
        seed2 = convert_to_tensor(second, dtypes.int64)
        is_unseeded = logic.logical_and(logic.equal(seed, 0), logic.equal(seed2, 0))
        return [seed, searching.where(is_unseeded, constant(2**31 - 1, dtypes.int64), seed2, scope)]


def static_batch_size(batch_size: Tensor, drop_remainder: Tensor) -> int | None:
    """The first size of every batch, if they all have the same."""
    size = constant_value(batch_size) if constant_value(drop_remainder) else None
    return None if size is None else int(size)


def partial_shape(shape: Any) -> Tensor:
    """A shape as an int64 vector, with -1 for each size that is not known."""
    parts = shape if isinstance(shape, (list, tuple)) else [shape]
    if not any(isinstance(part, Operand) for part in parts):
        static = as_dims([None if size == -1 else size for size in shape] if parts is shape else shape)
        if static is None:
            raise ValueError("the rank of a padded shape must be known")
        shape = [-1 if size is None else size for size in static]
    vector = convert_to_tensor(shape, preferred_dtype=dtypes.int64)
    dims.with_rank(vector.dims, 1)
    if vector.dtype is not dtypes.int64:
        raise TypeError(f"a padded shape must be int64, not {vector.dtype.name}")
    return vector


def paddings(
    element_spec: Any, padded_shapes: Any, padding_values: Any
) -> tuple[list[Tensor], list[Tensor], list[Dims]]:
    """For each component: the shape to pad to, the value to pad with, and the resulting static shape."""
    components = specs.leaves(element_spec)
    if not all(isinstance(spec, specs.TensorSpec) for spec in components):
        raise TypeError("only dense tensors can be padded")
    shapes = [partial_shape(shape) for shape in specs.matching(element_spec, padded_shapes)]
    for spec, shape in zip(components, shapes):
        wanted = known_dims(shape)
        is_too_small = any(
            None not in pair and pair[0] > pair[1] for pair in zip(spec.dims or (), wanted or ())
        )
        if is_too_small or not dims.compatible(dims.unknown(dims.rank(spec.dims)), wanted):
            raise ValueError(f"a tensor of shape {spec.shape} cannot be padded to {dims.text(wanted)}")
    if padding_values is None:
        given = [literals.zero(spec.dtype) for spec in components]
    else:
        given = specs.matching(element_spec, padding_values)
    values = [convert_to_tensor(value, name="padding_value") for value in given]
    for spec, value in zip(components, values):
        dims.with_rank(value.dims, 0)
        if value.dtype.base_dtype is not spec.dtype:
            raise TypeError(f"a {spec.dtype.name} tensor cannot be padded with a {value.dtype.name}")
    return shapes, values, [known_dims(shape) for shape in shapes]
