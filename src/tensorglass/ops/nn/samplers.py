"""Candidate samplers: a few classes to stand for all the wrong ones, and how often each is expected.

Every sampler takes the words of its Philox stream in TensorFlow's order, so it gives the same samples.
"""

from __future__ import annotations

import codecs
import itertools
import math
import threading
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from tensorglass.formats import files
from tensorglass.graph import dims
from tensorglass.graph.dims import Dims
from tensorglass.graph.errors import require
from tensorglass.graph.notation import Array, float32, int32, int64
from tensorglass.graph.registry import op
from tensorglass.graph.state import Context
from tensorglass.graph.tensor import Tensor, TensorLike
from tensorglass.ops.random.philox import unit_double
from tensorglass.ops.random.sampling import seed_attrs, stream_of

Words = Iterator[int]
Candidates = tuple[Array[int64], Array[float32], Array[float32]]
_BLOCKS_PER_CANDIDATE = 512


def _below(limit: int, words: Words, width: int = 32) -> int:
    """A uniform integer. The few lowest values that would bias the remainder are drawn again."""
    least = 0 if limit & (limit - 1) == 0 else (2**width - 1) % limit + 1
    while True:
        value = next(words) if width == 32 else next(words) | next(words) << 32
        if value >= least:
            return value % limit


class _Uniform:
    def __init__(self, classes: int) -> None:
        self.classes = self.possible = classes  # the second counts those that can be drawn

    def draws(self, words: Words) -> Iterator[int]:
        while True:
            yield _below(self.classes, words, 64)

    def probability(self, ids: np.ndarray) -> np.ndarray:
        return np.full(ids.shape, 1 / self.classes)


class _LogUniform(_Uniform):
    def __init__(self, classes: int, at_once: int) -> None:
        super().__init__(classes)
        self.at_once = at_once  # how many draws are worked out together

    def draws(self, words: Words) -> Iterator[int]:
        while True:
            high, low = np.fromiter(words, np.uint32, 2 * self.at_once).reshape(-1, 2).T
            ids = np.exp(unit_double(high, low) * math.log1p(self.classes)).astype(np.int64) - 1
            yield from (ids % self.classes).tolist()

    def probability(self, ids: np.ndarray) -> np.ndarray:
        return np.log((ids + 2.0) / (ids + 1.0)) / math.log1p(self.classes)


class _Learned(_Uniform):
    """Every class starts with a count of one."""

    def __init__(self, classes: int) -> None:
        super().__init__(classes)
        self.running_total = np.arange(1, classes + 1)
        self.lock = threading.Lock()

    def draws(self, words: Words) -> Iterator[int]:
        while True:
            yield int(self.running_total.searchsorted(_below(int(self.running_total[-1]), words), "right"))

    def probability(self, ids: np.ndarray) -> np.ndarray:
        before = np.where(ids > 0, self.running_total[ids - 1], 0)
        return (self.running_total[ids] - before) / self.running_total[-1]

    def observe(self, ids: np.ndarray) -> None:
        self.running_total += np.bincount(ids.ravel(), minlength=self.classes).cumsum()


class _Weighted(_Uniform):
    """Walker's alias method: each of n equal slots holds part of its own class, and the rest of one other."""

    def __init__(self, weights: np.ndarray) -> None:
        super().__init__(len(weights))
        self.possible = int(np.count_nonzero(weights))
        self.probabilities = np.append(weights / weights.cumsum()[-1], 0)  # the last is for unknown ids
        shares = (
            (weights * np.float32(len(weights))).astype(float) / weights.cumsum(dtype=float)[-1]
        ).tolist()
        self.aliases = list(range(len(weights)))
        short = [slot for slot in self.aliases if shares[slot] < 1]
        ample = [slot for slot in self.aliases if shares[slot] >= 1]
        while short and ample:
            taker, giver = short.pop(), ample.pop()
            self.aliases[taker] = giver
            shares[giver] -= 1 - shares[taker]
            (short if shares[giver] < 1 else ample).append(giver)
        self.shares = np.array(shares, np.float32).tolist()

    def draws(self, words: Words) -> Iterator[int]:
        while True:
            unit, slot = (next(words) & 0x7FFFFF) / 2**23, _below(self.classes, words)
            yield slot if unit < self.shares[slot] else self.aliases[slot]

    def probability(self, ids: np.ndarray) -> np.ndarray:
        return self.probabilities[np.where((ids >= 0) & (ids < self.classes), ids, -1)]


def _check_true_classes(true_classes: np.ndarray, num_true: int) -> None:
    require(true_classes.shape[1:] == (num_true,), f"true_classes must be a matrix of {num_true} columns")


def _candidates(sampler: _Uniform, true_classes: np.ndarray, context: Context) -> Candidates:
    count, unique = context.attrs["num_sampled"], context.attrs["unique"]
    _check_true_classes(true_classes, context.attrs["num_true"])
    require(sampler.possible >= (count if unique else 1), f"there are too few classes to draw {count}")
    words = stream_of(context).reserve(count * _BLOCKS_PER_CANDIDATE).words(4 * count)
    draws = sampler.draws(words)
    drawn = list(itertools.islice(draws, count))
    distinct, tries = dict.fromkeys(drawn), count
    while unique and len(distinct) < count:
        context.check_interrupts()
        missing = count - len(distinct)  # It takes at least so many more.
        distinct |= dict.fromkeys(itertools.islice(draws, missing))
        tries += missing

    def expected(ids: np.ndarray) -> np.ndarray:
        chance = sampler.probability(ids).astype(np.float32)
        return chance * count if tries == count else -np.expm1(tries * np.log1p(-chance))

    sampled = np.array(list(distinct) if unique else drawn, np.int64)
    return sampled, expected(true_classes), expected(sampled)


def _candidates_shape(true_classes: Tensor, *, num_true: int, num_sampled: int) -> tuple[Dims, ...]:
    return (num_sampled,), (dims.size(dims.with_rank(true_classes.dims, 2), 0), num_true), (num_sampled,)


_SAMPLER: dict[str, Any] = {
    "outputs": "sampled_candidates true_expected_count sampled_expected_count",
    "shape": _candidates_shape,
    "stateful": True,
}


def uniform_candidate_sampler(
    true_classes: TensorLike,
    num_true: int,
    num_sampled: int,
    unique: bool,
    range_max: int,
    seed: int | None = None,
    name: str | None = None,
) -> Any:
    """(candidates, the expected counts of the true classes, those of the candidates)."""
    return UniformCandidateSampler(
        true_classes, num_true, num_sampled, unique, range_max, **seed_attrs(seed), name=name
    )


@op(**_SAMPLER)
def UniformCandidateSampler(
    true_classes: Array[int64],
    *,
    num_true: int,
    num_sampled: int,
    unique: bool,
    range_max: int,
    seed: int = 0,
    seed2: int = 0,
    context: Context,
) -> Candidates:
    """All of [0, range_max) are equally likely."""
    return _candidates(_Uniform(range_max), true_classes, context)


def log_uniform_candidate_sampler(
    true_classes: TensorLike,
    num_true: int,
    num_sampled: int,
    unique: bool,
    range_max: int,
    seed: int | None = None,
    name: str | None = None,
) -> Any:
    """Candidates from a vocabulary that is sorted by falling frequency."""
    return LogUniformCandidateSampler(
        true_classes, num_true, num_sampled, unique, range_max, **seed_attrs(seed), name=name
    )


@op(**_SAMPLER)
def LogUniformCandidateSampler(
    true_classes: Array[int64],
    *,
    num_true: int,
    num_sampled: int,
    unique: bool,
    range_max: int,
    seed: int = 0,
    seed2: int = 0,
    context: Context,
) -> Candidates:
    """Zipf's law: class k has the chance log((k + 2) / (k + 1)) / log(range_max + 1)."""
    return _candidates(_LogUniform(range_max, num_sampled), true_classes, context)


def learned_unigram_candidate_sampler(
    true_classes: TensorLike,
    num_true: int,
    num_sampled: int,
    unique: bool,
    range_max: int,
    seed: int | None = None,
    name: str | None = None,
) -> Any:
    """Candidates in proportion to how often each class has been true in this session."""
    return LearnedUnigramCandidateSampler(
        true_classes, num_true, num_sampled, unique, range_max, **seed_attrs(seed), name=name
    )


@op(**_SAMPLER)
def LearnedUnigramCandidateSampler(
    true_classes: Array[int64],
    *,
    num_true: int,
    num_sampled: int,
    unique: bool,
    range_max: int,
    seed: int = 0,
    seed2: int = 0,
    context: Context,
) -> Candidates:
    """Draws by the counts of earlier true classes, then counts these."""
    return _learning(true_classes, range_max, context)


@op(**_SAMPLER)
def ThreadUnsafeUnigramCandidateSampler(
    true_classes: Array[int64],
    *,
    num_true: int,
    num_sampled: int,
    unique: bool,
    range_max: int,
    seed: int = 0,
    seed2: int = 0,
    context: Context,
) -> Candidates:
    """The same as LearnedUnigramCandidateSampler."""
    return _learning(true_classes, range_max, context)


def _learning(true_classes: np.ndarray, classes: int, context: Context) -> Candidates:
    require(((true_classes >= 0) & (true_classes < classes)).all(), f"a true class is outside [0, {classes})")
    sampler = context.shared("sampler", lambda: _Learned(classes))
    with sampler.lock:
        result = _candidates(sampler, true_classes, context)
        sampler.observe(true_classes)
    return result


def fixed_unigram_candidate_sampler(
    true_classes: TensorLike,
    num_true: int,
    num_sampled: int,
    unique: bool,
    range_max: int,
    vocab_file: str = "",
    distortion: float = 1.0,
    num_reserved_ids: int = 0,
    num_shards: int = 1,
    shard: int = 0,
    unigrams: Sequence[float] = (),
    seed: int | None = None,
    name: str | None = None,
) -> Any:
    """Candidates by given weights: `unigrams`, or the last field of each line of a CSV file."""
    return FixedUnigramCandidateSampler(
        true_classes,
        num_true,
        num_sampled,
        unique,
        range_max,
        vocab_file,
        distortion,
        num_reserved_ids,
        num_shards,
        shard,
        unigrams,
        **seed_attrs(seed),
        name=name,
    )


@op(**_SAMPLER)
def FixedUnigramCandidateSampler(
    true_classes: Array[int64],
    *,
    num_true: int,
    num_sampled: int,
    unique: bool,
    range_max: int,
    vocab_file: str = "",
    distortion: float = 1.0,
    num_reserved_ids: int = 0,
    num_shards: int = 1,
    shard: int = 0,
    unigrams: Sequence[float] = (),
    seed: int = 0,
    seed2: int = 0,
    context: Context,
) -> Candidates:
    """Draws by the weights to the power `distortion`. The reserved ids come first, and are never drawn."""

    def prepare() -> _Weighted:
        require(bool(vocab_file) != bool(len(unigrams)), "exactly one of vocab_file and unigrams is needed")
        given = np.array(_read_weights(vocab_file) if vocab_file else unigrams, np.float32)
        weights = np.pad(given ** np.float32(distortion), (num_reserved_ids, 0))[shard::num_shards]
        require(len(weights) == range_max, f"range_max is {range_max}, but there are {len(weights)} weights")
        return _Weighted(weights)

    return _candidates(context.shared("sampler", prepare), true_classes, context)


def _read_weights(path: str) -> list[float]:
    lines = files.read(path).removeprefix(codecs.BOM_UTF8).splitlines()
    return [float(line.rpartition(b",")[2]) for line in lines if line.strip()]


def all_candidate_sampler(
    true_classes: TensorLike,
    num_true: int,
    num_sampled: int,
    unique: bool,
    seed: int | None = None,
    name: str | None = None,
) -> Any:
    """Every class, which turns a sampled loss into the full one."""
    return AllCandidateSampler(true_classes, num_true, num_sampled, unique, **seed_attrs(seed), name=name)


@op(**_SAMPLER)
def AllCandidateSampler(
    true_classes: Array[int64],
    *,
    num_true: int,
    num_sampled: int,
    unique: bool,
    seed: int = 0,
    seed2: int = 0,
    context: Context,
) -> Candidates:
    """The classes [0, num_sampled), each expected once."""
    _check_true_classes(true_classes, num_true)
    return np.arange(num_sampled), np.ones(true_classes.shape, np.float32), np.ones(num_sampled, np.float32)


def compute_accidental_hits(
    true_classes: TensorLike,
    sampled_candidates: TensorLike,
    num_true: int,
    seed: int | None = None,
    name: str | None = None,
) -> Any:
    """(rows, places among the candidates, hugely negative logits), where a candidate is a true class."""
    return ComputeAccidentalHits(true_classes, sampled_candidates, num_true, **seed_attrs(seed), name=name)


@op(outputs="indices ids weights")
def ComputeAccidentalHits(
    true_classes: Array[int64],
    sampled_candidates: Array[int64],
    *,
    num_true: int,
    seed: int = 0,
    seed2: int = 0,
) -> tuple[Array[int32], Array[int64], Array[float32]]:
    """Finds the true classes among the candidates. Of equal candidates, only the last is found."""
    _check_true_classes(true_classes, num_true)
    require(sampled_candidates.ndim == 1, "sampled_candidates must be a vector")
    rows, columns = np.isin(true_classes, sampled_candidates).nonzero()
    order = np.argsort(sampled_candidates, kind="stable")
    places = order[sampled_candidates[order].searchsorted(true_classes[rows, columns], "right") - 1]
    return rows.astype(np.int32), places, np.full(len(rows), np.finfo(np.float32).min)


@ComputeAccidentalHits.shape_rule
def _hits_shape(true_classes: Tensor, sampled_candidates: Tensor, *, num_true: int) -> list[Dims]:
    dims.merge(true_classes.dims, (None, num_true))
    dims.with_rank(sampled_candidates.dims, 1)
    return [(None,)] * 3
