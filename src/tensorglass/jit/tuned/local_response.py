"""Local response normalization. A sum over nearby channels is a sum of shifted views of one padded array."""

import functools
from collections.abc import Callable

import numpy as np

from tensorglass.jit.program import Program
from tensorglass.jit.tuned.registry import replaces
from tensorglass.jit.views import View

_MAX_RADIUS = 8


def _nearby_sums(program: Program, x: View, radius: int) -> View:
    padded = program.pad(x, [(0, 0)] * 3 + [(radius, radius)])
    shifted = (padded.along(3, start, start + x.shape[3]) for start in range(2 * radius + 1))
    return functools.reduce(functools.partial(program.map, np.add), shifted)


def _norm(program: Program, x: View, radius: int, bias: float, alpha: float) -> View:
    return program.map(
        lambda sums: bias + alpha * sums, _nearby_sums(program, program.map(np.square, x), radius)
    )


def _scaling(beta: float) -> Callable[[np.ndarray, np.ndarray], np.ndarray]:
    """`x * norm ** -beta`. AlexNet's exponent takes two square roots, where a power takes a logarithm."""
    if beta == 0.75:
        return lambda x, norm: x / np.sqrt(norm * np.sqrt(norm))
    return lambda x, norm: x * norm**-beta


@replaces("LRN")
def normalize(
    program: Program, x: View, *, depth_radius: int, bias: float, alpha: float, beta: float
) -> View | None:
    """Divides by a power of the nearby channels' energy."""
    if x.ndim != 4 or not 0 <= depth_radius <= _MAX_RADIUS:
        return None
    return program.map(_scaling(beta), x, _norm(program, x, depth_radius, bias, alpha))


@replaces("LRNGrad")
def gradient(
    program: Program,
    grad: View,
    x: View,
    y: View,
    *,
    depth_radius: int,
    bias: float,
    alpha: float,
    beta: float,
) -> View | None:
    """Each channel's own share, less its effect on its neighbours' norms."""
    if x.ndim != 4 or not 0 <= depth_radius <= _MAX_RADIUS or not grad.shape == x.shape == y.shape:
        return None
    norm = _norm(program, x, depth_radius, bias, alpha)
    effects = _nearby_sums(
        program, program.map(lambda grad, y, norm: grad * y / norm, grad, y, norm), depth_radius
    )
    own = program.map(_scaling(beta), grad, norm)
    return program.map(lambda own, x, effects: own - 2 * alpha * beta * x * effects, own, x, effects)
