"""Each matrix product's and convolution's share of one core's peak, which is measured here too.

    python benchmarks/peak.py [WORD]

Operations are counted as the direct method would do them, so Winograd's convolution can pass 100%.
`TENSORGLASS_ISA=avx2` measures the narrower vectors. A word picks the rows whose names contain it.
"""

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


def gigaflops(operations, build, *shapes, constants=()):
    """The best rate of a compiled function, by this thread's clock."""
    arrays = [aligned(np.random.default_rng(0).standard_normal(shape, FLOAT)) for shape in shapes]
    function = Compiled(build, *arrays, constants=constants)
    function(*arrays)
    number = max(1, 20_000_000 // operations)
    seconds = min(timeit.repeat(function.frame.run, timer=time.thread_time, number=number, repeat=15))
    return operations * number / seconds / 1e9


def product_rows(rows, depth, columns, transposed):
    flags = {f"transpose_{name}": name == transposed for name in "ab"}
    shapes = (
        (depth, rows) if flags["transpose_a"] else (rows, depth),
        (columns, depth) if flags["transpose_b"] else (depth, columns),
    )
    name = f"matmul {rows}x{depth}x{columns}" + (f", {transposed} transposed" if transposed else "")
    yield (
        name,
        lambda: gigaflops(
            2 * rows * depth * columns, lambda *inputs: matmul.matmul(*inputs, **flags), *shapes
        ),
    )


def convolution_rows(images, size, channels, filters, taps, stride):
    """The forward pass has constant weights, as in a frozen graph."""
    ops, attrs = convolution if filters else depthwise, {"strides": (1, stride, stride, 1), "padding": "SAME"}
    x, filter = (images, size, size, channels), (taps, taps, channels, filters or 1)
    y = (images, size // stride, size // stride, filters or channels)
    operations = 2 * int(np.prod(y[:3]) * np.prod(filter))
    kind = "conv" if filters else "depthwise"
    name = f"{kind} {taps}x{taps}/{stride} {images}x{size}x{size}x{channels}->{y[3]}"
    yield (
        name,
        lambda: gigaflops(
            operations, lambda *inputs: ops.convolution(*inputs, attrs=attrs), x, filter, constants=[1]
        ),
    )
    if images > 1:
        yield (
            f"{name}, to input",
            lambda: gigaflops(
                operations, lambda p, w, dy: ops.input_gradient(p, np.array(x), w, dy, attrs=attrs), filter, y
            ),
        )
        yield (
            f"{name}, to filter",
            lambda: gigaflops(
                operations,
                lambda p, x, dy: ops.filter_gradient(p, x, np.array(filter), dy, attrs=attrs),
                x,
                y,
            ),
        )


def main(word=""):
    peak = gigaflops(2 * SUMS * STEPS * host.current().lanes(FLOAT), call_multiply_adds)
    print(f"{'peak, ' + host.current().name:46}{peak:6.0f} GFLOP/s")
    for rows, cases in (product_rows, PRODUCTS), (convolution_rows, CONVOLUTIONS):
        for name, measure in (row for case in cases for row in rows(*case) if word in row[0]):
            rate = measure()
            print(f"{name:46}{rate:6.0f} GFLOP/s {rate / peak:6.0%}")


if __name__ == "__main__":
    main(*sys.argv[1:])
