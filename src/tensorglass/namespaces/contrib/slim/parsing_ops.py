"""`tf.contrib.slim.parsing_ops`."""

from typing import TYPE_CHECKING

from tensorglass.namespaces.lazy import on_first_use

if TYPE_CHECKING:
    from tensorglass.ops.parsing.csv import decode_csv as decode_csv
    from tensorglass.ops.parsing.examples import decode_json_example as decode_json_example
    from tensorglass.ops.parsing.features import (
        FixedLenFeature as FixedLenFeature,
        FixedLenSequenceFeature as FixedLenSequenceFeature,
        SparseFeature as SparseFeature,
        VarLenFeature as VarLenFeature,
        parse_example as parse_example,
        parse_sequence_example as parse_sequence_example,
        parse_single_example as parse_single_example,
        parse_single_sequence_example as parse_single_sequence_example,
    )
    from tensorglass.ops.parsing.tensors import (
        decode_compressed as decode_compressed,
        decode_raw as decode_raw_v1,
        parse_tensor as parse_tensor,
        serialize_tensor as serialize_tensor,
    )

__getattr__, __dir__ = on_first_use(__name__)
