"""`tf.contrib.data`."""

from typing import TYPE_CHECKING

from tensorglass.namespaces.lazy import on_first_use

if TYPE_CHECKING:
    from tensorglass.api.data.grouping import (
        Reducer as Reducer,
        bucket_by_sequence_length as bucket_by_sequence_length,
        group_by_reducer as group_by_reducer,
        group_by_window as group_by_window,
        reduce_dataset as reduce_dataset,
    )
    from tensorglass.api.data.iterators import (
        Optional as Optional,
        get_next_as_optional as get_next_as_optional,
    )
    from tensorglass.api.data.readers import CsvDataset as CsvDataset, TFRecordWriter as TFRecordWriter
    from tensorglass.api.data.recipes import (
        make_batched_features_dataset as make_batched_features_dataset,
        make_csv_dataset as make_csv_dataset,
        read_batch_features as read_batch_features,
    )
    from tensorglass.api.data.sampling import (
        RandomDataset as RandomDataset,
        choose_from_datasets as choose_from_datasets,
        sample_from_datasets as sample_from_datasets,
    )
    from tensorglass.api.data.transformations import (
        Counter as Counter,
        assert_element_shape as assert_element_shape,
        batch_and_drop_remainder as batch_and_drop_remainder,
        dense_to_sparse_batch as dense_to_sparse_batch,
        enumerate_dataset as enumerate_dataset,
        get_single_element as get_single_element,
        ignore_errors as ignore_errors,
        map_and_batch as map_and_batch,
        padded_batch_and_drop_remainder as padded_batch_and_drop_remainder,
        parallel_interleave as parallel_interleave,
        parse_example_dataset as parse_example_dataset,
        prefetch_to_device as prefetch_to_device,
        scan as scan,
        shuffle_and_repeat as shuffle_and_repeat,
        sliding_window_batch as sliding_window_batch,
        sloppy_interleave as sloppy_interleave,
        unbatch as unbatch,
        unique as unique,
    )
    from tensorglass.ops.data.streams import AUTOTUNE as AUTOTUNE

__getattr__, __dir__ = on_first_use(__name__)
