"""The algebra of Winograd's convolution, and the code that applies its small matrices to squares of pixels.

Multiplying two polynomials convolves their coefficients. It can also be done by evaluating both at n points,
multiplying the n pairs of values, and interpolating. Transposed, that gives m outputs of a filter with r taps
from n = m + r - 1 multiplications instead of m * r (Lavin and Gray, 2016):

    outputs = spread.T @ ((taps @ filter) * (pixels @ inputs))

In two dimensions each matrix is applied along both axes: 36 multiplications then do the work of 144.
"""

import functools
import operator
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from tensorglass.jit.builder import Builder
from tensorglass.jit.values import Value

Matrix = tuple[tuple[float, ...], ...]
Load = Callable[[int, Value], Value]
Rows = Iterator[tuple[Value, list[Value]]]

# The last point is always infinity. These six round several times less than the usual 0, 1, -1, 2, -2.
_POINTS = {1: (), 4: (0, 1, -1), 6: (0, 0.625, -0.625, 1.5, -1.5), 8: (0, 0.5, -0.5, 1, -1, 2, -2)}
MOST_POINTS = max(_POINTS)


class Rule(NamedTuple):
    """The matrices for one axis. Each has a row for each point."""

    pixels: Matrix
    taps: Matrix
    spread: Matrix

    @property
    def points(self) -> int:
        return len(self.pixels)

    @property
    def outputs(self) -> int:
        return len(self.spread[0])


@functools.cache
def rule(count: int, taps: int) -> Rule:
    """The rule with `count` points for a filter of `taps` taps."""
    points = _POINTS[count]

    def powers(terms: int) -> np.ndarray:
        return np.vstack([np.vander(points, terms, increasing=True), np.eye(terms)[-1]])

    # Lagrange's polynomials, each zero at all points but one. Their divisors go to the filter, once.
    others = [[other for other in points if other != point] for point in points]
    lagrange = [[*np.atleast_1d(np.poly(roots))[::-1], 0][:count] for roots in (*others, points)]
    divisors = [np.prod(np.subtract(point, roots)) for point, roots in zip(points, others)]
    matrices = np.array(lagrange), powers(taps) / np.array([*divisors, 1])[:, None], powers(count - taps + 1)
    return Rule(*(tuple(map(tuple, matrix.tolist())) for matrix in matrices))


def _combine(k: Builder, weights: Sequence[float], vectors: Sequence[Value]) -> Value:
    """A weighted sum. Weights of 0 cost nothing, and a weight of 1 goes first to save a multiplication."""
    terms = sorted((term for term in zip(weights, vectors) if term[0]), key=lambda term: term[0] != 1)
    (weight, total), *rest = terms
    total = total if weight == 1 else total * weight
    for weight, vector in rest:
        total = total + vector if weight == 1 else k.fma(vector, weight, total)
    return total


def _evaluate(k: Builder, matrix: Matrix, vectors: Sequence[Value]) -> list[Value]:
    """`matrix @ vectors`. The rows of two opposite points differ only in the sign of their odd terms."""
    results = [_combine(k, matrix[0], vectors)]
    for row in matrix[1:-1:2]:
        even, odd = (_combine(k, row[parity::2], vectors[parity::2]) for parity in (0, 1))
        results += even + odd, even - odd
    return results if len(matrix) == 1 else [*results, _combine(k, matrix[-1], vectors)]


def _interpolate(k: Builder, matrix: Matrix, vectors: Sequence[Value]) -> list[Value]:
    """`matrix.T @ vectors`. Even results need the sums of opposite points, and odd ones the differences."""
    if len(matrix) == 1:
        return [*vectors]
    pairs = list(zip(vectors[1:-1:2], vectors[2:-1:2]))
    folded = [
        [vectors[0], *(fold(*pair) for pair in pairs), vectors[-1]] for fold in (operator.add, operator.sub)
    ]
    columns = zip(matrix[0], *matrix[1:-1:2], matrix[-1])
    return [_combine(k, column, folded[i % 2]) for i, column in enumerate(columns)]


def to_points(k: Builder, down: Matrix, across: Matrix, dtype: np.dtype, load: Load) -> Rows:
    """Loops over the rows of `down @ square @ across.T`, where `load(row, column)` gives the square."""
    return _along_both_axes(k, _evaluate, down, across, (len(down[0]), len(across[0])), dtype, load)


def from_points(k: Builder, down: Matrix, across: Matrix, dtype: np.dtype, load: Load) -> Rows:
    """The same for `down.T @ square @ across`."""
    return _along_both_axes(k, _interpolate, down, across, (len(down), len(across)), dtype, load)


def _along_both_axes(
    k: Builder, apply: Callable[..., list[Value]], down: Matrix, across: Matrix, shape: tuple[int, int],
    dtype: np.dtype, load: Load,
) -> Rows:  # fmt: skip
    """A vector holds different channels, which never mix, so this is plain arithmetic with no shuffles."""
    lanes, (height, width) = k.host.lanes(dtype), shape
    halfway = k.local_array(dtype, len(down) * width * lanes)
    for column in k.range(width):
        results = apply(k, down, [load(row, column) for row in range(height)])
        for i, vector in enumerate(results):
            halfway.store((i * width + column) * lanes, vector)
    for row in k.range(len(results)):
        yield row, apply(k, across, [halfway.load((row * width + j) * lanes, lanes) for j in range(width)])
