"""An op that is declared element-wise must be so: fusion relies on it."""

import itertools

import numpy as np
import pytest
from registry import samples

import tensorglass as tf
from tensorglass.graph import registry

# These take inputs of one shape. The others broadcast.
NO_BROADCASTING = {"AddN", "Select", "Betainc"}

ELEMENTWISE = [name for name in samples.pure_ops() if registry.OPS[name].elementwise]
HARD_VALUES = [0.0, -0.0, 1.0, -1.0, 0.5, -2.5, 1e-30, 90.0, -90.0, np.inf, -np.inf, np.nan]


def seeded_values(random, shape, dtype):
    if dtype.kind in "fc":
        return np.asarray(random.choice(HARD_VALUES, shape), dtype.numpy)
    return np.asarray(
        random.integers(0 if dtype.is_bool else 1, 2 if dtype.is_bool else 6, shape), dtype.numpy
    )


def calls(name):
    """The op at each of the common dtypes that it takes."""
    definition = registry.OPS[name]
    signature = definition.signature
    for dtype in (tf.float16, tf.float32, tf.float64, tf.complex64, tf.int32, tf.uint8, tf.bool):
        attrs = {"N": 2, "DstT": tf.float32} | signature.defaults
        attrs |= {arg.type_attr: dtype for arg in signature.inputs if arg.type_attr}
        if all(attrs[key] in attr.allowed for key, attr in signature.attrs.items() if attr.allowed):
            yield samples.Sample(definition, attrs, [])


@pytest.mark.parametrize("name", ELEMENTWISE)
def test_each_element_is_computed_as_if_alone(name):
    random, checked = np.random.default_rng(0), 0
    is_rigid = name in NO_BROADCASTING or registry.OPS[name].infer is registry.same_shape
    layouts = [[(6,)], [()], [(0, 2)]] + ([] if is_rigid else [[(2, 1), (3,)], [(), (2,)], [(0, 1), (3,)]])
    for call, shapes in itertools.product(calls(name), layouts):
        inputs = [
            seeded_values(random, shape, dtype)
            for shape, dtype in zip(itertools.cycle(shapes), call.input_dtypes)
        ]
        outputs, stretched = call.run(inputs), np.broadcast_arrays(*inputs)
        assert all(y.shape == stretched[0].shape for y in outputs)
        for index in np.ndindex(stretched[0].shape):
            for y, alone in zip(outputs, call.run([np.asarray(x[index]) for x in stretched])):
                np.testing.assert_allclose(y[index], alone, rtol=2e-3 if y.itemsize == 2 else 1e-6)
                checked += 1
    assert checked
