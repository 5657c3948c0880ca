"""`tf.io`."""

from typing import TYPE_CHECKING

from tensorglass.namespaces.lazy import on_first_use

if TYPE_CHECKING:
    from tensorglass.api.files.tf_record import (
        TFRecordCompressionType as TFRecordCompressionType,
        TFRecordOptions as TFRecordOptions,
        TFRecordWriter as TFRecordWriter,
        tf_record_iterator as tf_record_iterator,
    )
    from tensorglass.api.saving.graph_util import write_graph as write_graph
    from tensorglass.namespaces.io import gfile as gfile
    from tensorglass.ops.image.codecs import (
        decode_and_crop_jpeg as decode_and_crop_jpeg,
        decode_bmp as decode_bmp,
        decode_gif as decode_gif,
        decode_image as decode_image,
        decode_jpeg as decode_jpeg,
        decode_png as decode_png,
        encode_jpeg as encode_jpeg,
        extract_jpeg_shape as extract_jpeg_shape,
        is_jpeg as is_jpeg,
    )
    from tensorglass.ops.io.whole_files import (
        match_filenames_once as match_filenames_once,
        matching_files as matching_files,
        read_file as read_file,
        write_file as write_file,
    )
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
        decode_raw as decode_raw,
        parse_tensor as parse_tensor,
        serialize_tensor as serialize_tensor,
    )
    from tensorglass.ops.queues.classes import (
        PaddingFIFOQueue as PaddingFIFOQueue,
        PriorityQueue as PriorityQueue,
        QueueBase as QueueBase,
        RandomShuffleQueue as RandomShuffleQueue,
    )
    from tensorglass.ops.sparse.serializing import (
        deserialize_many_sparse as deserialize_many_sparse,
        serialize_many_sparse as serialize_many_sparse,
        serialize_sparse as serialize_sparse,
    )
    from tensorglass.ops.strings.conversions import (
        decode_base64 as decode_base64,
        encode_base64 as encode_base64,
    )

__getattr__, __dir__ = on_first_use(__name__)
