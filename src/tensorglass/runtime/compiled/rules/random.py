"""Random ops. The generator and the distributions are the reference's own functions, traced."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from tensorglass.expr import lowering, tracer
from tensorglass.jit import epilogue, repeats, translate
from tensorglass.jit.kernel import KernelBuilder, kernel
from tensorglass.jit.tuned import gathering
from tensorglass.jit.tuned.rows import as_matrix
from tensorglass.jit.tuned.walks import parts
from tensorglass.jit.values import INT64, Value
from tensorglass.jit.views import View
from tensorglass.ops.random import philox, sampling
from tensorglass.runtime.compiled.rules import traces
from tensorglass.runtime.compiled.rules.checks import fail_unless
from tensorglass.runtime.compiled.trace import Stuck, Trace

if TYPE_CHECKING:
    from tensorglass.runtime.compiled.lower import Lowering

DISTRIBUTIONS = {"RandomUniform": philox.uniform, "RandomStandardNormal": philox.normal}
_SAMPLES_PER_ITEM = 4096
_OPERATIONS_PER_SAMPLE = 50


def _interleaved(vectors: list[Value]) -> list[Value]:
    """From a vector for each place in a block, to the samples in the order of the stream."""
    count, lanes = len(vectors), vectors[0].lanes
    pairs = [first.shuffle(range(2 * lanes), second) for first, second in zip(vectors[::2], vectors[1::2])]
    order = [place * lanes + block for block in range(lanes) for place in range(count)]
    return [pairs[0].shuffle(order[i * lanes : (i + 1) * lanes], pairs[-1]) for i in range(count)]


@kernel
def random_samples(
    k: KernelBuilder, distribution: philox.Distribution, dtype: np.dtype, code: epilogue.Code
) -> None:
    """Each lane works out one block of the stream. `position` is the key, then the halves of the counter."""

    def samples_of(key: Any, low: Any, high: Any, offset: Any) -> Any:
        low, high = low + offset, high + (low + offset < low)
        words = philox.philox((low, low >> 32, high, high >> 32), (key, key >> 32))
        return distribution([word.astype(np.uint32) for word in words], dtype)

    formula = lowering.lower(tracer.trace(samples_of, [np.dtype(np.uint64)] * 4))
    position, skipped, out = k.input(np.uint64), k.input(np.uint64)[0], k.output(dtype)
    count, finish = k.integer(), code.bind(k)
    lanes, per_block = k.host.lanes(np.uint32), len(formula.results)
    state = [position[i] for i in range(3)]
    for start in k.range(
        k.begin * _SAMPLES_PER_ITEM, k.minimum(k.end * _SAMPLES_PER_ITEM, count), lanes * per_block
    ):
        offsets = k.vector(range(lanes), np.uint64) + (skipped + (start // per_block).astype(np.uint64))
        for i, samples in enumerate(_interleaved(translate.evaluate(k, formula, [*state, offsets]))):
            first = start + i * lanes
            mask = k.first_lanes(count - first, lanes)
            out.store(first, finish(samples, 0, first, mask), mask)


@traces(*DISTRIBUTIONS)
def draw(trace: Trace, op: Lowering, shape: Any) -> list[Any]:
    if not op.has_plain_outputs:
        raise Stuck("its result is of a type that only NumPy handles")
    return [_samples(trace, op, trace.known(shape), DISTRIBUTIONS[op.node.type], op.node.dtypes[0].numpy)]


@traces("RandomUniformInt")
def draw_integers(trace: Trace, op: Lowering, shape: Any, minval: Any, maxval: Any) -> list[Any]:
    program, sizes, low, high = trace.program, trace.known(shape), trace.view(minval), trace.view(maxval)
    if low.ndim or high.ndim or not sampling.count_of(sizes):
        raise Stuck("its limits are not scalars, or it draws nothing")
    with op.explaining_failures(trace, [sizes, low, high]):
        program.call(fail_unless(), program.map(np.less, low, high))
    bits = _samples(trace, op, sizes, philox.bits, np.dtype(f"u{low.dtype.itemsize}"))
    return [program.map(_between, bits, low, high)]


@kernel
def shuffled_numbers(k: KernelBuilder) -> None:
    """Fisher and Yates's shuffle of `numbers`, which takes a word for each but the last."""
    numbers, words, count = k.output(INT64), k.input(np.uint32), k.integer()
    for i in k.range(count - 1):
        other = i + (words[i] % (count - i).astype(np.uint32)).astype(INT64)
        numbers[i], numbers[other] = numbers[other], numbers[i]


@traces("RandomShuffle")
def shuffle(trace: Trace, op: Lowering, value: Any) -> list[Any]:
    program, rows = trace.program, trace.view(value)
    if rows.size <= 1 or rows.shape[0] <= 1:
        return [trace.snapshot(rows)]
    count = rows.shape[0]
    words = _samples(
        trace, op, np.array([count - 1], object), philox.bits, np.dtype(np.uint32), parts(count - 1, 4)
    )
    order = program.copy(program.counting(count, INT64))
    program.call(shuffled_numbers(), order, words, count)
    return [gathering.picked(program, as_matrix(program, rows), order, rows.shape)]


def _between(bits: Any, low: Any, high: Any) -> Any:
    return (bits % (high - low).astype(bits.dtype)).astype(low.dtype) + low


def _samples(
    trace: Trace,
    op: Lowering,
    sizes: np.ndarray,
    distribution: philox.Distribution,
    dtype: np.dtype,
    blocks: int | None = None,
) -> View:
    program, count = trace.program, sampling.count_of(sizes)
    position, blocks = program.bound([3], np.uint64), blocks or count * philox.BLOCKS_PER_SAMPLE
    skipped = program.constant(0, np.uint64)
    if loop := program.loop:  # A run takes the blocks for all turns at once.
        if trace.loop_depth:
            raise Stuck("it draws more than once in a turn")
        skipped, blocks = repeats.scalar(program, blocks * loop.turn, skipped.dtype), blocks * loop.count
    trace.draws.append((sampling.stream_of(op.context), blocks, position))

    def emit(out: View, finish: epilogue.Epilogue) -> None:
        generate = random_samples(distribution, dtype, finish.code)
        items, work = parts(count, _SAMPLES_PER_ITEM), count * _OPERATIONS_PER_SAMPLE
        program.call(generate, position, skipped, out, count, *finish.arguments, items=items, work=work)

    return program.reshape(program.produce([count], dtype, [position, skipped], emit), sizes.tolist())
