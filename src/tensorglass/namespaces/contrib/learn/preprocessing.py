"""`tf.contrib.learn.preprocessing`."""

from typing import TYPE_CHECKING

from tensorglass.namespaces.lazy import on_first_use

if TYPE_CHECKING:
    from tensorglass.api.contrib.vocabulary import (
        CategoricalVocabulary as CategoricalVocabulary,
        VocabularyProcessor as VocabularyProcessor,
        tokenizer as tokenizer,
    )

__getattr__, __dir__ = on_first_use(__name__)
