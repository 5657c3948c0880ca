"""`tf.lookup`."""

from typing import TYPE_CHECKING

from tensorglass.namespaces.lazy import on_first_use

if TYPE_CHECKING:
    from tensorglass.api.lookup.initializers import (
        KeyValueTensorInitializer as KeyValueTensorInitializer,
        TextFileIndex as TextFileIndex,
        TextFileInitializer as TextFileInitializer,
    )
    from tensorglass.api.lookup.tables import StaticHashTable as StaticHashTable
    from tensorglass.api.lookup.vocabularies import StaticVocabularyTable as StaticVocabularyTable
    from tensorglass.namespaces.lookup import experimental as experimental

__getattr__, __dir__ = on_first_use(__name__)
