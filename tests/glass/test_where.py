import inspect
import json
import linecache
import sys

import pytest

import tensorglass as tf
from oracle import observe
from tensorglass import glass
from tensorglass.glass import layout
from tensorglass.glass.chains import names
from tensorglass.graph import registry


def line_of(hop):
    return linecache.getline(hop.path, hop.line)


def kernel_lines(answer, op):
    return [line_of(hop) for hop in answer.hops if hop.role == "kernel" and hop.op == op]


@pytest.mark.parametrize("name", ["tf.Graph", "tf.name_scope", "tf.import_graph_def", "tf.errors.OpError"])
def test_plumbing_leads_to_no_op(name):
    assert glass.where(name).ops == []


def test_a_method_of_a_parameter_leads_to_the_op_of_each_subclass():
    assert set(glass.where("tf.is_variable_initialized").ops) == {
        "IsVariableInitialized",
        "VarIsInitializedOp",
    }


def test_every_op_leads_to_its_kernel():
    for name, definition in list(registry.all_ops().items()):
        if definition.implemented and definition.reference.__module__.startswith("tensorglass."):
            assert kernel_lines(glass.where(name), name)[0].startswith(
                f"def {definition.reference.__name__}("
            )


def test_every_public_function_that_builds_an_op_leads_to_a_kernel(monkeypatch):
    """Which functions build ops is seen by running the oracle's cases, which call every one of them."""
    functions = [names.resolve(name) for name in names.public_names()]
    public = {f.__code__: f for f in functions if inspect.isfunction(f) and not hasattr(f, "__wrapped__")}
    builders, build = set(), tf.Graph.build

    def watched(graph, definition, *arguments):
        frame, callers = sys._getframe(1), []
        while frame.f_globals["__name__"].startswith("tensorglass"):
            callers.append(frame.f_code)
            frame = frame.f_back
        if definition.name != "Const" and callers and callers[-1] in public:
            builders.add(public[callers[-1]])
        return build(graph, definition, *arguments)

    monkeypatch.setattr(tf.Graph, "build", watched)
    for module, cases in map(observe.load, observe.areas()):
        for case in () if hasattr(module, "EAGER") else cases.values():
            with tf.Graph().as_default():
                case(tf)
    assert len(builders) > 400
    answers = map(glass.where, builders)
    assert [one.query for one in answers if not any(kernel_lines(one, op) for op in one.ops)] == []


@pytest.mark.parametrize(
    ("name", "op"),
    [
        ("apply_gradient_descent", "ApplyGradientDescent"),
        ("tf.train.GradientDescentOptimizer", "ApplyGradientDescent"),
        ("AdadeltaOptimizer", "ApplyAdadelta"),
        ("tf.random_uniform", "RandomUniform"),
        ("tf.compat.v1.matmul", "MatMul"),
        ("tensorflow.python.ops.math_ops.reduce_sum", "Sum"),
        ("gen_nn_ops.conv2d", "Conv2D"),
        ("tf.raw_ops.Tile", "Tile"),
        ("Tensor.__mul__", "Mul"),
        ("@", "MatMul"),
        ("tf.nn.relu", "Relu"),
    ],
)
def test_the_first_op_is_the_one_meant(name, op):
    assert glass.where(name).ops[0] == op


def test_objects_are_followed_too():
    assert glass.where(tf.tanh(1.0)).ops == glass.where(tf.tanh).ops == ["Tanh"]
    assert glass.where(tf.train.AdamOptimizer()).ops[0] == "ApplyAdam"


def test_a_patch_is_where_the_kernel_is():
    with glass.patch("Tanh", lambda x: x):
        assert "glass.patch" in kernel_lines(glass.where("Tanh"), "Tanh")[0]


def test_json_has_the_whole_chain(cli):
    answer = json.loads(cli("where", "tf.matmul", "--json").stdout)
    roles = {hop["role"] for hop in answer["hops"] if hop.get("op") in (None, "MatMul")}
    assert roles == {"python", "op", "kernel", "functor", "gradient"}


def test_an_unknown_name_gets_the_nearest_and_status_1(cli):
    done = cli("where", "tf.matmull\x1b[2J")
    assert done.returncode == 1
    assert "tf.matmul" in done.stdout
    assert "\x1b" not in done.stdout


@pytest.mark.parametrize(("language", "mark"), [("llvm", "fmul"), ("asm", "mul")])
def test_generated_code(cli, language, mark):
    assert mark in cli("where", "ApplyAdadelta", "--emit", language).stdout


def test_the_map_gives_every_module_a_job_and_the_layers_their_order():
    def modules(part):
        return [part, *(module for inner in part.parts for module in modules(inner))]

    layers = layout.layers()
    for position, layer in enumerate(layers):
        assert set(layer.imports) <= {lower.name for lower in layers[:position]}
        assert layer.counterpart or layer.name == "glass"
        assert [module.name for module in modules(layer) if not module.job] == []
