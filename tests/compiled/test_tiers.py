"""When a plan is compiled, what guards the result, and what stays as the reference has it."""

import threading

import numpy as np
import pytest

import tensorglass as tf
from tensorglass import glass
from tensorglass.jit.tuned import registry as tuned
from tensorglass.runtime.compiled import sites, variants as kept_variants

pytestmark = pytest.mark.usefixtures("jit")


def kinds(session, fetches, feed=()):
    return [step.kind for step in session.plan_for(fetches, feed)[1].describe()]


def variants(session, fetches, feed):
    site = session.plan_for(fetches, feed)[1].executor.compiler.top.sites[0]
    return sum(len(kept) for _, table in site.exact.tables for kept in table.values())


@pytest.mark.parametrize(
    ("mode", "expected"),
    [("auto", [False, False, True]), ("off", [False] * 3), ("always", [True] * 3), ("check", [True] * 3)],
)
def test_which_runs_are_compiled(jit, mode, expected):
    jit(mode)
    x = tf.placeholder(tf.float32, [3])
    y, session, compiled = (x - 1) * (x + 2), tf.Session(), []
    for _ in range(3):
        np.testing.assert_array_equal(session.run(y, {x: [0, 1, 2]}), [-2, 0, 4])
        compiled.append(kinds(session, y, [x]) == ["fused"])
    assert compiled == expected


def test_an_unknown_mode_is_refused(jit):
    jit("sometimes")
    with pytest.raises(ValueError, match="auto, off, always, check"):
        tf.Session().run(tf.constant(1))


def test_shapes_that_never_repeat_share_a_tape(jit):
    jit("auto")
    x = tf.placeholder(tf.float32, [None])
    y, session = tf.reduce_sum(x * x), tf.Session()
    for size in range(1, 100):
        assert session.run(y, {x: np.ones(size)}) == size
    assert (variants(session, y, [x]), kinds(session, y, [x])) == (0, ["fused"])


def test_among_changing_shapes_one_that_keeps_coming_gets_its_own_tape(jit):
    jit("auto")
    x = tf.placeholder(tf.float32, [None])
    y, session = tf.reduce_sum(x * x), tf.Session()
    for size in [*range(1, 10), *[7] * 5000]:
        assert session.run(y, {x: np.ones(size)}) == size
    assert (variants(session, y, [x]), kinds(session, y, [x])) == (1, ["fused"])


def test_the_number_of_variants_is_bounded(monkeypatch):
    monkeypatch.setattr(kept_variants, "MAX_VARIANTS", 5)
    size = tf.placeholder(tf.int32, [])
    y, session = tf.reduce_sum(tf.ones([size])), tf.Session()
    for count in [*range(20), *range(20)]:
        assert session.run(y, {size: count}) == count
    assert variants(session, y, [size]) == 5


@pytest.mark.parametrize("waits_for_an_average", [False, True])
def test_updates_stay_compiled_while_no_tape_fits_the_batch(jit, monkeypatch, waits_for_an_average):
    jit("auto")
    monkeypatch.setattr(sites.History, "changes", lambda *_: None)
    x, weights = tf.placeholder(tf.float32, [None, 4]), tf.Variable(np.zeros(4, np.float32))
    loss = tf.reduce_sum(tf.tanh(x * weights))
    average = tf.assign_add(tf.Variable(0.0, trainable=False), tf.reduce_mean(x))
    with tf.control_dependencies([average] * waits_for_an_average):
        step, session = tf.train.AdamOptimizer().minimize(loss), tf.Session()
    session.run(tf.global_variables_initializer())
    for size in range(1, 130):
        session.run(step, {x: np.ones((size, 4))})
    assert kinds(session, step, [x])[0] == "numpy"
    assert kinds(session, step, [x])[-1] == "fused"


def test_fed_values_that_decide_branches_and_shapes_are_guarded():
    x, flag, rows = tf.placeholder(tf.float32, [6]), tf.placeholder(tf.bool, []), tf.placeholder(tf.int32, [])
    y = tf.reduce_sum(tf.reshape(tf.cond(flag, lambda: x + 1, lambda: x * 2), [rows + 1, -1]), 1)
    session, data = tf.Session(), np.arange(6, dtype=np.float32)
    for taken, count in [(True, 1), (False, 1), (True, 2), (True, 1), (False, 2)]:
        expected = (data + 1 if taken else data * 2).reshape(count + 1, -1).sum(1)
        np.testing.assert_array_equal(session.run(y, {x: data, flag: taken, rows: count}), expected)
        assert kinds(session, y, [x, flag, rows]) == ["fused"]
    with pytest.raises(tf.errors.InvalidArgumentError, match="Reshape"):
        session.run(y, {x: data, flag: True, rows: 3})


def test_a_false_static_shape_is_not_trusted():
    x = tf.placeholder(tf.float32)
    y = tf.identity(x)
    y.set_shape([1000])
    np.testing.assert_array_equal(tf.Session().run(y * 2 + 1, {x: [1, 2]}), [3, 5])


@pytest.mark.parametrize("size", [3, 5000])
def test_fetched_arrays_share_no_memory(size):
    x, variable = tf.placeholder(tf.float32, [size]), tf.Variable(np.ones(size, np.float32))
    y = x + variable
    fetches = [y, y, tf.reshape(y, [1, -1]), tf.identity(x), tf.identity(variable), tf.ones([size]) * 2]
    session, fed = tf.Session(), np.ones(size, np.float32)
    session.run(variable.initializer)
    arrays = [fed, *session.run(fetches, {x: fed}), *session.run(fetches, {x: fed})]
    for number, array in enumerate(arrays):
        array[...] = number
    assert [array.flat[0] for array in arrays] == list(range(len(arrays)))
    assert session.run(variable)[0] == 1


def test_feeds_may_have_any_strides():
    x = tf.placeholder(tf.float32, [70, 70])
    data = np.arange(140 * 70, dtype=np.float32).reshape(70, 140)[:, ::-2].T
    np.testing.assert_array_equal(tf.Session().run(x + x, {x: data}), data * 2)


@pytest.mark.parametrize(("use_resource", "expected"), [(False, 20), (True, 2)])
@pytest.mark.parametrize("is_broken", [False, True])
def test_a_reference_follows_an_update_and_a_snapshot_does_not(use_resource, expected, is_broken):
    variable = tf.Variable([1.0], use_resource=use_resource)
    before, new = tf.reshape(variable, []), tf.constant([10.0])
    with tf.control_dependencies([before]):
        update = variable.assign(tf.py_func(np.copy, [new], tf.float32) if is_broken else new)
    with tf.control_dependencies([update]):
        after = before * 2
    session = tf.Session()
    for _ in range(2):
        session.run(variable.initializer)
        assert session.run(after) == expected


def test_a_variable_that_changes_shape():
    variable, new = tf.Variable([1.0], validate_shape=False), tf.placeholder(tf.float32)
    total, assign, session = (
        tf.reduce_sum(variable * 2),
        tf.assign(variable, new, validate_shape=False),
        tf.Session(),
    )
    with pytest.raises(tf.errors.FailedPreconditionError):
        session.run(total)
    for size in (100, 3, 3, 100):
        session.run(assign, {new: np.ones(size)})
        assert session.run(total) == 2 * size


def test_a_failed_check_is_worded_by_its_kernel_and_stops_later_updates():
    x, variable = tf.placeholder(tf.float32, [2]), tf.Variable(0.0)
    with tf.control_dependencies([tf.Assert(tf.reduce_all(x > 0), ["not positive", x * 2], name="positive")]):
        step = variable.assign_add(tf.reduce_sum(tf.check_numerics(x, "watch out")))
    session = tf.Session()
    session.run(variable.initializer)
    with pytest.raises(tf.errors.InvalidArgumentError, match=r"(?s)not positive.*-6.*positive/"):
        session.run(step, {x: [1, -3]})
    with pytest.raises(tf.errors.InvalidArgumentError, match="watch out"):
        session.run(step, {x: [1, np.inf]})
    assert session.run(step, {x: [1, 2]}) == 3


def test_random_streams_go_on_across_tiers(jit):
    samples = [
        tf.random_uniform([1001], seed=1),
        tf.random_normal([3, 7], dtype=tf.float64, seed=2),
        tf.truncated_normal([5], seed=3),
        tf.random_uniform([99], -(2**31), 2**31 - 7, tf.int32, seed=4),
        tf.random_uniform([3, 33], -5, 2**40, tf.int64, seed=5),
    ]
    runs = {}
    for mode in ("off", "auto", "check"):
        jit(mode)
        session = tf.Session()
        runs[mode] = [np.concatenate([x.ravel() for x in session.run(samples)]) for _ in range(5)]
    np.testing.assert_allclose(runs["auto"], runs["off"], rtol=1e-13)
    np.testing.assert_allclose(runs["check"], runs["off"], rtol=1e-13)


def test_concurrent_runs_have_their_own_memory_and_respect_locks():
    x, variable = tf.placeholder(tf.float32, [300, 300]), tf.Variable(np.zeros(50_000, np.float32))
    y = tf.reduce_sum(tf.transpose(x + 1) * tf.reduce_max(x + 1, 0))
    step, session, wrong = variable.assign_add(tf.ones([50_000]), use_locking=True).op, tf.Session(), []
    session.run(variable.initializer)

    def client(number):
        for _ in range(30):
            total, _ = session.run([y, step], {x: np.full((300, 300), number, np.float32)})
            if total != 90_000 * (number + 1) ** 2:
                wrong.append(total)

    threads = [threading.Thread(target=client, args=(number,)) for number in range(4)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert not wrong
    assert set(session.run(variable)) == {120}


def test_a_patch_is_compiled_or_run_as_it_is():
    x = tf.placeholder(tf.float32, [2])
    y, session, calls = tf.reduce_sum(tf.tanh(x) + 1), tf.Session(), []
    with glass.patch("Tanh", lambda x: x * 10):
        assert session.run(y, {x: [1, 2]}) == 32
        assert kinds(session, y, [x]) == ["fused"]
    with glass.patch("Sum", lambda x, axes: calls.append(x) or x.max()):
        assert [session.run(y, {x: [0, 0]}) for _ in range(3)] == [1, 1, 1]
    assert len(calls) == 3
    assert session.run(y, {x: [0, 0]}) == 2


def test_check_names_the_step_that_disagrees(jit, monkeypatch):
    jit("check")
    x = tf.placeholder(tf.float32, [2, 3])
    y = tf.cumsum(tf.reduce_sum(x * 2, 1, name="culprit")) + 1
    tf.Session().run(y, {x: np.ones((2, 3))})
    monkeypatch.setitem(tuned.all_tuned(), "Sum", lambda program, x, axes: program.reduce(np.maximum, x, [1]))
    with pytest.raises(tf.errors.InternalError, match=r"culprit:0 differs in 2 of 2 elements"):
        tf.Session().run(y, {x: np.ones((2, 3))})


def recurrent_loss(interrupt=tf.identity):
    inputs, length = tf.placeholder(tf.float32, [None, 5]), tf.placeholder(tf.int32, [None])
    weights, rows = tf.constant(np.linspace(-1, 1, 5, dtype=np.float32)), tf.shape(inputs)[0]
    unstacked = tf.TensorArray(tf.float32, rows).unstack(inputs)

    def step(i, state, outputs):
        state = tf.tanh(state * weights + unstacked.read(i))
        return i + 1, state, outputs.write(i, state)

    limit = tf.reduce_max(length)
    _, _, outputs = tf.while_loop(
        lambda i, *_: i < limit, step, (0, tf.zeros([5]), tf.TensorArray(tf.float32, rows))
    )
    loss = tf.reduce_sum(outputs.stack() ** 2)
    return [loss, *tf.gradients(loss, [inputs, weights], interrupt(loss))], inputs, length


@pytest.mark.parametrize(
    "interrupt", [tf.identity, lambda x: tf.reshape(tf.py_func(np.copy, [x], x.dtype), [])]
)
def test_a_loop_and_its_gradient(jit, interrupt):
    fetches, inputs, length = recurrent_loss(interrupt)
    feeds = [
        {inputs: np.cos(np.arange(rows * 5)).reshape(rows, 5), length: [1, limit]}
        for rows, limit in [(4, 4), (4, 2), (6, 4), (4, 4)]
    ]
    results = {}
    for mode in ("off", "check", "always"):
        jit(mode)
        session = tf.Session()
        results[mode] = np.concatenate([x.ravel() for feed in feeds for x in session.run(fetches, feed)])
    np.testing.assert_allclose(results["always"], results["off"], rtol=1e-5, atol=1e-6)
    assert (set(kinds(session, fetches, feeds[0])) == {"fused"}) == (interrupt is tf.identity)


def test_a_loop_that_ends_when_its_data_says():
    x = tf.placeholder(tf.float32, [100])
    count, y = tf.while_loop(lambda i, y: tf.reduce_sum(y) > 1, lambda i, y: (i + 1, y * 0.5), (0, x))
    session = tf.Session()
    assert [session.run([count, y], {x: np.full(100, value)})[0] for value in (1, 8, 0)] == [7, 10, 0]


@pytest.mark.parametrize("dtype", [np.int32, np.int64])
def test_integer_division_is_machine_code_and_refuses_zero(dtype):
    x, y = tf.placeholder(dtype, [None, 1]), tf.placeholder(dtype, [None])
    fetches, session = [x // y, x % y, tf.truncatediv(x, y), tf.truncatemod(x, y)], tf.Session()
    a, b = np.arange(-20, 21)[:, None], np.array([-7, -1, 1, 3, 50])
    expected = [a // b, a % b, np.trunc(a / b), np.fmod(a, b)]
    np.testing.assert_array_equal(session.run(fetches, {x: a, y: b}), expected)
    assert "numpy" not in kinds(session, fetches, [x, y])
    assert session.run(fetches[0], {x: a[:0], y: b * 0}).shape == (0, 5)
    with pytest.raises(tf.errors.InvalidArgumentError, match="division by zero"):
        session.run(fetches, {x: a, y: b + 1})
