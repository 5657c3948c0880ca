"""The type of a dataset's elements, and how an element is laid out as the flat tensors that ops take.

An element is a nest of tuples and dicts. Unlike elsewhere, a list is a value that becomes one tensor.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from tensorglass.graph import defaults, dims, dtypes, nest
from tensorglass.graph.composite import SparseTensor, SparseTensorValue
from tensorglass.graph.conversion import convert_to_tensor
from tensorglass.graph.dims import Dims
from tensorglass.graph.dtypes import DType
from tensorglass.graph.shapes import TensorShape, as_dims
from tensorglass.graph.tensor import Tensor
from tensorglass.ops.sparse import serializing


class TypeSpec:
    """Describes one component of an element, which travels as one tensor."""

    value_type: Any
    dtype: Any
    dims: Dims

    @property
    def shape(self) -> Any:
        return TensorShape(self.dims)

    def carrier(self) -> tuple[DType, Dims]:
        """The dtype and shape of the tensor that carries such a value."""
        raise NotImplementedError

    def encode(self, value: Any) -> Tensor:
        raise NotImplementedError

    def decode(self, tensor: Tensor) -> Any:
        raise NotImplementedError

    def with_dims(self, shape: Dims) -> TypeSpec:
        """The same kind of value in another shape."""
        raise TypeError(f"{self} cannot be batched or sliced")

    def is_compatible_with(self, spec_or_value: Any) -> bool:
        """Whether some value fits both descriptions."""
        other = spec_or_value if isinstance(spec_or_value, TypeSpec) else spec_of(normalized(spec_or_value))
        return (
            type(other) is type(self) and other.dtype == self.dtype and dims.compatible(self.dims, other.dims)
        )

    def __eq__(self, other: object) -> bool:
        return type(other) is type(self) and repr(other) == repr(self)

    def __hash__(self) -> int:
        return hash(repr(self))


class TensorSpec(TypeSpec):
    """A tensor's dtype and what is known of its shape."""

    value_type = Tensor

    def __init__(self, shape: Any, dtype: Any = dtypes.float32, name: str | None = None) -> None:
        self.dims, self.dtype, self.name = as_dims(shape), dtypes.as_dtype(dtype), name

    @classmethod
    def from_tensor(cls, tensor: Tensor, name: str | None = None) -> TensorSpec:
        return cls(tensor.dims, tensor.dtype, name or (None if tensor.graph is None else tensor.op.name))

    @classmethod
    def from_spec(cls, spec: TensorSpec, name: str | None = None) -> TensorSpec:
        return cls(spec.dims, spec.dtype, name or spec.name)

    def carrier(self) -> tuple[DType, Dims]:
        return self.dtype, self.dims

    def encode(self, value: Tensor) -> Tensor:
        return value

    def decode(self, tensor: Tensor) -> Tensor:
        return tensor

    def with_dims(self, shape: Dims) -> TensorSpec:
        return TensorSpec(shape, self.dtype)

    def __repr__(self) -> str:
        return f"TensorSpec(shape={self.shape}, dtype={self.dtype!r}, name={self.name!r})"


class SparseTensorSpec(TypeSpec):
    """A sparse tensor's dtype and dense shape. It travels serialized, so that it can be batched."""

    value_type = SparseTensor

    def __init__(self, shape: Any = None, dtype: Any = dtypes.float32) -> None:
        self.dims, self.dtype = as_dims(shape), dtypes.as_dtype(dtype)

    def carrier(self) -> tuple[DType, Dims]:
        return dtypes.variant, None

    def encode(self, value: SparseTensor) -> Tensor:
        return serializing.serialize_sparse(value, out_type=dtypes.variant)

    def decode(self, tensor: Tensor) -> SparseTensor:
        sparse = serializing.deserialize_sparse(tensor, self.dtype, dims.rank(self.dims))
        if self.dims is None or set(self.dims) == {None}:
            return sparse
        sizes = [sparse.dense_shape[axis] if size is None else size for axis, size in enumerate(self.dims)]
        return SparseTensor(sparse.indices, sparse.values, sizes)

    def with_dims(self, shape: Dims) -> SparseTensorSpec:
        return SparseTensorSpec(shape, self.dtype)

    def __repr__(self) -> str:
        return f"SparseTensorSpec({self.shape!r}, {self.dtype!r})"


def _is_nest(value: Any) -> bool:
    return isinstance(value, (tuple, Mapping)) and not isinstance(value, SparseTensorValue)


def _children(value: Any) -> Sequence[Any]:
    return [value[key] for key in sorted(value)] if isinstance(value, Mapping) else value


def leaves(element: Any) -> list[Any]:
    return (
        [leaf for child in _children(element) for leaf in leaves(child)] if _is_nest(element) else [element]
    )


def map_leaves(function: Callable[[Any], Any], element: Any) -> Any:
    if not _is_nest(element):
        return function(element)
    return nest.sequence_like(element, [map_leaves(function, child) for child in _children(element)])


def packed(structure: Any, values: Sequence[Any]) -> Any:
    remaining = iter(values)
    return map_leaves(lambda _: next(remaining), structure)


def matching(structure: Any, values: Any) -> list[Any]:
    """What `values` has in the place of each leaf of `structure`, such as a shape."""
    return nest.flatten_up_to(structure, values, check_types=False)


def normalized(element: Any) -> Any:
    """An element whose leaves are tensors, sparse tensors and datasets."""

    def leaf(number: int, value: Any) -> Any:
        if isinstance(value, SparseTensorValue):
            return SparseTensor.from_value(value)
        is_ready = isinstance(value, SparseTensor) or hasattr(value, "_type_spec")
        return value if is_ready else convert_to_tensor(value, name=f"component_{number}")

    with defaults.name_scope("normalize_element"):
        return packed(element, [leaf(*numbered) for numbered in enumerate(leaves(element))])


def spec_of(element: Any) -> Any:
    """The specs of a normalized element."""

    def spec(value: Any) -> TypeSpec:
        if isinstance(value, (Tensor, SparseTensor)):
            return (TensorSpec if isinstance(value, Tensor) else SparseTensorSpec)(
                value.shape, value.dtype.base_dtype
            )
        return value._type_spec

    return map_leaves(spec, element)


def from_legacy(types: Any, shapes: Any = None, classes: Any = None) -> Any:
    """Specs from the three parallel nests that describe elements in older code."""
    flat = leaves(types)
    all_shapes = [None] * len(flat) if shapes is None else matching(types, shapes)
    all_classes = [Tensor] * len(flat) if classes is None else matching(types, classes)
    specs = [
        kind
        if isinstance(kind, TypeSpec)
        else (SparseTensorSpec if kind is SparseTensor else TensorSpec)(shape, dtype)
        for dtype, shape, kind in zip(flat, all_shapes, all_classes)
    ]
    return packed(types, specs)


def encode(element: Any) -> list[Tensor]:
    return [spec_of(value).encode(value) for value in leaves(element)]


def decode(specs: Any, tensors: Sequence[Tensor]) -> Any:
    return packed(specs, [spec.decode(tensor) for spec, tensor in zip(leaves(specs), tensors)])


def carriers(specs: Any) -> list[tuple[DType, Dims]]:
    return [spec.carrier() for spec in leaves(specs)]


def attrs(specs: Any) -> dict[str, Any]:
    """`output_types` and `output_shapes`, as dataset ops take them."""
    return {
        "output_types": [dtype for dtype, _ in carriers(specs)],
        "output_shapes": [shape for _, shape in carriers(specs)],
    }


def batched(specs: Any, size: int | None) -> Any:
    return map_leaves(lambda spec: spec.with_dims(dims.concatenate((size,), spec.dims)), specs)


def unbatched(specs: Any) -> Any:
    return map_leaves(lambda spec: spec.with_dims(dims.at_least(spec.dims, 1) and spec.dims[1:]), specs)


def covering(first: Any, second: Any) -> Any:
    """Specs that hold for the elements of either. They may differ only in shape."""
    nest.assert_same_structure(first, second)

    def cover(a: TypeSpec, b: TypeSpec) -> TypeSpec:
        if a != b and (type(a), a.dtype) != (type(b), b.dtype):
            raise TypeError(f"{a} and {b} are different types")
        return a if a == b else a.with_dims(dims.relax(a.dims, b.dims))

    return nest.map_structure(cover, first, second)


class Described:
    """A dataset or an iterator: `element_spec`, and its three older forms."""

    element_spec: Any

    @property
    def output_types(self) -> Any:
        return map_leaves(lambda spec: spec.dtype, self.element_spec)

    @property
    def output_shapes(self) -> Any:
        return map_leaves(lambda spec: spec.shape, self.element_spec)

    @property
    def output_classes(self) -> Any:
        return map_leaves(lambda spec: spec.value_type, self.element_spec)


def get_structure(dataset_or_iterator: Described) -> Any:
    """The spec of each component of an element."""
    return dataset_or_iterator.element_spec


def get_output_types(dataset_or_iterator: Described) -> Any:
    """The dtype of each component of an element."""
    return dataset_or_iterator.output_types


def get_output_shapes(dataset_or_iterator: Described) -> Any:
    """The static shape of each component of an element."""
    return dataset_or_iterator.output_shapes


def get_output_classes(dataset_or_iterator: Described) -> Any:
    """The class of each component of an element: Tensor or SparseTensor."""
    return dataset_or_iterator.output_classes
