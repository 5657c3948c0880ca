"""Softmax, the losses and the normalizations, against the reference kernels."""

import numpy as np
import pytest
from jit.tuned_checking import builder, check, declines, normal, on_each_target

from tensorglass.jit.executable import Compiled, KernelFailure
from tensorglass.ops.nn import batch_norm, local_response, losses, softmax


@on_each_target
@pytest.mark.parametrize("shape", [(7, 45), (3, 1), (0, 5)])
def test_softmax_and_losses(isa, dtype, shape):
    logits = 30 * normal(dtype, *shape)
    for op in softmax.Softmax, softmax.LogSoftmax, losses.L2Loss:
        check(op, logits, isa=isa)
    check(softmax.SoftmaxCrossEntropyWithLogits, logits, np.abs(normal(dtype, *shape)), isa=isa)
    if logits.size:
        logits[:, 1:2] = -np.inf
        check(
            softmax.SparseSoftmaxCrossEntropyWithLogits, logits, np.arange(shape[0]) * 5 % shape[1], isa=isa
        )


def test_a_label_out_of_range_fails():
    arrays = normal("f", 2, 3), np.array([0, 3])
    with pytest.raises(KernelFailure):
        Compiled(builder(softmax.SparseSoftmaxCrossEntropyWithLogits, arrays, {}), *arrays)(*arrays)


@pytest.mark.parametrize("is_training", [False, True])
@pytest.mark.parametrize("layout", ["NHWC", "NCHW"])
def test_batch_norm(is_training, layout):
    x, (scale, offset, mean, variance) = normal("f", 3, 19, 5, 19) + 5, np.abs(normal("f", 4, 19)) + 0.5
    attrs = {"is_training": is_training, "data_format": layout}
    check(batch_norm.FusedBatchNorm, x, scale, offset, mean, variance, exponential_avg_factor=0.25, **attrs)
    check(batch_norm.FusedBatchNormV3, x, scale, offset, mean, variance, constants=[1, 2, 3, 4], **attrs)
    check(batch_norm.FusedBatchNormGradV3, np.cos(x), x, scale, mean, variance, np.float32(0), **attrs)
    assert declines(batch_norm.FusedBatchNorm, x, scale[1:], offset, mean, variance, **attrs)


@pytest.mark.parametrize("layout", ["NHWC", "NCHW"])
def test_moments_of_a_large_batch_keep_their_precision(layout):
    """One channel is far from zero, one differs in the examples that are sampled, and one is constant."""
    x, ones = normal("f", 32, 32, 32, 5), np.ones(5, np.float32)
    x[..., 0] += 1000
    x[:2, ..., 1] += 1000
    x[..., 2] = 0.1
    arrays = x if layout == "NHWC" else x.transpose(0, 3, 1, 2), ones, ones, ones[:0], ones[:0]
    build = builder(batch_norm.FusedBatchNorm, arrays, {"data_format": layout})
    _, mean, variance, *_ = Compiled(build, *arrays)(*arrays)
    np.testing.assert_allclose(mean, x.mean((0, 1, 2), np.float64), rtol=1e-5, atol=1e-6)
    np.testing.assert_allclose(variance, x.var((0, 1, 2), np.float64, ddof=1), rtol=5e-5, atol=1e-18)


@pytest.mark.parametrize("beta", [0.75, 0.6])
def test_local_response(beta):
    x, attrs = normal("f", 2, 3, 4, 21), {"depth_radius": 2, "alpha": 0.3, "beta": beta}
    check(local_response.LRN, x, **attrs)
    check(local_response.LRNGrad, np.cos(x), x, np.sin(x), **attrs)
