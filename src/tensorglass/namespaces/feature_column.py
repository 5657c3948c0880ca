"""`tf.feature_column`."""

from typing import TYPE_CHECKING

from tensorglass.namespaces.lazy import on_first_use

if TYPE_CHECKING:
    from tensorglass.api.feature_column.base import make_parse_example_spec as make_parse_example_spec
    from tensorglass.api.feature_column.derived import (
        crossed_column as crossed_column,
        sequence_categorical_column_with_hash_bucket as sequence_categorical_column_with_hash_bucket,
        sequence_categorical_column_with_identity as sequence_categorical_column_with_identity,
        sequence_categorical_column_with_vocabulary_file as sequence_categorical_column_with_vocabulary_file,
        sequence_categorical_column_with_vocabulary_list as sequence_categorical_column_with_vocabulary_list,
        weighted_categorical_column as weighted_categorical_column,
    )
    from tensorglass.api.feature_column.encoded import (
        embedding_column as embedding_column,
        indicator_column as indicator_column,
        shared_embedding_columns as shared_embedding_columns,
    )
    from tensorglass.api.feature_column.keyed import (
        categorical_column_with_hash_bucket as categorical_column_with_hash_bucket,
        categorical_column_with_identity as categorical_column_with_identity,
        categorical_column_with_vocabulary_file as categorical_column_with_vocabulary_file,
        categorical_column_with_vocabulary_list as categorical_column_with_vocabulary_list,
    )
    from tensorglass.api.feature_column.models import input_layer as input_layer, linear_model as linear_model
    from tensorglass.api.feature_column.numeric import (
        bucketized_column as bucketized_column,
        numeric_column as numeric_column,
        sequence_numeric_column as sequence_numeric_column,
    )

__getattr__, __dir__ = on_first_use(__name__)
