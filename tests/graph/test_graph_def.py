import numpy as np
import pytest

import tensorglass as tf


def four_lines():
    a = tf.constant(1.0)
    b = tf.subtract(a, 1.0)
    c = tf.add(b, 2.0)
    return tf.multiply(c, 3)


def imported(graph_def, **options):
    with tf.Graph().as_default():
        return tf.import_graph_def(graph_def, **options)


def test_prints_as_tensorflow_does():
    assert tf.Session().run(four_lines()) == 6.0
    text = " ".join(str(tf.get_default_graph().as_graph_def()).split())
    assert text.startswith(
        'node { name: "Const" op: "Const" attr { key: "dtype" value { type: DT_FLOAT } } '
        'attr { key: "value" '
        "value { tensor { dtype: DT_FLOAT tensor_shape { } float_val: 1.0 } } } }"
    )
    assert text.endswith(
        'node { name: "Mul" op: "Mul" input: "Add" input: "Mul/y" '
        'attr { key: "T" value { type: DT_FLOAT } } } '
        "versions { producer: 134 }"
    )


def test_round_trip_keeps_every_node():
    with tf.device("/cpu:0"), tf.control_dependencies([tf.no_op()]):
        x = tf.placeholder(tf.float32, [None, 2])
    tf.while_loop(lambda y: tf.reduce_sum(y) < 9, lambda y: y * 2, [x])
    graph_def = tf.get_default_graph().as_graph_def()
    with tf.Graph().as_default() as graph:
        tf.import_graph_def(graph_def, name="")
    by_name = [{node.name: node for node in one.node} for one in (graph.as_graph_def(), graph_def)]
    assert by_name[0] == by_name[1]


def test_input_map_and_scope():
    four_lines()
    graph_def = tf.get_default_graph().as_graph_def()
    for scope in ("import", "import_1"):
        (d,) = tf.import_graph_def(graph_def, {"Const:0": 5.0}, ["Mul:0"])
        assert (d.name, tf.Session().run(d)) == (f"{scope}/Mul:0", 18.0)


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda nodes: nodes[2].input.append("Const"), "takes 2 inputs"),
        (lambda nodes: nodes[2].input.append("^Mul"), "cycle"),
        (lambda nodes: nodes[2].input.append("^absent"), "not in the graph"),
        (lambda nodes: nodes[2].attr.pop("T"), "needs the attrs T"),
        (lambda nodes: setattr(nodes[2].attr["T"], "type", 3), "is float32, not int32"),
        (lambda nodes: setattr(nodes[2].attr["colour"], "i", 3), "no attr 'colour'"),
        (lambda nodes: setattr(nodes[2], "name", "Add"), "two nodes named"),
    ],
)
def test_a_damaged_graph_is_refused(damage, message):
    graph_def = four_lines().graph.as_graph_def()
    damage(graph_def.node)
    with pytest.raises(ValueError, match=message):
        imported(graph_def)


def test_unknown_ops_are_listed_together():
    graph_def = four_lines().graph.as_graph_def()
    graph_def.node[2].op, graph_def.node[4].op = "Frob", "Nicate"
    with pytest.raises(tf.errors.NotFoundError, match="Frob, Nicate"):
        imported(graph_def)


@pytest.mark.parametrize(("producer", "rank"), [(21, None), (22, 0)])
def test_an_old_placeholder_with_no_dims_has_any_shape(producer, rank):
    graph_def = tf.placeholder(tf.float32, [], "x").graph.as_graph_def()
    graph_def.versions.producer = producer
    assert imported(graph_def, return_elements=["x:0"])[0].shape.rank == rank


@pytest.mark.parametrize("dtype", ["float16", "bfloat16", "float64", "int8", "uint64", "bool", "complex64"])
@pytest.mark.parametrize("shape", [(), (0, 2), (2, 3)])
def test_tensor_protos_round_trip(dtype, shape):
    array = np.arange(1, 1 + np.prod(shape)).reshape(shape).astype(tf.as_dtype(dtype).as_numpy_dtype)
    again = tf.make_ndarray(tf.make_tensor_proto(array))
    assert again.dtype == array.dtype
    assert np.array_equal(again, array)


def test_packed_strings_are_read():
    message = tf.make_tensor_proto([b"", b""])
    message.tensor_content = b"\x02\x81\x01ab" + b"c" * 129
    assert tf.make_ndarray(message).tolist() == [b"ab", b"c" * 129]


def test_a_vast_count_in_a_file_is_refused():
    tf.unstack(tf.placeholder(tf.float32), 2)
    graph_def = tf.get_default_graph().as_graph_def()
    graph_def.node[-1].attr["num"].i = 2**40
    with pytest.raises(ValueError, match="the limit is 1,000,000"):
        tf.import_graph_def(graph_def)


def test_shape_rules_do_not_expand_a_vast_constant():
    assert tf.reshape(tf.placeholder(tf.float32), tf.constant(1, shape=[2**28])).shape.ndims is None
