"""Every op that has a compiled form, in a session that compiles, against its reference kernel."""

import numpy as np
import pytest
from registry import samples

import tensorglass as tf
from tensorglass.graph import registry
from tensorglass.jit.tuned.registry import all_tuned
from tensorglass.runtime.compiled import composites
from tensorglass.runtime.compiled.elementwise import formula_op

COMPILED = [
    name
    for name in samples.pure_ops()
    if registry.OPS[name].elementwise or name in {*all_tuned(), *composites.OPS}
]
UPDATES = [
    name for name, op in registry.all_ops().items() if "Apply" in name and op.writes and formula_op(op)
]


@pytest.mark.parametrize("name", COMPILED)
def test_compiled_form_agrees_with_the_reference(name, monkeypatch):
    monkeypatch.setenv("TENSORGLASS_JIT", "always")
    chosen = samples.of(name)[:2]
    assert chosen, f"no sample of {name}: add one to examples.py"
    for sample in chosen:
        # Floats are fed, and so is the first input, or the op would be folded. Axes and sizes stay constant.
        fed = [x.dtype.kind in "fc" or not index for index, x in enumerate(sample.inputs)]
        inputs = [
            tf.placeholder(dtype, x.shape) if is_fed else tf.constant(x, dtype)
            for x, dtype, is_fed in zip(sample.inputs, sample.input_dtypes, fed)
        ]
        feeds = {tensor: x.copy() for tensor, x, is_fed in zip(inputs, sample.inputs, fed) if is_fed}
        with tf.Session() as session:
            results = session.run(list(sample.build(inputs).outputs), feeds)
        for got, want in zip(results, sample.run(), strict=True):
            samples.assert_agree(np.asarray(got, want.dtype), want)
        for tensor, x in zip(inputs, sample.inputs):
            np.testing.assert_array_equal(feeds.get(tensor, x), x)


def updated_state(definition):
    """Each input after two steps of an optimizer's op, from seeded values."""
    random, state, inputs = np.random.default_rng(0), [], []
    with tf.Graph().as_default(), tf.Session() as session:
        for arg in definition.signature.inputs:
            is_resource = arg.dtype is tf.resource
            value = random.uniform(0.1, 0.9, () if arg.form == "Scalar" else (3, 7)).astype(np.float32)
            value = np.int64(3) if arg.dtype is tf.int64 else value
            state.append(tf.Variable(-value if arg.name == "lr_power" else value, use_resource=is_resource))
            inputs.append(state[-1].handle if is_resource else state[-1])
        step = tf.group(definition(*inputs, name="step"))
        session.run(tf.global_variables_initializer())
        before = session.run(state)
        session.run(step)
        session.run(step)
        after = session.run(state)
    for arg, old, new in zip(definition.signature.inputs, before, after):
        assert np.array_equal(old, new) != (arg.is_ref or arg.dtype is tf.resource), arg.name
    return after


@pytest.mark.parametrize("name", UPDATES)
def test_compiled_update_agrees_with_the_reference_and_writes_only_its_variables(name, monkeypatch):
    results = []
    for mode in ("always", "off"):
        monkeypatch.setenv("TENSORGLASS_JIT", mode)
        results.append(updated_state(registry.OPS[name]))
    for got, want in zip(*results):
        samples.assert_agree(got, want)
