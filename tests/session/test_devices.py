import random

import numpy as np
import pytest

import tensorglass as tf
from tensorglass import glass
from tensorglass.runtime.devices import list_local_devices


def session_on(cpus, **options):
    return tf.Session(config=tf.ConfigProto(device_count={"CPU": cpus, "GPU": 0}, **options))


def placement(session, fetches, feeds=None):
    placed = glass.explain(session, fetches, feeds).to_dict()["placement"]
    return {name: (int(facts["device"][-1]), facts["reason"]) for name, facts in placed.items()}


def test_each_rule_gives_its_reason():
    x = tf.placeholder(tf.float32, [None])
    with tf.device("/cpu:1"):
        v = tf.Variable([1.0], name="v")
        y = tf.exp(x, name="y")
    with tf.device("/cpu:2"):
        bump = tf.assign_add(v, [1.0], name="bump")
    with tf.device("/gpu:0"):
        stray = tf.square(x, name="stray")
    two = tf.constant(2.0, name="two")
    with tf.colocate_with(y):
        z = tf.multiply(y, two, name="z")
    fetches = [bump, stray, z, tf.shape(y, name="shape"), tf.sin(y, name="free")]
    placed = placement(session_on(3, allow_soft_placement=True), fetches, {x: None})
    for name, device, words in [
        ("y", 1, "asks for /device:CPU:1"),
        ("z", 1, "colocated with 'y'"),
        ("bump", 1, "colocated with 'v'"),
        ("two", 1, "the ops that use it"),
        ("shape", 1, "only the shape"),
        ("free", 0, "preferred"),
        ("stray", 0, "placement is soft"),
    ]:
        assert placed[name][0] == device, name
        assert words in placed[name][1], name


def test_an_impossible_placement_names_the_node_the_request_and_the_devices():
    with tf.device("/cpu:5"):
        y = tf.exp(tf.random_normal([]), name="y")
    with pytest.raises(
        tf.errors.InvalidArgumentError, match=r"cannot place '\S+': /device:CPU:5 .*CPU:0.*CPU:1"
    ):
        session_on(2).run(y)


def test_devices_are_listed_and_placement_is_logged(capsys):
    session = session_on(2, log_device_placement=True)
    assert [device.name[-5:] for device in session.list_devices()] == ["CPU:0", "CPU:1"]
    assert list_local_devices()[0].name == "/device:CPU:0"
    with tf.device("/cpu:1"):
        session.run(tf.random_normal([], name="noise"))
    assert "noise: (Add): /job:localhost/replica:0/task:0/device:CPU:1" in capsys.readouterr().out


def test_a_failure_on_one_device_ends_the_run_on_all():
    i = tf.placeholder(tf.int32, [])
    with tf.device("/cpu:1"):
        picked = tf.gather([1.0, 2.0], i, name="picked")
    y, session = picked * 2, session_on(2)
    with pytest.raises(tf.errors.InvalidArgumentError, match="picked"):
        session.run(y, {i: 5})
    assert session.run(y, {i: 1}) == 4


def test_a_rule_and_an_order_of_ones_own():
    seen = []
    ops = [tf.py_func(lambda k=k: seen.append(k) or True, [], tf.bool, name=f"op{k}") for k in range(3)]
    with glass.place_with(lambda nodes, candidates: (candidates[-1], "the last is best")):
        assert placement(session_on(3), ops)["op0"] == (2, "the last is best")
    session = session_on(1)
    with glass.schedule_with(lambda step: -int(step.name[-1])):
        session.run(ops)
    session.run(ops)
    assert seen == [2, 1, 0, 0, 1, 2]


def random_function(generator, weights, depth):
    """A function of some tensors, made of arithmetic, branches and loops."""

    def combine(a, b):
        kind = generator.choice(["add", "scale", "matmul", "cond", "loop"][: 5 if depth else 3])
        inner = random_function(generator, weights, depth - 1)
        if kind == "cond":
            return tf.cond(tf.reduce_sum(a) > 0, lambda: inner([a, b]), lambda: inner([b]))
        if kind == "loop":
            count = generator.randint(0, 3)
            return tf.while_loop(lambda i, _: i < count, lambda i, x: (i + 1, inner([x, b])), [0, a])[1]
        return a + b if kind == "add" else tf.tanh(a) * b if kind == "scale" else tf.sin(a @ weights)

    def build(values):
        for _ in range(generator.randint(2, 4)):
            values = [*values, combine(generator.choice(values), generator.choice(values))]
        return values[-1] + values[0]

    return build


@pytest.mark.parametrize("mode", ["off", "always"])
@pytest.mark.parametrize("seed", range(14, 22))
def test_random_graphs_on_three_devices_give_the_one_device_results(monkeypatch, seed, mode):
    def train(cpus):
        places = random.Random(seed)
        with tf.Graph().as_default(), tf.device(lambda op: f"/cpu:{places.randrange(cpus)}"):
            x = tf.placeholder(tf.float64, [2, 2])
            weights = tf.Variable(np.array([[0.5, -1], [0.25, 2]]), use_resource=seed % 2 == 1)
            loss = tf.reduce_mean(
                tf.tanh(random_function(random.Random(seed), weights, 2)([x @ weights, x + weights]) / 9)
            )
            step, session = (
                tf.train.MomentumOptimizer(0.1, 0.5).minimize(loss),
                session_on(cpus, allow_soft_placement=True, operation_timeout_in_ms=60000),
            )
            session.run(tf.global_variables_initializer())
            losses = [session.run([loss, step], {x: np.eye(2) * sign})[0] for sign in (1, -1, 0.5)]
            assert len(glass.explain(session, [loss, step], {x: None}).partitions) == cpus
            return [*losses, *session.run(weights).flat]

    monkeypatch.setenv("TENSORGLASS_JIT", "off")
    expected = train(1)
    monkeypatch.setenv("TENSORGLASS_JIT", mode)
    np.testing.assert_allclose(train(3), expected, rtol=1e-9)
