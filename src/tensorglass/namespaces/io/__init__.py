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
    from tensorglass.ops.io.whole_files import (
        match_filenames_once as match_filenames_once,
        matching_files as matching_files,
        read_file as read_file,
        write_file as write_file,
    )

__getattr__, __dir__ = on_first_use(__name__)
