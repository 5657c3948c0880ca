"""Each rewrite is reported by name, and keeps the results."""

import numpy as np
import pytest

import tensorglass as tf
from tensorglass.api.defun import Defun
from tensorglass.graph import registry
from tensorglass.runtime.compiled.listing import generated_code

pytestmark = pytest.mark.usefixtures("jit")


def run_and_report(fetches, feed):
    session = tf.Session()
    session.run(tf.global_variables_initializer())
    results = session.run(fetches, feed)
    return results, dict(session.plan_for(fetches, feed)[1].all_rewrites())


def test_rewrites_of_the_graph():
    x, data = tf.placeholder(tf.float32, [3, 2]), np.arange(6, dtype=np.float32).reshape(3, 2)
    scale = tf.multiply(2.0, 3.0, name="six")
    y = tf.matmul(tf.transpose(tf.abs(x), name="turned"), tf.abs(x, name="again"), name="product") * scale
    result, rewrites = run_and_report(y, {x: data})
    np.testing.assert_array_equal(result, data.T @ data * 6)
    assert "six" in rewrites["fold_constants"]
    assert "again" in rewrites["share_common_subexpressions"]
    assert rewrites["fold_transposes_into_matmul"] == ["turned", "product"]


def test_the_gradient_of_an_input_is_not_computed_for_an_optimizer():
    x, weights = tf.placeholder(tf.float32, [1, 2]), tf.Variable([[1.0], [2.0]])
    with tf.control_dependencies([tf.train.GradientDescentOptimizer(1).minimize(tf.matmul(x, weights))]):
        updated = weights.read_value() + 0
    result, rewrites = run_and_report(updated, {x: [[3, 4]]})
    np.testing.assert_array_equal(result, [[-2], [-2]])
    assert "gradients/MatMul_grad/MatMul" in rewrites["skip_unread_products"]


def test_random_ops_and_ordered_reads_are_not_shared():
    variable = tf.Variable(1.0)
    before = variable + 1
    with tf.control_dependencies([before]), tf.control_dependencies([variable.assign(5.0)]):
        after = variable + 1
    (first, second, *reads), _ = run_and_report(
        [tf.random_uniform([]), tf.random_uniform([]), before, after], {}
    )
    assert first != second
    assert reads == [2, 6]


def test_a_constant_that_fails_to_fold_fails_when_run():
    with pytest.raises(tf.errors.InvalidArgumentError, match="floordiv"):
        tf.Session().run(tf.constant(1) // 0)


def test_rewrites_that_need_shapes():
    x, variable = tf.placeholder(tf.float32, [None, 2]), tf.Variable([1.0, 2.0], use_resource=True)
    flat = tf.reshape(x * variable, [tf.size(x, name="count")], name="flat")
    _, rewrites = run_and_report(variable.assign_add(flat[:2], read_value=False), {x: np.ones((3, 2))})
    assert "count" in rewrites["fold_shapes"]
    assert "flat" in rewrites["view_instead_of_copy"]
    assert {"elide_snapshots", "update_in_place"} <= rewrites.keys()


@pytest.mark.parametrize("name", ["Tanh", "ApplyAdadelta", "ResourceApplyAdam", "Sum", "RandomUniform"])
def test_the_code_of_an_op_can_be_shown(name):
    assert "define i64" in generated_code(registry.lookup(name), "llvm")
    assert "ret" in generated_code(registry.lookup(name), "asm")


def test_an_op_without_code_says_why():
    with pytest.raises(ValueError, match="runs as NumPy"):
        generated_code(registry.lookup("PyFunc"), "llvm")


def test_a_wrong_shape_rule_does_no_harm(monkeypatch):
    x = tf.placeholder(tf.float32, [3])
    y = tf.cumsum(x) * 2
    monkeypatch.setattr(registry.lookup("Cumsum"), "infer", lambda *inputs: (2,))
    np.testing.assert_array_equal(tf.Session().run(y, {x: [1, 2, 3]}), [2, 6, 12])


def test_calls_are_inlined_and_stay_inside_their_branch():
    @Defun(tf.float32)
    def checked_root(x):
        return tf.sqrt(tf.check_numerics(x * 2, "not finite")), tf.constant(1.0)

    x = tf.placeholder(tf.float32, [])
    y = tf.cond(x < 100, lambda: checked_root(x), lambda: (x, x * 0))
    assert run_and_report(y, {x: np.inf})[0][0] == np.inf
    result, rewrites = run_and_report(y, {x: 8})
    assert list(result) == [4, 1]
    assert len(rewrites["inline_function_calls"]) == 1


def test_an_effect_on_a_branch_not_taken_leaves_an_inlined_call_its_results():
    @Defun(tf.float32)
    def checked_double(x):
        with tf.control_dependencies([tf.Assert(x < 10, [x])]):
            return x * 2

    x = tf.placeholder(tf.float32, [])
    y = checked_double(x)
    result, rewrites = run_and_report(y, {x: 3})
    assert result == 6
    assert len(rewrites["inline_function_calls"]) == 1
    with pytest.raises(tf.errors.InvalidArgumentError, match="12"):
        run_and_report(y, {x: 12})
