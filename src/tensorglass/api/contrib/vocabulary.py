"""`tf.contrib.learn.preprocessing`: documents as rows of word ids."""

from __future__ import annotations

import collections
import json
import re
from collections.abc import Callable, Iterable, Iterator
from typing import Any, Self

import numpy as np

from tensorglass.formats import files

Tokenizer = Callable[[Iterable[Any]], Iterable[Any]]

# An acronym, the first word of a CamelCase name, or an ordinary word
_WORD = re.compile(r"[A-Z]{2,}(?![a-z])|[A-Z][a-z]+(?=[A-Z])|['\w-]+")


def tokenizer(iterator: Iterable[str]) -> Iterator[list[str]]:
    """The words of each document."""
    return map(_WORD.findall, iterator)


class CategoricalVocabulary:
    """Numbers words from 1, as they come. 0 stands for all that it has not seen once it is frozen."""

    def __init__(self, unknown_token: str = "<UNK>", support_reverse: bool = True) -> None:
        self._unknown_token, self._support_reverse = unknown_token, support_reverse
        self._freq: collections.Counter[Any] = collections.Counter()
        self._freeze = False
        self._number([unknown_token])

    def _number(self, words: list[Any]) -> None:
        self._reverse_mapping, self._mapping = words, {word: index for index, word in enumerate(words)}

    def __len__(self) -> int:
        return len(self._mapping)

    def freeze(self, freeze: bool = True) -> None:
        self._freeze = freeze

    def get(self, category: Any) -> int:
        """A word's id. A new word gets the next one, unless the vocabulary is frozen."""
        if category not in self._mapping and not self._freeze:
            self._mapping[category] = len(self._mapping)
            self._reverse_mapping.append(category)
        return self._mapping.get(category, 0)

    def add(self, category: Any, count: int = 1) -> None:
        """Count a word."""
        if self.get(category):
            self._freq[category] += count

    def trim(self, min_frequency: int, max_frequency: int = -1) -> None:
        """Keep the words whose counts lie strictly between the bounds, and number them commonest first."""
        counts, most = self._freq, max_frequency if max_frequency > 0 else np.inf
        kept = [word for word, count in counts.items() if min_frequency < count < most]
        kept.sort(key=lambda word: (-counts[word], isinstance(word, str), word))
        self._number([self._unknown_token, *kept])

    def reverse(self, class_id: int) -> Any:
        """The word that has an id."""
        if not self._support_reverse:
            raise ValueError("this vocabulary was made with support_reverse=False")
        return self._reverse_mapping[class_id]


class VocabularyProcessor:
    """Turns documents into rows of `max_document_length` word ids, cut or padded with zeros."""

    def __init__(
        self,
        max_document_length: int,
        min_frequency: int = 0,
        vocabulary: CategoricalVocabulary | None = None,
        tokenizer_fn: Tokenizer | None = None,
    ) -> None:
        self.max_document_length, self.min_frequency = max_document_length, min_frequency
        self.vocabulary_ = vocabulary or CategoricalVocabulary()
        self._tokenizer = tokenizer_fn or tokenizer

    def fit(self, raw_documents: Iterable[Any], unused_y: Any = None) -> Self:
        """Learn the words, and freeze the vocabulary."""
        for words in self._tokenizer(raw_documents):
            for word in words:
                self.vocabulary_.add(word)
        if self.min_frequency > 0:
            self.vocabulary_.trim(self.min_frequency)
        self.vocabulary_.freeze()
        return self

    def fit_transform(self, raw_documents: Iterable[Any], unused_y: Any = None) -> Iterator[np.ndarray]:
        return self.fit(raw_documents).transform(raw_documents)

    def transform(self, raw_documents: Iterable[Any]) -> Iterator[np.ndarray]:
        """Yields each document's row."""
        for words in self._tokenizer(raw_documents):
            row = np.zeros(self.max_document_length, np.int64)
            for index, word in zip(range(len(row)), words):
                row[index] = self.vocabulary_.get(word)
            yield row

    def reverse(self, documents: Iterable[Iterable[int]]) -> Iterator[str]:
        """Yields each row's words, with spaces between them."""
        return (" ".join(map(self.vocabulary_.reverse, row)) for row in documents)

    def save(self, filename: files.Path) -> None:
        """Write the settings and words as JSON, where 1.15 writes a pickle."""
        saved = {
            "max_document_length": int(self.max_document_length),
            "min_frequency": int(self.min_frequency),
            "has_own_tokenizer": self._tokenizer is not tokenizer,
            "is_frozen": self.vocabulary_._freeze,
            "words": self.vocabulary_._reverse_mapping,
        }
        files.write(filename, json.dumps(saved).encode())

    @classmethod
    def restore(cls, filename: files.Path, tokenizer_fn: Tokenizer | None = None) -> Self:
        """The processor that `save` wrote. One with a tokenizer of its own needs that again."""
        try:
            saved = json.loads(files.read(filename))
            vocabulary = CategoricalVocabulary(saved["words"][0])
            vocabulary._number(saved["words"])
            vocabulary.freeze(saved["is_frozen"])
            processor = cls(saved["max_document_length"], saved["min_frequency"], vocabulary, tokenizer_fn)
            lacks_tokenizer = saved["has_own_tokenizer"] and tokenizer_fn is None
        except (ValueError, LookupError, TypeError):
            raise ValueError(
                f"{filename!s} is not a vocabulary that tensorglass saved. TensorFlow saves pickles, which "
                "can run any code and are not loaded: fit the processor on the same text again"
            ) from None
        if lacks_tokenizer:
            raise ValueError(f"{filename!s} was made with a tokenizer_fn, so restore needs that function too")
        return processor
