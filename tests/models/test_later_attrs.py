import pytest

import tensorglass as tf


def gather_graph(policy):
    tf.gather_nd([1.0, 2.0], [[1]], name="y")
    graph_def = tf.get_default_graph().as_graph_def()
    graph_def.node[-1].attr["bad_indices_policy"].s = policy
    return graph_def


def test_an_attr_of_tensorflow_2_is_passed_over_at_its_default():
    (y,) = tf.import_graph_def(gather_graph(b""), return_elements=["y:0"])
    assert tf.Session().run(y) == [2]


def test_and_is_refused_where_it_would_change_the_result():
    with pytest.raises(ValueError, match="bad_indices_policy"):
        tf.import_graph_def(gather_graph(b"IGNORE"))


def test_nodes_are_written_as_1_15_knows_them():
    pooled = tf.nn.max_pool(tf.ones([1, 2, 2, 1]), 2, 2, "SAME")
    assert set(pooled.op.node_def.attr) == {"T", "data_format", "ksize", "padding", "strides"}
