"""Each way in which TensorFlow's source hides the trail, on the made-up tree."""

import pytest

OPS_BY_NAME = {
    "tf.mix": {"Fold", "Whisk"},  # wrappers held in a variable; a star import; no argument plumbing
    "tf.compat.v1.mix": {"Fold", "Whisk"},
    "tf.compat.v2.baking.mix": {"Fold", "Whisk"},
    "tf.baking.sift": {"Sift"},  # exported by an ApiDef
    "tf.raw_ops.Melt": {"Melt"},
    "tf.total": {"Sum"},  # through a helper, to a wrapper with an underscore
    "tf.layer": {"Sift", "Fold"},  # an operator on a tensor
    "tf.label": set(),  # an operator on text
    "tf.constant": {"Const"},  # no wrapper
    "Tensor.__add__": {"Fold"},
    "tf.Tensor.__radd__": {"Fold"},
    "tf.Tensor.__neg__": {"Melt"},
    "tf.train.Baker": {"Whisk", "Sift", "Melt"},
    "tf.train.Baker.serve": {"Whisk"},  # inherited, and calling back into the subclass
    "Baker.prepare": {"Sift", "Melt"},  # super(), a constructor, an import inside a function
    "Cook._finish": {"Whisk"},  # left to subclasses
    "tf.keras.Glaze": {"Melt"},  # exported by a call
    "tf.contrib.picnic.pack": {"Wrap"},  # an alias; a cycle of star imports; a module named like core's
    "top2d_up": {"Top2DUp"},
    "gen_kitchen_ops.whisk": {"Whisk"},
    "gen_kitchen_ops.Whisk": {"Whisk"},
    "gen_kitchen_ops.wrap": {"Wrap"},
    "gen_fruit_ops": {"Peel"},
    "kitchen_ops.total": {"Sum"},
    "tensorflow.python.ops.kitchen_ops.total": {"Sum"},
}

# name, role, device, and the start of each line that is pointed at
LINES = [
    ("tf.total", "python", None, ["def total(", "def _add_up("]),
    ("tf.baking.sift", "python", None, ['name: "baking.sift"']),
    ("Tensor.__add__", "python", None, ["def _combine(", "_OverrideBinaryOperatorHelper("]),
    ("Whisk", "wrapper", None, ['tf_gen_op_wrapper_private_py(name = "kitchen_ops_gen"']),
    ("Whisk", "op", None, ['REGISTER_OP("Whisk")']),
    ("Whisk", "kernel", "CPU", ["class WhiskOp"]),
    ("Whisk", "functor", "CPU", ["struct Whisk<CPUDevice, T>"]),
    ("Whisk", "functor", "GPU", ["void Whisk<GPUDevice, T>::operator()"]),
    ("Whisk", "gradient", None, ["def _WhiskGrad("]),
    ("Whisk", "xla", None, ["XLA_SIMPLE(Whisk)"]),
    ("Fold", "kernel", "CPU", ["class PointwiseOp"]),
    ("Fold", "functor", "CPU", ["template <typename T> struct fold"]),
    ("Fold", "gradient", None, ["def _made_gradient("]),
    ("Top2DUp", "kernel", "CPU", ["class TopUpOp"]),
    ("Top2DUp", "functor", "CPU", ["template <typename T, Way way> struct TopUpBase"]),
    ("Sprinkle", "functor", "CPU", ["template <> class Even<float>"]),
    ("Sift", "functor", "CPU", ["template <int Rank> struct SiftFunctor"]),
    ("Melt", "functor", "GPU", ["func @Melt()"]),
    ("_Inlet", "registration", "CPU", ["REGISTER_SYSTEM_KERNEL_BUILDER("]),
    ("OvenHandleOp", "op", None, ["MAKE_HANDLE_OP(Oven)"]),
    ("LoadSpiceRackCumin", "op", None, ["void Fill()"]),
    ("Peel", "op", None, ["auto* op ="]),
    ("Peel", "kernel", "CPU", ["static void Peel_Compute("]),
]


@pytest.mark.parametrize("name", OPS_BY_NAME)
def test_a_name_leads_to_its_ops(tree, name):
    answer = tree.trace(name)
    assert answer
    assert set(answer.ops) == OPS_BY_NAME[name]


@pytest.mark.parametrize(("name", "role", "device", "starts"), LINES)
def test_a_hop_points_at_its_line(tree, name, role, device, starts):
    lines = tree.lines(name, role, device)
    assert len(lines) == len(starts)
    assert [line[: len(start)] for line, start in zip(lines, starts)] == starts


@pytest.mark.parametrize(
    ("op", "device", "types"),
    [
        ("Whisk", "CPU", [["half", "float", "double"]]),
        ("Whisk", "GPU", [["float"], ["int32"]]),
        ("Fold", "CPU", [["int64", "complex64"]]),
        ("Melt", "GPU", [["half"]]),
    ],
)
def test_dtypes_are_merged_for_each_place(tree, op, device, types):
    assert [hop.types["T"] for hop in tree.hops(op, "registration", device)] == types


def test_unusual_registrations_are_marked(tree):
    assert [hop.built for hop in tree.hops("Whisk", "registration", "SYCL")] == [False]
    assert [hop.note for hop in tree.hops("Whisk", "registration", "GPU")] == [None, "runs the CPU code"]


def test_wrappers_are_named_as_the_build_would(tree):
    symbols = [tree.hops(op, "wrapper")[0].symbol for op in ("Sum", "Top2DUp", "Peel")]
    assert symbols == ["gen_kitchen_ops._sum", "gen_kitchen_ops.top2d_up", "gen_fruit_ops.peel"]
    assert tree.hops("_Inlet", "wrapper") == []


@pytest.mark.parametrize(
    "name", ["OnlyInAComment", "OnlyInAString", "tf.compat.v2.mix", "tf.train.Baker.nap"]
)
def test_what_is_not_there_is_not_found(tree, name):
    assert not tree.trace(name)


@pytest.mark.parametrize("name", ["WhiskOp", "functor::Whisk<GPUDevice, T>", "WhiskOp::Compute"])
def test_backward_from_a_cpp_name(tree, name):
    answer = tree.trace(name)
    assert answer.ops == ["Whisk"]
    assert set(answer.callers) == {"tf.mix", "tf.train.Baker"}


def test_backward_from_a_line(tree):
    place = tree.place("tensorflow/core/kernels/whisk_op.cc", "*bowl *= 2")
    for spelling in (place, place.rpartition("/")[2], f"{tree.root}/{place}"):
        assert tree.trace(spelling).ops == ["Whisk"]
    answer = tree.trace(tree.place("tensorflow/python/ops/kitchen_ops.py", "._sum("))
    assert (answer.ops, answer.callers) == (["Sum"], ["tf.total"])
    assert "No op or definition reaches" in tree.trace("decoy.cc:1").notes[0]
    assert "Several files fit" in tree.trace("kitchen_ops.cc:1").notes[0]


def test_a_version_2_tree_prefers_its_own_names(new_tree):
    tree = new_tree()
    tree.write("tensorflow/tf_version.bzl", 'TF_VERSION = "2.99.0"')
    tree.write("tensorflow/python/BUILD", "")
    tree.write("tensorflow/python/ops/BUILD", 'tf_gen_op_strict_wrapper_private_py(name = "kitchen_ops_gen")')
    assert tree.trace("Fold").callers[0] == "Tensor.__add__"
    assert "tf.baking.mix" in tree.trace("Fold").callers
    assert "In this tree the name is tf.compat.v1.mix." in tree.trace("tf.mix").notes
