"""Batch normalization and its gradient. They are maps and sums, which fuse with their neighbours."""

import math

import numpy as np

from tensorglass.graph.registry import OpDef
from tensorglass.jit.program import Program
from tensorglass.jit.tuned.registry import replaces
from tensorglass.jit.tuned.walks import parts
from tensorglass.jit.views import View

_WORTH_ONE_PASS = 512 << 10  # Bytes.
_FEWEST_EXAMPLES = 4


def _channels_last(x: View, data_format: str) -> View:
    return x.transpose((0, 2, 3, 1)) if data_format == "NCHW" else x


def _in_format(x: View, data_format: str) -> View:
    return x.transpose((0, 3, 1, 2)) if data_format == "NCHW" else x


def _fit(x: View, data_format: str, *vectors: View) -> bool:
    if x.ndim != 4 or not x.size:
        return False
    return all((v.shape, v.dtype) == (_channels_last(x, data_format).shape[3:], x.dtype) for v in vectors)


def _channel_sums(program: Program, x: View) -> View:
    return program.reduce(np.add, x, range(3))


def _times(program: Program, x: View, number: float) -> View:
    """The number is an argument of the machine code, which therefore serves every value of it."""
    return program.map(np.multiply, x, program.constant(number, x.dtype))


def _over(program: Program, x: View, count: int) -> View:
    return program.map(np.divide, x, program.constant(count, x.dtype))


def _means(program: Program, x: View) -> View:
    return _over(program, _channel_sums(program, x), math.prod(x.shape[:3]))


def _mean_and_squares(program: Program, x: View) -> tuple[View, View]:
    """Each channel's mean, and the sum of the squared differences from it.

    A large batch is read only once, and measured from the mean of its first sixteenth. That is at most four
    deviations from the true mean, so correcting the squares afterwards cancels no more than four bits.
    """
    is_large = x.is_fixed and x.size * x.dtype.itemsize >= _WORTH_ONE_PASS and x.shape[0] >= _FEWEST_EXAMPLES
    guess = _means(program, x.part(0, 0, parts(x.shape[0], 16)) if is_large else x)
    differences = program.map(np.subtract, x, guess)
    squares = _channel_sums(program, program.map(np.square, differences))
    if not is_large:
        return guess, squares
    error, count = _means(program, differences), program.constant(math.prod(x.shape[:3]), x.dtype)
    return program.map(
        lambda guess, error, squares, count: (guess + error, np.maximum(squares - count * error * error, 0)),
        *(guess, error, squares, count),
    )


def _inverse_deviation(program: Program, variance: View, epsilon: float) -> View:
    return program.map(
        lambda v, epsilon: 1 / np.sqrt(v + epsilon), variance, program.constant(epsilon, variance.dtype)
    )


def _with_reserves(program: Program, definition: OpDef, outputs: list[View]) -> list[View]:
    """Fills the outputs that only cuDNN has a use for."""
    return outputs + [program.constant(0, outputs[1].dtype)] * (
        len(definition.signature.outputs) - len(outputs)
    )


@replaces("FusedBatchNorm", "FusedBatchNormV2", "FusedBatchNormV3")
def normalize(
    program: Program, x: View, scale: View, offset: View, mean: View, variance: View,
    *, epsilon: float, data_format: str, is_training: bool, exponential_avg_factor: float, definition: OpDef,
) -> list[View] | None:  # fmt: skip
    """Scales and shifts each channel, by the batch's moments or by the given ones."""
    given = [mean, variance] if not is_training or exponential_avg_factor != 1 else []
    if not _fit(x, data_format, scale, offset, *given):
        return None
    x, reported = _channels_last(x, data_format), given
    if is_training:
        count = x.size // scale.size
        mean, squares = _mean_and_squares(program, x)
        variance = _over(program, squares, count)
        reported = [mean, _over(program, squares, max(count - 1, 1))]
        for i, old in enumerate(given):
            new = _times(program, reported[i], exponential_avg_factor)
            reported[i] = program.map(np.add, _times(program, old, 1 - exponential_avg_factor), new)
    factor = program.map(np.multiply, scale, _inverse_deviation(program, variance, epsilon))
    y = program.map(lambda x, mean, factor, offset: (x - mean) * factor + offset, x, mean, factor, offset)
    return _with_reserves(program, definition, [_in_format(y, data_format), *reported, mean, variance])


@replaces("FusedBatchNormGrad", "FusedBatchNormGradV2", "FusedBatchNormGradV3")
def gradient(
    program: Program, grad: View, x: View, scale: View, mean: View, variance: View, *_: View,
    epsilon: float, data_format: str, is_training: bool, definition: OpDef,
) -> list[View] | None:  # fmt: skip
    """One pass over the images makes both sums, and a second the gradient for `x`."""
    if grad.shape != x.shape or not _fit(x, data_format, scale, mean, variance):
        return None
    grad, x = _channels_last(grad, data_format), _channels_last(x, data_format)
    inverse = _inverse_deviation(program, variance, epsilon)
    moment = _channel_sums(program, program.map(lambda grad, x, mean: grad * (x - mean), grad, x, mean))
    to_offset, to_scale = _channel_sums(program, grad), program.map(np.multiply, moment, inverse)
    if is_training:
        count = x.size // scale.size
        level = _over(program, to_offset, count)
        slope = _over(program, program.map(np.multiply, to_scale, inverse), count)
        grad = program.map(
            lambda grad, level, x, mean, slope: grad - level - (x - mean) * slope, grad, level, x, mean, slope
        )
    to_x = program.map(np.multiply, grad, program.map(np.multiply, scale, inverse))
    return _with_reserves(program, definition, [_in_format(to_x, data_format), to_scale, to_offset])
