"""Feature columns as Keras layers, which own their embedding tables."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from tensorglass.api.feature_column import models
from tensorglass.api.feature_column.base import DenseColumn, Features, in_order
from tensorglass.api.feature_column.encoded import EmbeddingColumn
from tensorglass.api.feature_column.numeric import NumericColumn
from tensorglass.api.layers import environment
from tensorglass.api.layers.base import Layer
from tensorglass.api.variables.scopes import variable_scope
from tensorglass.graph import defaults, dtypes
from tensorglass.graph.composite import SparseTensor
from tensorglass.graph.shapes import TensorShape
from tensorglass.graph.tensor import Tensor
from tensorglass.ops import checks, core
from tensorglass.ops.array import filling, joining, shaping
from tensorglass.ops.math import casts
from tensorglass.ops.math.arithmetic import ceil
from tensorglass.ops.math.segments import segment_max


class DenseFeatures(Layer):
    """`input_layer` as a layer: it takes a dict of features, and gives the columns side by side."""

    def __init__(
        self, feature_columns: Any, trainable: bool = True, name: str | None = None, **kwargs: Any
    ) -> None:
        super().__init__(trainable, name, **kwargs)
        self._feature_columns = in_order(feature_columns, DenseColumn)
        self._tables: dict[EmbeddingColumn, Any] = {}

    def build(self, input_shape: Any) -> None:
        for column in self._feature_columns:
            if isinstance(column, EmbeddingColumn):
                with (
                    variable_scope(self.name, auxiliary_name_scope=False),
                    variable_scope(column.scope_name, auxiliary_name_scope=False),
                ):
                    self._tables[column] = column.table(self.trainable, use_resource=True)
                environment.track_variable(self._tables[column])

    def compute_output_shape(self, input_shape: Any) -> TensorShape:
        return TensorShape([None, sum(one.variable_shape.num_elements() for one in self._feature_columns)])

    def call(
        self, inputs: Any, cols_to_output_tensors: dict[Any, Tensor] | None = None, **kwargs: Any
    ) -> Any:
        features, outputs = _cached(inputs), []
        for column in self._feature_columns:
            with defaults.name_scope(column.name):
                outputs.append(models.as_rows(column, features, self._tables.get))
        if cols_to_output_tensors is not None:
            cols_to_output_tensors.update(zip(self._feature_columns, outputs))
        models.check_batch_sizes(outputs, self._feature_columns)
        return joining.concat(outputs, -1)


class SequenceFeatures(DenseFeatures):
    """Gives sequence columns side by side as [batch, step, numbers], and the length of each sequence."""

    def compute_output_shape(self, input_shape: Any) -> TensorShape:
        return TensorShape([None]).concatenate(super().compute_output_shape(input_shape))

    def call(self, inputs: Any, *args: Any, **kwargs: Any) -> Any:
        features, outputs, lengths = _cached(inputs), [], []
        for column in self._feature_columns:
            if not column.is_sequence:
                raise ValueError(f"{column.name} is not a sequence column")
            with defaults.name_scope(column.name):
                values = column.dense(features, self._tables.get)
                steps, width = column.steps(features), column.variable_shape.num_elements()
                is_flat = isinstance(column, NumericColumn) and steps.get_shape().ndims == 2
                lengths.append(_lengths(steps, width if is_flat else 1))
                sizes = shaping.shape(values)
                outputs.append(shaping.reshape(values, (sizes[0], sizes[1], width)))
        models.check_batch_sizes(outputs, self._feature_columns)
        with defaults.name_scope("assert_all_equal"):
            agreement = [checks.assert_equal(lengths[0], one) for one in lengths[1:]]
            with defaults.control_dependencies(agreement):
                length = core.identity(lengths[0]) if lengths[1:] else lengths[0]
        return joining.concat(outputs, -1), length


def _cached(inputs: Any) -> Features:
    if not isinstance(inputs, Mapping):
        raise ValueError(f"the features must be a dict, not {type(inputs).__name__}")
    return Features(inputs)


def _lengths(steps: SparseTensor, per_step: int) -> Tensor:
    """How many steps each row has, up to its last entry."""
    with defaults.name_scope(None, "sequence_length") as scope:
        rows, places = steps.indices[:, 0], steps.indices[:, 1]
        places += filling.ones_like(places)
        lengths = casts.cast(ceil(segment_max(places, rows) / per_step), dtypes.int64)
        empty_rows = shaping.shape(steps)[:1] - shaping.shape(lengths)[:1]
        return joining.concat([lengths, filling.zeros(empty_rows, dtypes.int64)], 0, scope)
