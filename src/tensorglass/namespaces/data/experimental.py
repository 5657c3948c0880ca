"""`tf.data.experimental`."""

from typing import TYPE_CHECKING

from tensorglass.namespaces.lazy import on_first_use

if TYPE_CHECKING:
    from tensorglass.api.data.dataset import DatasetSpec as DatasetStructure
    from tensorglass.api.data.grouping import (
        Reducer as Reducer,
        bucket_by_sequence_length as bucket_by_sequence_length,
        group_by_reducer as group_by_reducer,
        group_by_window as group_by_window,
    )
    from tensorglass.api.data.iterators import (
        Optional as Optional,
        get_next_as_optional as get_next_as_optional,
    )
    from tensorglass.api.data.options import (
        DistributeOptions as DistributeOptions,
        MapVectorizationOptions as MapVectorizationOptions,
        OptimizationOptions as OptimizationOptions,
        ThreadingOptions as ThreadingOptions,
    )
    from tensorglass.api.data.readers import CsvDataset as CsvDataset, TFRecordWriter as TFRecordWriter
    from tensorglass.api.data.recipes import (
        make_batched_features_dataset as make_batched_features_dataset,
        make_csv_dataset as make_csv_dataset,
    )
    from tensorglass.api.data.sampling import (
        RandomDataset as RandomDataset,
        choose_from_datasets as choose_from_datasets,
        sample_from_datasets as sample_from_datasets,
    )
    from tensorglass.api.data.specs import TypeSpec as Structure, get_structure as get_structure
    from tensorglass.api.data.transformations import (
        INFINITE_CARDINALITY as INFINITE_CARDINALITY,
        UNKNOWN_CARDINALITY as UNKNOWN_CARDINALITY,
        Counter as Counter,
        cardinality as cardinality,
        dense_to_sparse_batch as dense_to_sparse_batch,
        enumerate_dataset as enumerate_dataset,
        from_variant as from_variant,
        get_single_element as get_single_element,
        ignore_errors as ignore_errors,
        map_and_batch as map_and_batch,
        map_and_batch as map_and_batch_with_legacy_function,
        parallel_interleave as parallel_interleave,
        parse_example_dataset as parse_example_dataset,
        prefetch_to_device as prefetch_to_device,
        scan as scan,
        shuffle_and_repeat as shuffle_and_repeat,
        take_while as take_while,
        to_variant as to_variant,
        unbatch as unbatch,
        unique as unique,
    )
    from tensorglass.ops.data.streams import AUTOTUNE as AUTOTUNE

__getattr__, __dir__ = on_first_use(__name__)
