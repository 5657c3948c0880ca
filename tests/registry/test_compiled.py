"""Every pure op that has a compiled form, in a session that compiles, against its reference kernel."""

import numpy as np
import pytest
from registry import samples

import tensorglass as tf
from tensorglass.graph import registry
from tensorglass.jit.tuned.registry import all_tuned

COMPILED = [name for name in samples.pure_ops() if registry.OPS[name].elementwise or name in all_tuned()]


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
