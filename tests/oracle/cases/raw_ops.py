"""Ops that model files hold but today's functions do not build, and functions that no other area calls."""

import numpy as np
from google.protobuf import text_format

from oracle.observe import ramp, values_only


def _with_gradients(tf, y, *xs):
    return y, tf.gradients(y, list(xs), ramp(*y.shape.as_list()))


def old_arithmetic(tf):
    raw, a, b = tf.raw_ops, tf.constant(ramp(2, 2, 3)), tf.constant(ramp(2, 3, 2))
    return [
        _with_gradients(tf, raw.BatchMatMul(x=a, y=b), a, b),
        _with_gradients(tf, raw.BatchMatMul(x=a, y=b, adj_x=True, adj_y=True), a, b),
        [_with_gradients(tf, raw.Div(x=a, y=b[0, :, 0]), a, b), raw.Div(x=[7, -7, 7, -7], y=[2, 2, -2, -2])],
        _with_gradients(tf, raw.SoftplusGrad(gradients=a, features=a * 20), a),
        raw.ApproximateEqual(x=[1.0, 1.25, 1.5, 2.0], y=[1.0] * 4, tolerance=0.5),
        lambda: raw.Div(x=1, y=0),
        lambda: raw.BatchMatMul(x=a, y=b[:1]),
    ]


def old_batch_norm(tf):
    x, scale, offset = tf.constant(ramp(2, 1, 3, 2)), tf.constant([0.5, 2.0]), tf.constant(ramp(2))
    inputs = {"x": x, "scale": scale, "offset": offset}
    training = tf.raw_ops.FusedBatchNorm(mean=[], variance=[], **inputs)
    inference = tf.raw_ops.FusedBatchNorm(mean=offset, variance=scale, is_training=False, **inputs)
    return [_with_gradients(tf, one.y, x, scale, offset) for one in (training, inference)], training[1:3]


@values_only
def functional_loop(tf):
    """A file's StatelessWhile, which doubles 3 until it reaches 20, and the filler of an unused output."""
    one = 'input_arg { name: "x" type: DT_INT32 } output_arg { name: "y" type: %s }'
    integer = 'attr { key: "T" value { type: DT_INT32 } }'
    text = """
        node { name: "start" op: "Placeholder" attr { key: "dtype" value { type: DT_INT32 } } }
        node { name: "loop" op: "StatelessWhile" input: "start"
               attr { key: "T" value { list { type: DT_INT32 } } }
               attr { key: "cond" value { func { name: "is_small" } } }
               attr { key: "body" value { func { name: "doubled" } } } }
        library {
          function { signature { name: "doubled" %s } ret { key: "y" value: "sum:z:0" }
                     node_def { name: "sum" op: "Add" input: "x" input: "x" %s } }
          function { signature { name: "is_small" %s } ret { key: "y" value: "less:z:0" }
                     node_def { name: "limit" op: "Const" attr { key: "dtype" value { type: DT_INT32 } }
                                attr { key: "value" value { tensor { dtype: DT_INT32 int_val: 20 } } } }
                     node_def { name: "less" op: "Less" input: "x" input: "limit:output:0" %s } }
        }"""
    graph = text_format.Parse(text % (one % "DT_INT32", integer, one % "DT_BOOL", integer), tf.GraphDef())
    (result,) = tf.import_graph_def(graph, {"start": tf.constant(3)}, ["loop:0"])
    return lambda: result.eval(), str(tf.raw_ops.FakeParam(dtype=tf.int32, shape=[2, None]).shape)


def data_formats(tf):
    raw = tf.raw_ops
    return [
        [
            raw.DataFormatDimMap(x=[[1, -1], [2, 0]]),
            raw.DataFormatDimMap(x=3, src_format="NCHW", dst_format="HWNC"),
        ],
        [raw.DataFormatVecPermute(x=[5, 6, 7, 8]), raw.DataFormatVecPermute(x=np.arange(8).reshape(4, 2))],
    ]


def native_convolutions(tf):
    x, w, volume, ones = ramp(1, 3, 3, 2), ramp(2, 2, 2, 1), ramp(1, 2, 2, 2, 1), [1] * 5
    y = tf.nn.depthwise_conv2d_native(x, w, ones[1:], "VALID")
    return [
        y,
        tf.nn.depthwise_conv2d_backprop_input(x.shape, w, y, ones[1:], "VALID"),
        tf.nn.depthwise_conv2d_native_backprop_filter(x, w.shape, y, ones[1:], "VALID"),
        tf.nn.conv3d_backprop_filter(volume, [1, 2, 1, 1, 1], volume, ones, "SAME"),
        lambda: tf.nn.conv2d(x, w, [2, 1, 1, 1], "SAME"),
    ]


def products(tf):
    a, b = tf.constant(ramp(2, 3)), tf.constant(ramp(2, 3)[::-1])
    return [
        _with_gradients(tf, tf.cross(a, b), a, b),
        tf.sparse_matmul(a, b, transpose_b=True, a_is_sparse=True),
        [tf.linalg.matvec(a, b[0]), tf.linalg.matvec(ramp(2, 3, 2), b, transpose_a=True)],
        [tf.math.reciprocal_no_nan([0.0, 4.0]), tf.histogram_fixed_width_bins(a, [-1.0, 1.0], 4)],
    ]


def batch_scatter(tf):
    table, picks = ramp(2, 3, 2), [[2, 0], [1, 2]]
    old, new = tf.Variable(table), tf.Variable(table, use_resource=True)
    slices = tf.IndexedSlices(tf.ones([1, 3, 2]), tf.constant([1]))
    return [
        tf.batch_scatter_update(one, picks, ramp(2, 2, 2) * 9) for one in (old, new)
    ], old.batch_scatter_update(slices)


@values_only
def remaining_checks(tf):
    return [
        [tf.assert_non_positive([0, -1]), tf.assert_scalar(2), tf.assert_proper_iterable([tf.ones(1)])],
        lambda: tf.assert_non_positive(tf.placeholder_with_default([1], None)),
        lambda: tf.assert_scalar([2]),
        lambda: tf.assert_proper_iterable("text"),
        tf.timestamp() > 1e9,
        tf.numpy_function(np.cumsum, [ramp(3)], tf.float32),
    ]


def quantized_pooling(tf):
    levels = tf.quantize(ramp(1, 2, 4, 1), -2.0, 2.0, tf.quint8, "MIN_FIRST")
    window = [1, 2, 2, 1], [1, 2, 2, 1], "VALID"
    results = [
        tf.nn.quantized_avg_pool(*levels, *window),
        tf.nn.quantized_max_pool(*levels, *window),
        tf.quantized_concat(1, [levels[0]] * 2, [-2.0, -1.0], [2.0, 1.0]),
    ]
    return [tf.dequantize(*result, mode="MIN_FIRST") for result in results]


def bounded_normals(tf):
    def sampled(shape, seed, **parameters):
        return tf.raw_ops.ParameterizedTruncatedNormal(shape=shape, seed=seed, **parameters)

    rows = {"minvals": [-2, 0.1, 1, -np.inf, -9], "maxvals": [2, 0.6, np.inf, -1, -3]}
    varied = [
        sampled(
            [5, 3], 1, means=kind(0), stdevs=kind([1.5]), **{key: kind(rows[key]) for key in sorted(rows)}
        )
        for kind in (np.float32, np.float64)
    ]
    same = sampled([2, 101], 2, means=1.0, stdevs=2.0, minvals=0.0, maxvals=9.0)[:, -3:]
    return varied, same, same, lambda: sampled([1], 3, means=0.0, stdevs=1.0, minvals=1.0, maxvals=1.0)


def quantized_relu_with_a_cap(tf):
    """1.15 has no kernel for it. QuantizedRelu6, which `quantized` observes, computes with ours."""
    levels = tf.quantize(ramp(2, 3), -2.0, 2.0, tf.quint8)
    return [(one.dtype.name, str(one.shape)) for one in tf.nn.quantized_relu_x(levels[0], 1.0, *levels[1:])]


def variable_switches(tf):
    def doubling(create, **arguments):
        return create(**dict(arguments, initial_value=2 * arguments["initial_value"]))

    tf.enable_resource_variables()
    try:
        seen = [tf.resource_variables_enabled(), tf.Variable(1.0)]
    finally:
        tf.disable_resource_variables()
    with tf.variable_creator_scope(doubling):
        return seen, tf.resource_variables_enabled(), tf.Variable(3.0)


def python_functions_with_no_results(tf):
    seen = []
    calls = [tf.py_func(seen.append, [1.0], none) for none in ([], ())]
    return calls, tf.numpy_function(seen.append, [2], []), tf.py_func(abs, [-1], [tf.int32]), lambda: seen
