"""The tuned kernels inside whole graphs: their rewrites, patches, the checking mode, and code for Arm."""

import numpy as np
import pytest
from jit.tuned_checking import assert_close, normal

import tensorglass as tf
from tensorglass import glass
from tensorglass.jit import host
from tensorglass.jit.indexing.operands import Rows
from tensorglass.jit.program import Program
from tensorglass.jit.tuned import convolution, crops, depthwise, gathering, matmul, pooling, rows
from tensorglass.ops.nn.convolution import Conv2D


@pytest.fixture
def run(monkeypatch):
    """The results of a second run under one mode, and the names of the rewrites that it used."""

    def run_in(mode, fetches, feed):
        monkeypatch.setenv("TENSORGLASS_JIT", mode)
        with tf.Session() as session:
            session.run(tf.global_variables_initializer())
            session.run(fetches, feed)
            return session.run(fetches, feed), dict(session.plan_for(fetches, feed)[1].all_rewrites())

    return run_in


def fed(*shape):
    x = tf.placeholder(tf.float32, shape)
    return x, {x: normal("f", *shape)}


@pytest.mark.parametrize(("convolve", "channels"), [(tf.nn.conv2d, 3), (tf.nn.depthwise_conv2d, 15)])
def test_batch_norm_folds_into_a_constant_filter(run, convolve, channels):
    (x, feed), statistics = fed(2, 6, 7, 5), np.abs(normal("f", 4, channels)) + 0.5
    convolved = convolve(x, normal("f", 3, 3, 5, 3), [1, 1, 1, 1], "SAME")
    y = tf.nn.fused_batch_norm(convolved, *statistics, is_training=False)[0]
    (expected, _), unfolded = run("always", [y, convolved], feed)
    actual, folded = run("always", y, feed)
    assert_close(actual, expected)
    assert "fold_batch_norm" in folded.keys() - unfolded.keys()


@pytest.mark.parametrize("sizes", [(11,), (9, 10)])
@pytest.mark.parametrize("padding", ["SAME", "VALID"])
def test_space_to_batch_becomes_dilation(run, sizes, padding):
    (x, feed), rank = fed(2, *sizes, 4), len(sizes)
    y = tf.nn.convolution(x, normal("f", *[3] * rank, 4, 5), padding, dilation_rate=[3, 2][:rank])
    (expected, _), kept = run("always", [y, y.op.inputs[0]], feed)
    actual, rewritten = run("always", y, feed)
    assert_close(actual, expected)
    assert "dilate_convolutions" in rewritten.keys() - kept.keys()


@pytest.mark.parametrize("use_resource", [False, True])
@pytest.mark.parametrize("optimizer", ["AdagradOptimizer", "RMSPropOptimizer", "FtrlOptimizer"])
def test_padded_rows_are_not_updated(run, optimizer, use_resource):
    table, ids = tf.Variable(normal("f", 9, 19), use_resource=use_resource), tf.placeholder(tf.int32, [6])
    step = getattr(tf.train, optimizer)(0.1).minimize(tf.reduce_sum(tf.gather(table, ids) ** 2))
    with tf.control_dependencies([step]):
        after, feed = table.read_value() + 0, {ids: [3, 1, 3, 3, 0, 1]}
    (unique,) = (op for op in tf.get_default_graph().get_operations() if op.type == "Unique")
    (expected, distinct), _ = run("off", [after, unique.outputs[0]], feed)
    assert distinct.tolist() == [3, 1, 0]
    for mode in "off", "always":
        actual, rewrites = run(mode, after, feed)
        assert_close(actual, expected)
        assert "pad_distinct_rows" in rewrites
    with pytest.raises(tf.errors.InvalidArgumentError, match="-1"):
        run("always", after, {ids: [3, 1, 3, 3, 0, -1]})


def test_a_training_step_passes_the_checking_mode(run):
    (x, feed), filter = fed(4, 12, 12, 32), tf.Variable(normal("f", 3, 3, 32, 32) / 17)
    y = tf.nn.fused_batch_norm(tf.nn.conv2d(x, filter, 1, "SAME"), tf.ones([32]), tf.zeros([32]))[0]
    y = tf.nn.max_pool(tf.nn.conv2d(tf.tanh(y), filter, 2, "SAME"), 2, 2, "SAME")
    loss = tf.reduce_mean(
        tf.nn.sparse_softmax_cross_entropy_with_logits(labels=[0, 1, 2, 3], logits=tf.reshape(y, [4, -1]))
    )
    fetches = [loss, tf.train.GradientDescentOptimizer(0.01).minimize(loss)]
    assert_close(*(np.asarray(run(mode, fetches, feed)[0][0]) for mode in ("check", "off")))


def test_a_patch_replaces_the_tuned_kernel(run):
    x, feed = fed(1, 4, 4, 2)
    y = tf.nn.conv2d(x, normal("f", 3, 3, 2, 2), 1, "SAME")

    def doubled(input, filter, *, strides, padding):
        return 2 * Conv2D.reference(input, filter, strides=strides, padding=padding)

    plain, _ = run("always", y, feed)
    with glass.patch("Conv2D", doubled):
        assert_close(run("always", y, feed)[0], 2 * plain)


def test_every_kernel_compiles_for_arm():
    attrs = {"strides": (1, 1, 1, 1), "padding": "SAME", "ksize": (1, 2, 2, 1)}
    with host.targeting(host.NEON):
        program = Program()
        shapes = (2, 20, 20, 35), (3, 3, 35, 35), (3, 3, 35, 1), (70, 90), (90, 1), (5, 4)
        x, filter, taps, matrix, column, boxes = (program.bound(shape, "f") for shape in shapes)
        indices = program.bound([5], np.int32)
        results = [
            convolution.convolution(program, x, filter, attrs=attrs),
            convolution.filter_gradient(program, x, np.array(filter.shape), x, attrs=attrs),
            depthwise.convolution(program, x, taps, attrs=attrs),
            depthwise.convolution(program, x.along(3, 0, 32), taps.along(2, 0, 32), attrs=attrs),
            matmul.matmul(program, matrix, program.bound((90, 4000), "f")),
            matmul.matmul(program, matrix.along(0, 0, 2), program.bound((90, 4000), "f")),
            pooling.max_pool(program, x, attrs=attrs),
            matmul.matmul(program, matrix, column),
            matmul.matmul(program, matrix, matrix, transpose_a=True),
            gathering.gather_rows(program, matrix, indices),
            crops.crop_and_resize(
                program, x, boxes, indices, np.array([3, 3]), method="bilinear", extrapolation_value=0
            ),
        ]
        steps = program.finish([result.storage for result in results])
    code = {kernel.name: kernel.assembly() for step in steps for kernel in (step.kernel, *step.kernels)}
    assert all(
        "fmla" in code[name]
        for name in (
            "product",
            "thin_product",
            "depthwise_strips",
            "winograd_products",
            "winograd_sums",
            "winograd_to_points",
        )
    )
    assert {"stencil", "on_rows", "bilinear_crops", "in_stages"} <= code.keys()


def test_inlined_rows_compile_for_arm():
    with host.targeting(host.NEON):
        program = Program()
        table, ids = program.bound((500, 30), "f"), program.bound((500,), "i")
        doubled = program.map(lambda x: 2 * x, program.bound((500, 30), "f"))
        sums = gathering.scatter_into_zeros(
            program, ids.sliced(slice(None), None), doubled, np.array([500, 30])
        )
        rows.apply(program, rows.combining(np.add), 500, Rows(table), Rows(sums))
        steps = program.finish([])
    code = {step.kernel.name: step.kernel.assembly() for step in steps}
    assert code.keys() == {"checked_indices", "sort_by_id", "on_rows"}
    assert "fadd" in code["on_rows"]
