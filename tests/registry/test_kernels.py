"""Every pure op's kernel against what is declared of it: its shape rule, and its effects."""

import functools

import numpy as np
import pytest
from registry import samples

import tensorglass as tf
from tensorglass.graph import dims, errors
from tensorglass.ops.linalg import solving
from tensorglass.ops.math import reductions

pytestmark = pytest.mark.filterwarnings("error")

# What is known of an input while the graph is built.
KNOWLEDGE = {
    "values": lambda x, dtype: tf.constant(x, dtype),
    "shapes": lambda x, dtype: tf.placeholder(dtype, x.shape),
    "inner sizes": lambda x, dtype: tf.placeholder(dtype, [None, *x.shape[1:]] if x.ndim else []),
    "ranks": lambda x, dtype: tf.placeholder(dtype, [None] * x.ndim),
    "nothing": lambda x, dtype: tf.placeholder(dtype),
    "values of integers": lambda x, dtype: (
        tf.constant(x, dtype) if dtype.is_integer else tf.placeholder(dtype)
    ),
}


# As in TensorFlow, these cannot be built unless the sizes of some inputs are known.
NEED_SIZES = {"SpaceToBatchND", "BatchToSpaceND", "ParallelConcat"}


def each_sample(check):
    """Runs a check on all samples, and reports every op that fails it."""
    failures = {}
    for name, group in samples.harvest().items():
        for sample in group:
            try:
                check(sample)
            except Exception as error:
                failures.setdefault(
                    name, f"{sample}: {type(error).__name__}: {error}".partition("\nassert")[0]
                )
    if failures:
        pytest.fail("\n".join(failures.values()), pytrace=False)


def assert_shapes_foretold(sample, outputs, make_input):
    op = sample.build(list(map(make_input, sample.inputs, sample.input_dtypes)))
    # TensorFlow's own rule and kernel disagree about the two unused outputs of FusedBatchNormGrad.
    for tensor, value in zip(op.outputs, outputs[: 3 if op.type.startswith("FusedBatchNormGrad") else None]):
        assert dims.compatible(tensor.dims, value.shape), f"{tensor} came out as {value.shape}"


def outputs_unless_refused(sample):
    """None if the kernel refuses the input as TensorFlow's would, rather than by a fault of its own."""
    try:
        return sample.run()
    except Exception as failure:
        if isinstance(errors.as_op_error(failure, None), errors.InternalError):
            raise
        return None


@pytest.mark.parametrize("known", KNOWLEDGE)
def test_static_shapes_hold_in_the_run(known):
    def check(sample):
        if sample.definition.name not in NEED_SIZES or known in ("values", "shapes"):
            assert_shapes_foretold(sample, sample.run(), KNOWLEDGE[known])

    each_sample(check)


def test_kernels_leave_their_inputs_alone():
    def check(sample):
        inputs = [x.copy() for x in sample.inputs]
        outputs = sample.run(inputs)
        for before, after in zip(sample.inputs, inputs):
            np.testing.assert_array_equal(after, before)
        if not sample.definition.views:
            assert not any(np.shares_memory(x, y) for x in inputs for y in outputs), "it must declare `views`"

    each_sample(check)


def test_kernels_take_read_only_inputs_in_any_layout():
    def scattered(x):
        spaced = np.stack([x.T, x.T], -1)[..., 0].T
        spaced.flags.writeable = False
        return spaced

    def check(sample):
        for got, want in zip(sample.run(list(map(scattered, sample.inputs))), sample.run()):
            samples.assert_agree(got, want)

    each_sample(check)


@pytest.mark.parametrize("poison", [np.nan, np.inf, -np.inf])
def test_nan_and_infinity_are_computed_with_or_refused(poison):
    random = np.random.default_rng(0)

    def check(sample):
        inputs = [
            np.where(random.random(x.shape) < 0.3, x.dtype.type(poison), x)
            if x.dtype.kind == "f" and x.ndim
            else x
            for x in sample.inputs
        ]
        poisoned = samples.Sample(sample.definition, sample.attrs, inputs)
        if outputs := outputs_unless_refused(poisoned):
            assert_shapes_foretold(poisoned, outputs, KNOWLEDGE["shapes"])

    each_sample(check)


def test_an_empty_batch_is_computed_with_or_refused():
    def check(sample):
        batch = sample.inputs[0].shape[:1] if sample.inputs else ()
        inputs = [x[:0] if batch and x.shape[:1] == batch else x for x in sample.inputs]
        emptied = samples.Sample(sample.definition, sample.attrs, inputs)
        if "shape" not in sample.attrs and (outputs := outputs_unless_refused(emptied)):
            assert_shapes_foretold(emptied, outputs, KNOWLEDGE["values"])

    each_sample(check)


MISSHAPEN = {
    "an axis more": lambda x: x[None],
    "a scalar": lambda x: x.reshape(-1)[:1].reshape(()) if x.size else x,
    "too short": lambda x: x[..., :-1] if x.ndim else x,
    "out of range": lambda x: np.asarray(x + 7) if x.dtype in (np.int32, np.int64) else x,
    "negative": lambda x: np.asarray(-1 - x) if x.dtype in (np.int32, np.int64) else x,
}


@pytest.mark.parametrize("fault", MISSHAPEN)
def test_a_faulty_input_is_computed_with_or_refused(fault):
    def check(sample):
        for index, x in enumerate(sample.inputs):
            inputs = [*sample.inputs[:index], MISSHAPEN[fault](x), *sample.inputs[index + 1 :]]
            outputs_unless_refused(samples.Sample(sample.definition, sample.attrs, inputs))

    each_sample(check)


@pytest.mark.parametrize("keep_dims", [False, True])
@pytest.mark.parametrize("axes", [(), (0,), (1,), (2,), (0, 1), (0, 2), (1, 2), (0, 1, 2)])
def test_many_short_rows_are_summed_like_any_others(axes, keep_dims):
    x = np.random.default_rng(0).random((30, 41, 17), np.float32)
    for view in x, x[::-1].transpose(1, 0, 2):
        sums = reductions.total(view, axes, keep_dims)
        assert sums.dtype == np.float32 and not np.shares_memory(sums, x)
        np.testing.assert_allclose(sums, view.sum(axes, np.float64, keepdims=keep_dims), 1e-5)


@pytest.mark.parametrize("adjoint", [False, True])
@pytest.mark.parametrize("lower", [False, True])
def test_many_triangular_systems_are_solved_like_one(lower, adjoint):
    random = np.random.default_rng(0)
    matrix, rhs = random.random((2, 5, 3, 3)) + 2j * np.eye(3) + 1j, random.random((2, 5, 3, 2)) + 0j
    solve = functools.partial(solving.MatrixTriangularSolve.kernel, lower=lower, adjoint=adjoint)
    np.testing.assert_allclose(solve(matrix, rhs)[1, 4], solve(matrix[1, 4], rhs[1, 4]))
