"""`tf.feature_column`."""

from typing import TYPE_CHECKING

from tensorglass.namespaces.lazy import on_first_use

if TYPE_CHECKING:
    from tensorglass.api.feature_column.base import make_parse_example_spec as make_parse_example_spec
    from tensorglass.api.feature_column.numeric import (
        bucketized_column as bucketized_column,
        numeric_column as numeric_column,
        sequence_numeric_column as sequence_numeric_column,
    )

__getattr__, __dir__ = on_first_use(__name__)
