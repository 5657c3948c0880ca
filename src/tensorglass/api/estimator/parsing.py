"""What `tf.parse_example` must read from labelled Examples: the columns' features, the label and a weight."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from tensorglass.api.feature_column.base import Column, make_parse_example_spec
from tensorglass.api.feature_column.numeric import NumericColumn, numeric_column
from tensorglass.graph import dtypes
from tensorglass.graph.dtypes import DType
from tensorglass.ops.parsing.features import FixedLenFeature


def classifier_parse_example_spec(
    feature_columns: Iterable[Column],
    label_key: str,
    label_dtype: DType = dtypes.int64,
    label_default: Any = None,
    weight_column: Any = None,
) -> dict[str, Any]:
    """The label is one class."""
    return regressor_parse_example_spec(
        feature_columns, label_key, label_dtype, label_default, 1, weight_column
    )


def regressor_parse_example_spec(
    feature_columns: Iterable[Column],
    label_key: str,
    label_dtype: DType = dtypes.float32,
    label_default: Any = None,
    label_dimension: int = 1,
    weight_column: Any = None,
) -> dict[str, Any]:
    """The label is `label_dimension` numbers. The weight is a numeric column, or its key."""
    weight = numeric_column(weight_column) if isinstance(weight_column, str) else weight_column
    if not isinstance(weight, NumericColumn | None):
        raise ValueError(f"weight_column must be a numeric column or a key, not {weight_column!r}")
    spec = make_parse_example_spec(feature_columns)
    label = {label_key: FixedLenFeature((label_dimension,), label_dtype, label_default)}
    for key, feature in [*label.items(), *(weight.parse_example_spec.items() if weight else ())]:
        if key in spec:
            raise ValueError(f"{key!r} can be only one of a feature, the label and the weight")
        spec[key] = feature
    return spec
