"""Saying which features to take from Examples, and the functions that parse them into a dict of tensors."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from tensorglass.graph import defaults, dims, dtypes, literals
from tensorglass.graph.composite import SparseTensor
from tensorglass.graph.conversion import constant, convert_to_tensor
from tensorglass.graph.dims import Dims
from tensorglass.graph.dtypes import DType
from tensorglass.graph.shapes import as_dims
from tensorglass.graph.tensor import Tensor, TensorLike
from tensorglass.ops.array import shaping
from tensorglass.ops.parsing import examples
from tensorglass.ops.sparse import construction


class FixedLenFeature(NamedTuple):
    """A feature of one shape. It is required unless it has a default."""

    shape: Any
    dtype: Any
    default_value: Any = None


class FixedLenSequenceFeature(NamedTuple):
    """Any number of steps of one shape. In a batch, `default_value` pads the shorter sequences."""

    shape: Any
    dtype: Any
    allow_missing: bool = False
    default_value: Any = None


class VarLenFeature(NamedTuple):
    """A list of any length, which becomes a SparseTensor."""

    dtype: Any


class SparseFeature(NamedTuple):
    """A SparseTensor of shape `size`, whose coordinates and values are stored as separate features."""

    index_key: Any
    value_key: str
    dtype: Any
    size: Any
    already_sorted: bool = False


def _as_list(value: Any) -> list[Any]:
    return list(value) if isinstance(value, (list, tuple)) else [value]


class Request:
    """A dict of features, sorted into what the ops ask for."""

    def __init__(self, features: Mapping[str, Any] | None, *kinds: type) -> None:
        self.features = dict(sorted((features or {}).items()))
        self.sparse: dict[str, DType] = {}
        self.dense: dict[str, Any] = {}
        for key, feature in self.features.items():
            if not isinstance(
                feature, kinds or (FixedLenFeature, FixedLenSequenceFeature, VarLenFeature, SparseFeature)
            ):
                raise ValueError(f"feature '{key}' cannot be described by {feature!r} here")
            self._add(key, feature)
        if shared := self.sparse.keys() & self.dense.keys():
            raise ValueError(f"features {sorted(shared)} are asked for as both dense and sparse")

    def _add(self, key: str, feature: Any) -> None:
        if feature.dtype is None:
            raise ValueError(f"feature '{key}' needs a dtype")
        if isinstance(feature, (FixedLenFeature, FixedLenSequenceFeature)):
            if not dims.is_known(as_dims(feature.shape)):
                raise ValueError(f"feature '{key}' needs a fully known shape, not {feature.shape}")
            self.dense[key] = feature
            return
        stored = {key: feature.dtype}
        if isinstance(feature, SparseFeature):
            stored = dict.fromkeys(sorted(_as_list(feature.index_key)), dtypes.int64) | {
                feature.value_key: feature.dtype
            }
        for name, dtype in stored.items():
            if self.sparse.setdefault(name, dtypes.as_dtype(dtype)) != dtype:
                raise ValueError(f"feature '{name}' is asked for with two dtypes")

    @property
    def sparse_types(self) -> list[DType]:
        return list(self.sparse.values())

    @property
    def dense_types(self) -> list[DType]:
        return [feature.dtype for feature in self.dense.values()]

    @property
    def step_shapes(self) -> list[Dims]:
        return [as_dims(feature.shape) for feature in self.dense.values()]

    @property
    def dense_shapes(self) -> list[Dims]:
        """With an unknown first size for each sequence."""
        steps = [(None,) * isinstance(feature, FixedLenSequenceFeature) for feature in self.dense.values()]
        return list(map(dims.concatenate, steps, self.step_shapes))

    @property
    def optional(self) -> list[str]:
        return [key for key, feature in self.dense.items() if feature.allow_missing]

    def defaults(self) -> list[Tensor]:
        return [_default(key, feature) for key, feature in self.dense.items()]

    def results(
        self,
        indices: Sequence[Tensor],
        values: Sequence[Tensor],
        shapes: Sequence[Tensor],
        dense: Sequence[Tensor],
    ) -> dict[str, Any]:
        """An op's outputs by feature name."""
        found = dict(zip(self.sparse, map(SparseTensor, indices, values, shapes))) | dict(
            zip(self.dense, dense)
        )
        return self.assembled(found)

    def assembled(self, found: dict[str, Any]) -> dict[str, Any]:
        """The features that were asked for, from those that are stored."""
        merged = {
            key: construction.sparse_merge(
                [found[name] for name in _as_list(one.index_key)],
                found[one.value_key],
                _as_list(one.size),
                already_sorted=one.already_sorted,
            )
            for key, one in self.features.items()
            if isinstance(one, SparseFeature)
        }
        return {key: value for key, value in (found | merged).items() if key in self.features}


def _default(key: str, feature: Any) -> Tensor:
    value = feature.default_value
    dtype = dtypes.as_dtype(feature.dtype)
    name = re.sub(r"[^A-Za-z0-9_.\-/]", "_", key)
    if isinstance(feature, FixedLenSequenceFeature):
        if not feature.allow_missing:
            raise ValueError(f"in an Example, sequence feature '{key}' needs allow_missing=True")
        if value is None:
            return constant(literals.zero(dtype), dtype)
        return shaping.reshape(convert_to_tensor(value, dtype, f"padding_{name}"), [])
    if value is None:
        return constant([], dtype)
    if isinstance(value, Tensor):
        return value
    return shaping.reshape(convert_to_tensor(value, dtype, f"key_{name}"), as_dims(feature.shape))


def _nonempty(*requests: Request) -> None:
    if not any(request.features for request in requests):
        raise ValueError("at least one feature must be asked for")


def parse_example(
    serialized: TensorLike,
    features: Mapping[str, Any],
    name: str | None = None,
    example_names: TensorLike = None,
) -> dict[str, Any]:
    """A tensor for each feature of a vector of serialized Examples, with one row for each."""
    _nonempty(request := Request(features))
    with defaults.name_scope(name, "ParseExample", [serialized, example_names]):
        inputs = (
            [] if example_names is None else example_names,
            list(request.sparse),
            list(request.dense),
            request.defaults(),
        )
        return request.results(
            *examples.ParseExample(serialized, *inputs, request.sparse_types, request.dense_shapes, name)
        )


def parse_single_example(
    serialized: TensorLike,
    features: Mapping[str, Any],
    name: str | None = None,
    example_names: TensorLike = None,
) -> dict[str, Any]:
    """A tensor for each feature of one serialized Example."""
    _nonempty(request := Request(features))
    with defaults.name_scope(name, "ParseSingleExample", [serialized]):
        inputs = convert_to_tensor(serialized, name="serialized"), request.defaults()
        keys = list(request.sparse), list(request.dense)
        return request.results(
            *examples.ParseSingleExample(
                *inputs, len(request.sparse), *keys, request.sparse_types, request.dense_shapes, name
            )
        )


def _sequence_requests(
    context_features: Any, sequence_features: Any
) -> tuple[Request, Request, dict[str, Any]]:
    """The two requests, and the arguments that both sequence ops take from them."""
    context = Request(context_features, VarLenFeature, FixedLenFeature)
    lists = Request(sequence_features, VarLenFeature, FixedLenSequenceFeature)
    _nonempty(context, lists)
    arguments = {
        "context_dense_defaults": context.defaults(),
        "context_sparse_keys": list(context.sparse),
        "context_sparse_types": context.sparse_types,
        "context_dense_keys": list(context.dense),
        "context_dense_shapes": context.dense_shapes,
        "feature_list_sparse_keys": list(lists.sparse),
        "feature_list_sparse_types": lists.sparse_types,
        "feature_list_dense_keys": list(lists.dense),
        "feature_list_dense_types": lists.dense_types,
        "feature_list_dense_shapes": lists.step_shapes,
        "feature_list_dense_missing_assumed_empty": lists.optional,
    }
    return context, lists, arguments


def parse_single_sequence_example(
    serialized: TensorLike,
    context_features: Any = None,
    sequence_features: Any = None,
    example_name: TensorLike = None,
    name: str | None = None,
) -> tuple[dict[str, Any], dict[str, Any]]:
    """The context features and the feature lists of one serialized SequenceExample."""
    with defaults.name_scope(name, "ParseSingleSequenceExample", [serialized]):
        context, lists, arguments = _sequence_requests(context_features, sequence_features)
        debug_name = "" if example_name is None else example_name
        outputs = examples.ParseSingleSequenceExample(
            serialized, debug_name=debug_name, name=name, **arguments
        )
        return context.results(*outputs[:4]), lists.results(*outputs[4:])


def parse_sequence_example(
    serialized: TensorLike,
    context_features: Any = None,
    sequence_features: Any = None,
    example_names: TensorLike = None,
    name: str | None = None,
) -> tuple[dict[str, Any], dict[str, Any], dict[str, Any]]:
    """The contexts, the padded feature lists and those lists' lengths, for a vector of SequenceExamples."""
    with defaults.name_scope(name, "ParseSequenceExample", [serialized]):
        context, lists, arguments = _sequence_requests(context_features, sequence_features)
        for part in ("context_sparse", "context_dense", "feature_list_sparse", "feature_list_dense"):
            arguments[f"N{part}"] = len(arguments[f"{part}_keys"])
        outputs = examples.ParseSequenceExample(
            serialized, [] if example_names is None else example_names, name=name, **arguments
        )
        return context.results(*outputs[:4]), lists.results(*outputs[4:8]), dict(zip(lists.dense, outputs[8]))
