"""Every gradient of a pure op against finite differences, along a random direction, in float64 if it can."""

import re

import numpy as np
import pytest
from registry import samples

import tensorglass as tf
from tensorglass.graph import registry

WIDER = {tf.float16: tf.float64, tf.float32: tf.float64, tf.complex64: tf.complex128}

# As in TensorFlow, these have no true derivative: rounding passes gradients straight through, one op refuses,
# and a projection's gradient is only its inverse.
NOT_DERIVATIVES = re.compile("FakeQuant|QuantizeAndDequantize|PreventGradient|ImageProjectiveTransform")

# Inputs that must agree with the others, such as a forward pass's results, or probabilities that sum to 1.
HELD_INPUTS = {
    r"MaxPool(3D)?Grad(Grad)?(V2)?": {0, 1},
    r"FusedBatchNorm(V2|V3)?": {3, 4},  # empty in training, where 1.15 gives each a scalar 0 as its gradient
    r"FusedBatchNormGrad(V2|V3)?": {1, 3, 4},
    r"SoftmaxCrossEntropyWithLogits": {1},
    r"Polygamma": {0},
}

# For ops whose other outputs only carry what the gradient needs, and pass no gradient back.
RESULTS = {
    r"FusedBatchNorm(V2|V3)?|(Sparse)?SoftmaxCrossEntropyWithLogits|CTCLoss": {0},
    r"BlockLSTM|LSTMBlockCell": {1, 6},
    r"GRUBlockCell": {3},
}

DIFFERENTIABLE = [
    name for name in samples.pure_ops() if registry.GRADIENTS.get(name) and not NOT_DERIVATIVES.match(name)
]


def listed(table, sample, default):
    return next((value for key, value in table.items() if re.fullmatch(key, sample.definition.name)), default)


def widened(sample):
    """The sample in double precision, as far as the op's types allow."""
    declared = sample.definition.signature.attrs
    attrs = dict(sample.attrs)
    for name, value in attrs.items():
        if (
            isinstance(value, tf.DType)
            and value in WIDER
            and WIDER[value] in (declared[name].allowed or WIDER.values())
        ):
            attrs[name] = WIDER[value]
    dtypes = sample.definition.signature.input_dtypes(attrs)
    return samples.Sample(
        sample.definition, attrs, [x.astype(dtype.numpy) for x, dtype in zip(sample.inputs, dtypes)]
    )


def noise(random, like):
    real, imaginary = random.uniform(-1, 1, (2, *like.shape))
    return np.asarray(real + 1j * imaginary if like.dtype.kind == "c" else real, like.dtype)


def is_smooth(value):
    return value.dtype.kind in "fc"


def dot(a, b):
    return np.vdot(np.asarray(a, np.complex128), b).real


def symbolic_gradients(sample, upstream):
    """What the op's gradient function gives for each input: an array, or None."""
    with tf.Graph().as_default() as graph:
        op = sample.build([tf.constant(x, dtype) for x, dtype in zip(sample.inputs, sample.input_dtypes)])
        grads = registry.get_gradient_function(op)(
            op, *[tf.constant(g, y.dtype) for g, y in zip(upstream, op.outputs)]
        )
        grads = grads if isinstance(grads, (tuple, list)) else [grads]
        assert len(grads) == len(op.inputs)
        grads = [None if grad is None else tf.convert_to_tensor(grad) for grad in grads]
        values, _ = samples.evaluate(graph)
        if all(grad is None or grad in values for grad in grads):
            return [None if grad is None else values[grad] for grad in grads]
        with tf.Session() as session:  # it has control flow, or else the error to show
            return [None if grad is None else session.run(grad) for grad in grads]


def slope(sample, index, direction, upstream, step):
    def moved(sign):
        inputs = list(sample.inputs)
        inputs[index] = np.asarray(inputs[index] + sign * step * direction, direction.dtype)
        return sum(dot(g, y) for g, y in zip(upstream, sample.run(inputs)) if is_smooth(y))

    return (moved(1) - moved(-1)) / (2 * step)


def is_uncovered(sample):
    """Whether the sample is one that TensorFlow's gradient, and so ours, does not claim to handle."""
    if sample.definition.name == "SoftmaxCrossEntropyWithLogits":
        return not np.allclose(sample.inputs[1].sum(-1), 1)
    if sample.definition.name == "CropAndResize":
        return sample.attrs["method"] == "nearest"
    return sample.attrs.get("fast") is False or sample.attrs.get("cell_clip", 0) > 0


def check(sample, random):
    """Returns how many inputs could be checked."""
    outputs = sample.run()
    is_ordinary = all((np.abs(x) < 1e6).all() for x in [*sample.inputs, *outputs] if is_smooth(x))
    if not is_ordinary or not any(map(is_smooth, sample.inputs)) or is_uncovered(sample):
        return 0
    results = listed(RESULTS, sample, range(len(outputs)))
    upstream = [
        noise(random, y) if is_smooth(y) and i in results else np.zeros_like(y) for i, y in enumerate(outputs)
    ]
    is_double = all(x.real.dtype == np.float64 for x in [*sample.inputs, *outputs] if is_smooth(x))
    step, tolerance = (1e-6, 1e-5) if is_double else (3e-3, 2e-2)
    checked = 0
    for index, (x, grad) in enumerate(zip(sample.inputs, symbolic_gradients(sample, upstream))):
        if grad is not None and is_smooth(x) and index not in listed(HELD_INPUTS, sample, ()):
            assert (grad.shape, grad.dtype) == (x.shape, x.dtype), f"input {index} of {sample}"
            direction = noise(random, x)
            if sample.definition.name == "Cholesky":  # whose input must stay symmetric
                direction = direction + direction.conj().swapaxes(-1, -2)
            expected = slope(sample, index, direction, upstream, step)
            assert dot(grad, direction) == pytest.approx(expected, rel=tolerance, abs=tolerance), (
                f"input {index} of {sample}"
            )
            checked += 1
    return checked


def jittered(sample, random):
    """The sample, moved off the ties and zeros where functions have corners."""
    held = listed(HELD_INPUTS, sample, ())
    inputs = [
        x + np.abs(noise(random, x)) / 20 if is_smooth(x) and i not in held else x
        for i, x in enumerate(sample.inputs)
    ]
    return samples.Sample(sample.definition, sample.attrs, [np.asarray(x) for x in inputs])


@pytest.mark.parametrize("name", DIFFERENTIABLE)
def test_gradient_is_the_derivative(name):
    random = np.random.default_rng(0)
    checked = sum(check(jittered(widened(sample), random), random) for sample in samples.of(name))
    assert checked, f"no usable sample of {name}: add one to examples.py"
