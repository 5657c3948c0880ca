"""`tf.contrib.slim.lookup`."""

from typing import TYPE_CHECKING

from tensorglass.namespaces.lazy import on_first_use

if TYPE_CHECKING:
    from tensorglass.api.lookup.initializers import (
        KeyValueTensorInitializer as KeyValueTensorInitializer,
        TableInitializerBase as TableInitializerBase,
        TextFileIdTableInitializer as TextFileIdTableInitializer,
        TextFileIndex as TextFileIndex,
        TextFileInitializer as TextFileInitializer,
        TextFileStringTableInitializer as TextFileStringTableInitializer,
    )
    from tensorglass.api.lookup.tables import (
        DenseHashTable as MutableDenseHashTable,
        HashTable as HashTable,
        InitializableLookupTableBase as InitializableLookupTableBase,
        LookupInterface as LookupInterface,
        MutableHashTable as MutableHashTable,
    )
    from tensorglass.api.lookup.vocabularies import (
        HasherSpec as HasherSpec,
        IdTableWithHashBuckets as IdTableWithHashBuckets,
        StrongHashSpec as StrongHashSpec,
        index_table_from_file as index_table_from_file,
        index_table_from_mapping as index_table_from_tensor,
        index_to_string as index_to_string,
        index_to_string_table_from_file as index_to_string_table_from_file,
        index_to_string_table_from_mapping as index_to_string_table_from_tensor,
        string_to_index as string_to_index,
    )

__getattr__, __dir__ = on_first_use(__name__)
