"""Each matrix product's and convolution's share of one core's peak, which is measured here too.

    python benchmarks/peak.py [WORD]

Operations are counted as the direct method would do them, so Winograd's convolution can pass 100%.
`TENSORGLASS_ISA=avx2` measures the narrower vectors. A word picks the rows whose names contain it.
"""

import functools
import itertools
import math
import sys
import time
import timeit

import numpy as np

from tensorglass.jit import host
from tensorglass.jit.executable import Compiled, aligned
from tensorglass.jit.kernel import kernel
from tensorglass.jit.tuned import convolution, depthwise, matmul

FLOAT = np.dtype(np.float32)
SUMS, STEPS = 12, 200_000

# Rows, depth and columns, and which matrix is stored transposed.
PRODUCTS = [
    (1024, 1024, 1024, ""), (1024, 1024, 1024, "a"), (128, 2048, 4096, ""), (128, 784, 256, ""),
    (512, 128, 512, ""), (512, 512, 128, ""), (512, 512, 128, "a"), (512, 512, 128, "b"),
    (20, 650, 2600, ""), (20, 2600, 650, "b"), (650, 20, 2600, "a"),
    (1000, 20, 20, ""), (1000, 20, 20, "a"), (64, 64, 64, ""), (1, 1024, 1024, ""), (1024, 1024, 1, ""),
]  # fmt: skip
# Images, their size, channels, filters (0 for depthwise), the window's size, and the stride.
CONVOLUTIONS = [
    (1, 224, 3, 64, 7, 2), (1, 56, 64, 64, 3, 1), (1, 14, 256, 256, 3, 1), (1, 28, 128, 256, 3, 2),
    (1, 14, 512, 512, 1, 1), (64, 28, 1, 32, 5, 1), (64, 14, 32, 64, 5, 1), (32, 32, 16, 16, 3, 1),
    (32, 16, 64, 128, 5, 2), (1, 112, 32, 0, 3, 1), (1, 56, 128, 0, 3, 2), (1, 14, 512, 0, 3, 1),
]  # fmt: skip


@kernel
def multiply_adds(k):
    """Independent multiply-adds in registers, and nothing else."""
    out, lanes = k.output(FLOAT), k.host.lanes(FLOAT)
    factor, *totals = (k.variable(out.load(i * lanes, lanes)) for i in range(SUMS + 1))
    for _ in k.range(STEPS):
        for total in totals:
            total.value = k.fma(factor.value, factor.value, total.value)
    for i, total in enumerate(totals):
        out.store(i * lanes, total.value)


def call_multiply_adds(program):
    out = program.full([(SUMS + 1) * program.host.lanes(FLOAT)], 1, FLOAT)
    program.call(multiply_adds(), out)
    return out


def gigaflops(operations, build, shapes, constants=()):
    """The best rate of a compiled function, by this thread's clock."""
    arrays = [aligned(np.random.default_rng(0).standard_normal(shape, FLOAT)) for shape in shapes]
    function = Compiled(build, *arrays, constants=constants)
    function(*arrays)
    number = max(1, 20_000_000 // operations)
    seconds = min(timeit.repeat(function.frame.run, timer=time.thread_time, number=number, repeat=15))
    return operations * number / seconds / 1e9


def products():
    """The name of each case, and the arguments of `gigaflops` for it."""
    for rows, depth, columns, transposed in PRODUCTS:
        build = functools.partial(matmul.matmul, transpose_a=transposed == "a", transpose_b=transposed == "b")
        a = (depth, rows) if transposed == "a" else (rows, depth)
        b = (columns, depth) if transposed == "b" else (depth, columns)
        name = f"matmul {rows}x{depth}x{columns}" + (f", {transposed} transposed" if transposed else "")
        yield name, 2 * rows * depth * columns, build, [a, b]


def convolutions(images, size, channels, filters, taps, stride):
    """The same. The forward pass has constant weights, as in a frozen graph."""
    kind, ops = ("conv", convolution) if filters else ("depthwise", depthwise)
    attrs = {"strides": (1, stride, stride, 1), "padding": "SAME"}
    x, filter = (images, size, size, channels), (taps, taps, channels, filters or 1)
    y = (images, size // stride, size // stride, filters or channels)
    name = f"{kind} {taps}x{taps}/{stride} {images}x{size}x{size}x{channels}->{y[3]}"
    operations = 2 * math.prod(y[:3] + filter)

    def to_input(program, weights, grad):
        return ops.input_gradient(program, np.array(x), weights, grad, attrs=attrs)

    def to_filter(program, input, grad):
        return ops.filter_gradient(program, input, np.array(filter), grad, attrs=attrs)

    yield name, operations, functools.partial(ops.convolution, attrs=attrs), [x, filter], [1]
    if images > 1:
        yield f"{name}, to input", operations, to_input, [filter, y]
        yield f"{name}, to filter", operations, to_filter, [x, y]


def main(word=""):
    peak = gigaflops(2 * SUMS * STEPS * host.current().lanes(FLOAT), call_multiply_adds, [])
    print(f"{'peak, ' + host.current().name:46}{peak:6.0f} GFLOP/s")
    for name, *case in itertools.chain(products(), *itertools.starmap(convolutions, CONVOLUTIONS)):
        if word in name:
            rate = gigaflops(*case)
            print(f"{name:46}{rate:6.0f} GFLOP/s {rate / peak:6.0%}")


if __name__ == "__main__":
    main(*sys.argv[1:])
