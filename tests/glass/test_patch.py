import builtins
import dis
import runpy
from pathlib import Path

import numpy as np
import pytest

import tensorglass as tf
from tensorglass import glass
from tensorglass.glass.patch_file import patch_source
from tensorglass.graph import registry

EXAMPLES = Path(__file__).parents[2] / "examples"


@pytest.fixture(params=["off", "always", "check"])
def jit_mode(request, monkeypatch):
    monkeypatch.setenv("TENSORGLASS_JIT", request.param)
    return request.param


def plain_step(var, accum, accum_update, lr, rho, epsilon, grad):
    var[...] -= lr * grad


@pytest.mark.parametrize("use_resource", [False, True])
@pytest.mark.parametrize("sparse", [False, True])
def test_one_patch_governs_every_variant_until_its_block_ends(jit_mode, use_resource, sparse):
    v = tf.Variable(np.ones((3, 2), "f"), use_resource=use_resource)
    train = tf.train.AdadeltaOptimizer(0.25).minimize(tf.reduce_sum(tf.gather(v, [0, 1, 2]) if sparse else v))
    initialize, session = tf.global_variables_initializer(), tf.Session()

    def trained():
        session.run(initialize)
        for _ in range(3):
            session.run(train)
        return session.run(v)

    stock = trained()
    with glass.patch("ApplyAdadelta", plain_step):
        assert (trained() == 0.25).all()
        kinds = [step["kind"] for step in glass.explain(session, train).to_dict()["steps"]]
        assert sparse or jit_mode == "off" or "numpy" not in kinds
    assert np.array_equal(trained(), stock)
    assert (stock > 0.99).all()


def test_a_patch_displaces_the_tuned_kernel_and_gets_the_attrs_that_it_names(jit_mode):
    x = tf.placeholder(tf.float32, [2, 2])
    y, session = tf.matmul(x, x, transpose_b=True), tf.Session()

    @glass.patch(tf.matmul)
    def tropical(a, b, transpose_b, *, T):
        assert (transpose_b, T) == (True, tf.float32)
        return (a[:, None] + b[None]).min(2)

    with tropical:
        assert session.run(y, {x: [[1, 2], [3, 4]]}).tolist() == [[2, 4], [4, 6]]
    assert session.run(y, {x: [[1, 2], [3, 4]]}).tolist() == [[5, 11], [11, 25]]


def test_a_patch_applies_in_eager_mode():
    tf.enable_eager_execution()
    with glass.patch("Relu", np.abs):
        assert tf.nn.relu(-2.0).numpy() == 2
    assert tf.nn.relu(-2.0).numpy() == 0


@pytest.mark.parametrize("kernel", [lambda: 0, lambda a: a, lambda a, b, c: a, lambda a, transpose_a: a])
def test_a_wrong_signature_is_refused_at_once(kernel):
    with pytest.raises(TypeError, match=r"test_patch\.py:\d+: a kernel of MatMul takes \(a, b\)"):
        glass.patch("MatMul", kernel)
    assert not registry.lookup("MatMul").is_patched


def test_an_unknown_op_gets_the_nearest_names():
    with pytest.raises(LookupError, match="ApplyAdadelta"):
        glass.patch("ApplyAdadleta", plain_step)


@pytest.mark.parametrize(
    ("kernel", "complaint"),
    [
        (lambda x: x.astype(np.float64), "returned float64, not float32"),
        (lambda x: x[:1], r"returned shape \(1,\), not \(2,\)"),
        (lambda x: None, "returned nothing"),
    ],
)
def test_a_wrong_result_fails_with_the_patchs_line(jit_mode, kernel, complaint):
    x = tf.placeholder(tf.float32, [2])
    failure = pytest.raises(tf.errors.InvalidArgumentError, match=rf"test_patch\.py:\d+ {complaint}")
    with glass.patch("Tanh", kernel), failure:
        tf.Session().run(tf.tanh(x), {x: [1, 2]})


def test_an_update_that_is_not_in_place_is_refused(jit_mode):
    v = tf.Variable(1.0)
    train, session = tf.train.GradientDescentOptimizer(1.0).minimize(v * v), tf.Session()
    session.run(v.initializer)
    failure = pytest.raises(tf.errors.InvalidArgumentError, match="in place")
    with glass.patch("ApplyGradientDescent", lambda var, alpha, delta: var - alpha * delta), failure:
        session.run(train)


def test_an_untraceable_patch_runs_as_numpy_and_says_so_once(monkeypatch, capsys):
    monkeypatch.setenv("TENSORGLASS_JIT", "always")
    x = tf.placeholder(tf.float32, [None])
    y, session = tf.tanh(x) + 1, tf.Session()
    with glass.patch("Tanh", lambda x: np.sort(x)):
        for values in ([2, 1], [3, 2, 1], [2, 1]):
            assert session.run(y, {x: values}).tolist() == sorted(v + 1 for v in values)
    assert capsys.readouterr().err.count("runs as NumPy") == 1


def test_a_gradient_can_be_patched():
    x = tf.constant(1.4)
    with glass.patch_gradient("Round", lambda op, grad: grad):
        assert tf.Session().run(tf.gradients(3 * tf.round(x), x)) == [3]
    assert tf.gradients(tf.round(x), x) == [None]


def test_every_ops_patch_file_is_python_that_names_only_what_it_imports():
    for definition in [one for one in registry.all_ops().values() if not one.variant_of]:
        if definition.reference.__module__.startswith("tensorglass.") and definition.implemented:
            scope, before = {}, definition.kernel
            exec(patch_source(definition), scope)
            definition.set_kernel(before)
            code = dis.get_instructions(scope[definition.reference.__name__].__wrapped__)
            needed = {instruction.argval for instruction in code if instruction.opname == "LOAD_GLOBAL"}
            assert needed <= scope.keys() | vars(builtins).keys()


TRAIN = """
import tensorflow as tf
v = tf.Variable(1.0)
train = tf.train.AdadeltaOptimizer(1.0, epsilon=1.0).minimize(v * v)
with tf.Session() as session:
    session.run(tf.global_variables_initializer())
    session.run(train)
    print(round(1 - float(session.run(v)), 3))
"""


def test_an_edited_patch_file_changes_an_untouched_program(cli, tmp_path):
    assert cli("patch", "tf.train.AdadeltaOptimizer", "-o", "mine.py").returncode == 0
    assert "File exists" in cli("patch", "ApplyAdadelta", "-o", "mine.py").stderr
    source = (tmp_path / "mine.py").read_text()
    edited = "\ufeff" + source.replace("update * lr", "update * lr / 2").replace("\n", "\r\n")
    files = {"train.py": TRAIN, "edited.py": edited}
    moves = [cli("run", "--patch", name, "train.py", files=files).stdout for name in ("mine.py", "edited.py")]
    assert moves == ["1.826\n", "0.913\n"]  # 2 / sqrt(0.05 * 4 + 1), and half of it


def test_a_new_op_and_a_new_optimizer(jit_mode):
    example = runpy.run_path(EXAMPLES / "new_op.py")
    assert example["slopes"] == pytest.approx([0.1, 1, 0.1])
    assert example["fitted"] == pytest.approx([0.5, -0.5], abs=0.02)
