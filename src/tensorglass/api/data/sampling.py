"""Mixing several datasets, by choice or at random."""

from __future__ import annotations

import functools
from collections.abc import Sequence
from typing import Any

from tensorglass.api.data import arguments, specs
from tensorglass.api.data.dataset import Dataset
from tensorglass.graph import dims, dtypes
from tensorglass.graph.conversion import convert_to_tensor
from tensorglass.graph.tensor import Tensor, TensorLike
from tensorglass.ops.array import shaping
from tensorglass.ops.data import ordering, sources
from tensorglass.ops.math import transcendental
from tensorglass.ops.random import stateless

_NUMBER = specs.TensorSpec((), dtypes.int64)


class RandomDataset(Dataset):
    """Random numbers, without end."""

    def __init__(self, seed: TensorLike = None) -> None:
        super().__init__(sources.RandomDataset(*arguments.seed_pair(seed), **specs.attrs(_NUMBER)), _NUMBER)


def choose_from_datasets(datasets: Sequence[Dataset], choice_dataset: Dataset) -> Dataset:
    """For each number in `choice_dataset`, the next element of that dataset."""
    if not _NUMBER.is_compatible_with(choice_dataset.element_spec):
        raise TypeError("the choices must be int64 scalars")
    spec = functools.reduce(specs.covering, [one.element_spec for one in datasets])
    chosen = choice_dataset._then(
        ordering.DirectedInterleaveDataset, [one._variant_tensor for one in datasets], spec=spec
    )
    return Dataset(chosen._variant_tensor, spec, [chosen, *datasets])


def sample_from_datasets(
    datasets: Sequence[Dataset], weights: Any = None, seed: TensorLike = None
) -> Dataset:
    """Each element from a dataset picked at random. The weights are a vector, or a dataset of vectors."""

    def logits_of(vector: TensorLike) -> Tensor:
        vector = convert_to_tensor(vector, name="weights")
        dims.merge(vector.dims, (len(datasets),))
        return shaping.expand_dims(transcendental.log(vector, name="logits"), 0)

    def pick(logits: Tensor, seeds: Tensor) -> Tensor:
        return shaping.squeeze(stateless.stateless_multinomial(logits, 1, seeds), [0, 1])

    if isinstance(weights, Dataset):
        all_logits = weights.map(logits_of)
    else:
        logits = [[1.0] * len(datasets)] if weights is None else logits_of(weights)
        if len(datasets) == 1:
            return datasets[0]
        all_logits = Dataset.from_tensors(logits).repeat()
    return choose_from_datasets(datasets, Dataset.zip((all_logits, RandomDataset(seed).batch(2))).map(pick))
