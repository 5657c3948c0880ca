"""The algebra of Winograd's convolution, and the code that applies its small matrices to squares of pixels.

Multiplying two polynomials convolves their coefficients. It can also be done by evaluating both at n points,
multiplying the n pairs of values, and interpolating. Transposed, that gives m outputs of a filter with r taps
from n = m + r - 1 multiplications instead of m * r (Lavin and Gray, 2016):

    outputs = spread.T @ ((taps @ filter) * (pixels @ inputs))

In two dimensions each matrix is applied along both axes: 36 multiplications then do the work of 144.
"""

import functools
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from tensorglass.jit.builder import Builder
from tensorglass.jit.values import Value

Matrix = tuple[tuple[float, ...], ...]

# The last point is always infinity. These round several times less than the usual 0, 1, -1, 2, -2.
_POINTS = {1: (), 4: (0, 1, -1), 6: (0, 0.625, -0.625, 1.5, -1.5)}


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


def transposed(matrix: Matrix) -> Matrix:
    """Rows for columns."""
    return tuple(zip(*matrix))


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
        total = k.fma(vector, weight, total)
    return total


def transform(
    k: Builder, down: Matrix, across: Matrix, dtype: np.dtype, load: Callable[[int, Value], Value]
) -> Iterator[tuple[Value, int, Value]]:
    """Each (row, column, vector) of `down @ square @ across.T`, where `load(row, column)` gives the square.

    A vector holds different channels, which never mix, so this is plain arithmetic with no shuffles.
    """
    lanes, width = k.host.lanes(dtype), len(across[0])
    halfway = k.local_array(dtype, len(down) * width * lanes)
    for column in k.range(width):
        vectors = [load(row, column) for row in range(len(down[0]))]
        for i, weights in enumerate(down):
            halfway.store((i * width + column) * lanes, _combine(k, weights, vectors))
    for row in k.range(len(down)):
        vectors = [halfway.load((row * width + j) * lanes, lanes) for j in range(width)]
        for j, weights in enumerate(across):
            yield row, j, _combine(k, weights, vectors)
