import collections
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import tensorglass as tf
from tensorglass import glass

pytestmark = pytest.mark.usefixtures("jit_mode")


@pytest.fixture(params=["off", "auto", "always", "check"])
def jit_mode(request, monkeypatch):
    monkeypatch.setenv("TENSORGLASS_JIT", request.param)


def test_fetches_keep_their_nesting():
    pair = collections.namedtuple("Pair", "left right")
    a, session = tf.constant(1.0, name="a"), tf.Session()
    result = session.run({"z": pair(a, [a, ("a:0",)]), "op": tf.no_op(), "empty": []})
    assert result == {"z": pair(1.0, [1.0, (1.0,)]), "op": None, "empty": []}
    assert (type(result["z"]), type(result["z"].left)) == (pair, np.float32)
    assert [type(session.run(kind([a, a]))) for kind in (list, tuple)] == [list, tuple]


def test_any_tensor_can_be_fed_alone_or_in_a_tuple():
    x = tf.placeholder(tf.float32, [2])
    left, right = tf.split(x * 2, 2)
    session = tf.Session()
    assert session.run(left + right, {x: [1, 2], left: [50]}) == [54]
    assert session.run(left + right, {(left, right): ([1], [2])}) == [3]


def test_results_alias_nothing():
    v, c = tf.Variable(np.zeros(3, "f")), tf.constant(np.ones(3, "f"))
    fetches, session = [v, c, c, tf.reshape(v, [3, 1])], tf.Session()
    session.run(v.initializer)
    for _ in range(4):
        results = session.run(fetches)
        assert [result.sum() for result in results] == [0, 3, 3, 0]
        assert not np.shares_memory(results[1], results[2])
        for result in results:
            result[...] = 9


@pytest.mark.parametrize("use_resource", [False, True])
def test_reads_run_before_unordered_writes(use_resource):
    v = tf.Variable(1.0, use_resource=use_resource)
    bump, doubled, session = v.assign_add(1.0).op, v * 2, tf.Session()
    session.run(v.initializer)
    assert [session.run([bump, doubled])[1] for _ in range(4)] == [2, 4, 6, 8]


def test_errors_name_the_op_and_the_line_and_leave_the_session_usable():
    x, v = tf.placeholder(tf.float32, [None, None], "x"), tf.Variable(1.0, name="v")
    product = tf.matmul(x, x, name="product")
    session = tf.Session()
    failures = [
        (
            product,
            {x: np.ones((2, 3))},
            tf.errors.InvalidArgumentError,
            r"(?s)'product' \(MatMul\).*tf\.matmul",
        ),
        (product, {}, tf.errors.InvalidArgumentError, r"(?s)must feed.*'x'.*tf\.placeholder"),
        (v + 1, {}, tf.errors.FailedPreconditionError, r"(?s)uninitialized value v.*test_session\.py"),
    ]
    for fetch, feed, kind, pattern in failures * 4:
        with pytest.raises(kind, match=pattern):
            session.run(fetch, feed)
        assert session.run(product, {x: [[3]]}) == 9


def test_a_feed_of_the_wrong_shape_shows_the_placeholder():
    x = tf.placeholder(tf.float32, [None, 2])
    with pytest.raises(ValueError, match=r"(?s)shape \(3,\).*\[None, 2\]"):
        tf.Session().run(x, {x: [1, 2, 3]})


def test_ops_with_no_kernel_are_listed_before_anything_runs():
    @glass.op(implemented=False)
    def OnlyDeclared(x: glass.Array[glass.T]) -> glass.Array[glass.T]: ...

    calls = []
    first = tf.py_func(lambda: calls.append(1) or np.float32(1), [], tf.float32)
    with pytest.raises(tf.errors.UnimplementedError, match="OnlyDeclared"):
        tf.Session().run(OnlyDeclared(first))
    assert not calls


def test_threads_get_their_own_results():
    x = tf.placeholder(tf.float32, [None, 8])
    y, session = tf.reduce_sum(tf.nn.relu(x) * 2, 1), tf.Session()

    def client(k):
        return all((session.run(y, {x: np.full((1 + k % 2, 8), k)}) == 16 * k).all() for _ in range(100))

    with ThreadPoolExecutor(4) as pool:
        assert all(pool.map(client, range(4)))


def test_py_func_checks_its_result_and_translates_errors():
    session = tf.Session()
    assert session.run(tf.py_func(lambda s, n: s * int(n), ["ab", 2], tf.string)) == b"abab"
    for function, kind in [
        (lambda: 1.0, tf.errors.InvalidArgumentError),
        (lambda: next(iter([])), tf.errors.OutOfRangeError),
        (lambda: {}[1], tf.errors.UnknownError),
    ]:
        with pytest.raises(kind):
            session.run(tf.py_func(function, [], tf.float32))
