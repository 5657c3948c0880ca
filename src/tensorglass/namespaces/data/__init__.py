"""`tf.data`."""

from typing import TYPE_CHECKING

from tensorglass.namespaces.lazy import on_first_use

if TYPE_CHECKING:
    from tensorglass.api.data.dataset import Dataset as Dataset, DatasetSpec as DatasetSpec
    from tensorglass.api.data.iterators import (
        Iterator as Iterator,
        make_initializable_iterator as make_initializable_iterator,
        make_one_shot_iterator as make_one_shot_iterator,
    )
    from tensorglass.api.data.options import Options as Options
    from tensorglass.api.data.readers import (
        FixedLengthRecordDataset as FixedLengthRecordDataset,
        TextLineDataset as TextLineDataset,
        TFRecordDataset as TFRecordDataset,
    )
    from tensorglass.api.data.specs import (
        get_output_classes as get_output_classes,
        get_output_shapes as get_output_shapes,
        get_output_types as get_output_types,
    )
    from tensorglass.namespaces.data import experimental as experimental

__getattr__, __dir__ = on_first_use(__name__)
