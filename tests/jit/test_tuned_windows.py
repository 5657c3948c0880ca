"""Convolution and pooling, with their gradients, against the reference kernels."""

import numpy as np
import pytest
from jit.tuned_checking import assert_close, builder, check, declines, normal, on_each_target, run_fenced

from tensorglass.jit.executable import Compiled
from tensorglass.ops.nn import average_pooling, convolution, depthwise, max_pooling, morphology

CONV_2D = convolution.Conv2D, convolution.Conv2DBackpropInput, convolution.Conv2DBackpropFilter
CONV_3D = convolution.Conv3D, convolution.Conv3DBackpropInputV2, convolution.Conv3DBackpropFilterV2
DEPTHWISE = (
    depthwise.DepthwiseConv2dNative,
    depthwise.DepthwiseConv2dNativeBackpropInput,
    depthwise.DepthwiseConv2dNativeBackpropFilter,
)
SAME = {"strides": (1, 1, 1, 1), "padding": "SAME"}


def check_with_gradients(ops, isa, dtype, image, filter, **attrs):
    (forward, to_input, to_filter), x, taps = ops, normal(dtype, *image), normal(dtype, *filter)
    grad = normal(dtype, *forward.kernel(x, taps, **attrs).shape)
    check(forward, x, taps, isa=isa, **attrs)
    check(forward, x, taps, isa=isa, constants=[1], **attrs)
    if ops is CONV_2D and any(min(pair) > 1 for pair in zip(attrs["strides"], attrs.get("dilations", ()))):
        assert declines(to_input, image, taps, grad, **attrs)
    else:
        check(to_input, image, taps, grad, isa=isa, **attrs)
    check(to_filter, x, filter, grad, isa=isa, **attrs)


GEOMETRIES = [
    ((3, 3), {}),
    ((1, 1), {"strides": (1, 2, 2, 1)}),
    ((3, 2), {"strides": (1, 2, 3, 1), "padding": "VALID"}),
    ((4, 5), {"strides": (1, 2, 2, 1)}),
    ((3, 3), {"strides": (1, 2, 1, 1), "dilations": (1, 3, 2, 1)}),
    ((3, 2), {"strides": (1, 4, 2, 1), "dilations": (1, 2, 2, 1)}),
    ((13, 1), {}),
    ((2, 3), {"padding": "EXPLICIT", "explicit_paddings": (0, 0, 3, 0, 1, 4, 0, 0)}),
    ((2, 3), {"padding": "EXPLICIT", "explicit_paddings": (0, 0, 7, 0, 1, 9, 0, 0), "strides": (1, 2, 2, 1)}),
]


@on_each_target
@pytest.mark.parametrize(("taps", "attrs"), GEOMETRIES)
def test_geometry(isa, dtype, taps, attrs):
    check_with_gradients(CONV_2D, isa, dtype, (2, 9, 11, 5), (*taps, 5, 7), **SAME | attrs)
    check_with_gradients(DEPTHWISE, isa, dtype, (2, 9, 11, 19), (*taps, 19, 1), **SAME | attrs)
    check_with_gradients(DEPTHWISE, isa, dtype, (2, 9, 11, 64), (*taps, 64, 1), **SAME | attrs)
    check_with_gradients(DEPTHWISE, isa, dtype, (2, 9, 11, 2), (*taps, 2, 1), **SAME | attrs)


@pytest.mark.parametrize(
    ("image", "taps", "attrs"),
    [
        ((2, 12, 40, 1), (3, 40), {"padding": "VALID"}),
        ((2, 7, 7, 9), (7, 7), {"padding": "VALID"}),
        ((2, 8, 6, 9), (7, 5), {"padding": "VALID", "strides": (1, 2, 4, 1)}),
        ((2, 1, 3, 9), (5, 3), {"strides": (1, 1, 3, 1)}),
    ],
)
def test_a_window_that_has_one_place(image, taps, attrs):
    check_with_gradients(CONV_2D, None, np.float32, image, (*taps, image[-1], 3), **SAME | attrs)


def test_a_gradient_that_would_be_mostly_padding_is_left_to_the_reference():
    filter, grad = normal("f", 8, 8, 3, 5), normal("f", 1, 3, 3, 5)
    assert declines(CONV_2D[1], (1, 10, 10, 3), filter, grad, **SAME | {"padding": "VALID"})


@on_each_target
@pytest.mark.parametrize(("channels", "filters"), [(1, 32), (24, 1), (3, 3)])
def test_few_channels(isa, dtype, channels, filters):
    check_with_gradients(CONV_2D, isa, dtype, (4, 17, 16, channels), (5, 5, channels, filters), **SAME)


@on_each_target
@pytest.mark.parametrize(
    ("image", "filter", "padding"),
    [((3, 23, 30, 70), (3, 3, 70, 83), "SAME"), ((2, 14, 13, 70), (5, 5, 70, 83), "VALID")],
)
def test_winograd(isa, dtype, image, filter, padding):
    arrays, attrs = (normal(dtype, *image), normal(dtype, *filter)), SAME | {"padding": padding}
    steps = Compiled(
        builder(convolution.Conv2D, arrays, attrs), *arrays, constants=[1]
    ).frame.executable.steps
    assert [step.kernels[1].name for step in steps] == ["winograd_products"]
    check_with_gradients(CONV_2D, isa, dtype, image, filter, **attrs)


@pytest.mark.parametrize(
    ("image", "taps"), [((1, 7, 7, 96), (3, 3)), ((2, 1, 201, 96), (1, 3)), ((2, 12, 9, 96), (4, 2))]
)
def test_other_shapes_of_winograd(image, taps):
    check_with_gradients(CONV_2D, None, np.float32, image, (*taps, 96, 96), **SAME)


def test_channels_first_volumes_and_multipliers():
    first = {"strides": (1, 1, 2, 1), "padding": "SAME", "data_format": "NCHW"}
    check_with_gradients(CONV_2D, None, np.float32, (2, 5, 9, 11), (3, 3, 5, 7), **first)
    check_with_gradients(DEPTHWISE, None, np.float32, (2, 5, 9, 11), (3, 3, 5, 3), **first)
    check_with_gradients(
        CONV_3D, None, np.float32, (2, 5, 6, 7, 5), (3, 2, 3, 5, 7), strides=(1, 2, 1, 2, 1), padding="SAME"
    )


@pytest.mark.parametrize(("channels", "stride"), [(5, 2), (70, 1)])
def test_an_epilogue_after_transposed_convolution(channels, stride):
    op, attrs = convolution.Conv2DBackpropInput, SAME | {"strides": (1, stride, stride, 1)}
    shape, filter = np.array((2, 14, 18, channels)), normal("f", 3, 3, channels, 70)
    arrays, other = (shape, filter, normal("f", 2, 14 // stride, 18 // stride, 70)), normal("f", *shape)
    build = builder(op, arrays, attrs)
    actual, _ = run_fenced(lambda p, other, *views: p.map(np.add, build(p, *views), other), other, *arrays)
    assert_close(actual, op.kernel(*arrays, **attrs) + other)


@on_each_target
@pytest.mark.parametrize(
    ("size", "stride", "padding", "layout"),
    [(2, 2, "VALID", "NHWC"), (3, 2, "SAME", "NHWC"), (2, 3, "SAME", "NCHW"), (9, 1, "VALID", "NHWC")],
)
def test_pooling(isa, dtype, size, stride, padding, layout):
    def each_axis(spatial, channels):
        return (1, channels, *spatial) if layout == "NCHW" else (1, *spatial, channels)

    attrs = {
        "ksize": each_axis([size] * 2, 1),
        "strides": each_axis([stride] * 2, 1),
        "padding": padding,
        "data_format": layout,
    }
    x = normal(dtype, 2, *each_axis([9, 11], 19)[1:]).round()  # Rounding makes ties.
    y = max_pooling.MaxPool.kernel(x, **attrs)
    check(max_pooling.MaxPool, np.where(x > 2, np.nan, x), isa=isa, **attrs)
    check(max_pooling.MaxPoolGrad, x, y, normal(dtype, *y.shape), isa=isa, **attrs)
    check(average_pooling.AvgPool, x, isa=isa, **attrs)
    check(average_pooling.AvgPoolGrad, x.shape, y, isa=isa, **attrs)


@pytest.mark.parametrize("include_batch_in_index", [False, True])
@pytest.mark.parametrize(("sizes", "strides"), [((2, 2), (2, 2)), ((3, 7), (1, 2)), ((2, 13), (3, 1))])
def test_pooling_with_indices(sizes, strides, include_batch_in_index):
    attrs = {"ksize": (1, *sizes, 1), "strides": (1, *strides, 1), "padding": "SAME"}
    attrs["include_batch_in_index"] = include_batch_in_index
    x = normal("f", 3, 9, 11, 19).round()
    y, indices = max_pooling.MaxPoolWithArgmax.kernel(x, **attrs)
    check(max_pooling.MaxPoolWithArgmax, np.where(x > 2, np.nan, x), **attrs)
    check(max_pooling.MaxPoolGradWithArgmax, x, normal("f", *y.shape), indices, **attrs)


def test_bad_and_empty_inputs_are_left_to_the_reference():
    x, filter = normal("f", 2, 5, 5, 4), normal("f", 3, 3, 4, 2)
    for forward, to_input, to_filter in CONV_2D, DEPTHWISE:
        assert declines(forward, x[:0], filter, **SAME)
        assert declines(forward, x[0], filter, **SAME)
        assert declines(forward, x, filter[:, :, :3], **SAME)
        assert declines(forward, x[:, :1], filter, **SAME | {"padding": "VALID"})
        assert declines(to_input, x.shape, filter, x, **SAME)
        assert declines(to_filter, x, filter.shape, x[:1], **SAME)
    assert declines(max_pooling.MaxPool, x, ksize=(1, 1, 1, 2), strides=(1, 1, 1, 2), padding="SAME")
    assert declines(max_pooling.MaxPoolGrad, x, x, x[:1], ksize=(1, 2, 2, 1), **SAME)


@on_each_target
@pytest.mark.parametrize("padding", ["SAME", "VALID"])
def test_dilation(isa, dtype, padding):
    attrs = {"strides": (1, 2, 1, 1), "rates": (1, 1, 2, 1), "padding": padding}
    check(morphology.Dilation2D, normal(dtype, 2, 9, 11, 19), normal(dtype, 2, 3, 19), isa=isa, **attrs)
