"""Fused programs against the same work in NumPy."""

import numpy as np
import pytest

from tensorglass.jit import host, machine, nest, pool, tape
from tensorglass.jit.executable import Compiled, KernelFailure
from tensorglass.jit.kernel import kernel


def normal(*shape, dtype=np.float32):
    return np.random.default_rng(len(shape)).standard_normal(shape).astype(dtype)


def layer_norm(program, x, scale):
    count = program.constant(x.shape[1], x.dtype)
    x = program.map(np.tanh, x)
    centred = program.map(np.subtract, x, program.map(np.divide, program.reduce(np.add, x, [1], True), count))
    variance = program.map(
        np.divide, program.reduce(np.add, program.map(np.square, centred), [1], True), count
    )
    return program.map(
        lambda x, r, s: x * r * s, centred, program.map(lambda v: 1 / np.sqrt(v + 1), variance), scale
    )


@pytest.mark.parametrize("isa", list(host.runnable()))
@pytest.mark.parametrize("shape", [(7, 45), (1, 16), (300, 257)])
def test_layer_norm_is_one_loop(shape, isa):
    x, scale = normal(*shape), normal(shape[1])
    with host.targeting(host.runnable()[isa]):
        function = Compiled(layer_norm, x, scale, threads=2)
    assert len(function.frame.executable.steps) == 1
    y = np.tanh(x)
    expected = (y - y.mean(1, keepdims=True)) / np.sqrt(y.var(1, keepdims=True) + 1) * scale
    np.testing.assert_allclose(function(x, scale), expected, atol=1e-5)


@pytest.mark.parametrize("ufunc", [np.add, np.maximum])
@pytest.mark.parametrize(
    ("shape", "axes"),
    [
        ((5003,), (0,)), ((1000, 20), (0,)), ((1000, 20), (0, 1)), ((33, 300), (0,)), ((6, 7, 9), (1,)),
        ((6, 7, 9), (0, 2)), ((70001, 3), (0,)), ((1, 1), (0,)), ((4, 1, 5), (1, 2)), ((3, 5000), (1,)),
    ],
)  # fmt: skip
def test_reductions(ufunc, shape, axes):
    x, bias = normal(*shape), normal(shape[-1])
    function = Compiled(lambda p, x, bias: p.reduce(ufunc, p.map(np.add, x, bias), axes), x, bias)
    expected = ufunc.reduce((x + bias).astype(np.float64), axes)
    np.testing.assert_allclose(function(x, bias), expected, rtol=1e-5, atol=1e-3)


def strided_copies(program, target, source):
    for step in nest.SMALL_STRIDES:
        every = slice(None, None, step)
        program.assign(target.sliced(step, every), source.sliced(-step, every))
    return target


@pytest.mark.parametrize("isa", list(host.runnable()))
@pytest.mark.parametrize("dtype", [np.bool_, np.uint8, np.float32, np.float64])
def test_small_strides_touch_only_their_own_elements(dtype, isa):
    target, source = (np.random.default_rng(0).integers(200, size=(2, 7, 4133)) // 100).astype(dtype)
    expected = target.copy()
    for step in nest.SMALL_STRIDES:
        expected[step, ::step] = source[-step, ::step]
    with host.targeting(host.runnable()[isa]):
        np.testing.assert_array_equal(Compiled(strided_copies, target, source)(target, source), expected)


def short_rows(program, x):
    scaled = program.map(np.subtract, x, program.reduce(np.maximum, x, [2], True))
    return (
        scaled,
        program.reduce(np.add, scaled, [1]),
        program.copy(x.sliced(slice(None), 0, slice(None, None, -1))),
    )


@pytest.mark.parametrize("isa", list(host.runnable()))
@pytest.mark.parametrize("columns", [2, 3, 8, 11, 16])
def test_rows_that_fit_one_vector(columns, isa):
    x = normal(601, 5, columns)
    with host.targeting(host.runnable()[isa]):
        results = Compiled(short_rows, x)(x)
    scaled = x - x.max(2, keepdims=True)
    for got, want in zip(results, (scaled, scaled.sum(1), x[:, 0, ::-1]), strict=True):
        np.testing.assert_allclose(got, want, rtol=1e-6)


@pytest.mark.parametrize("size", [2**21 + 6, 2**21 + 7])
def test_long_flat_arrays_are_covered_exactly_once(size):
    def update(program, x, grad):
        rate = program.constant(0.5, x.dtype)
        program.assign(x, program.map(lambda x, rate, grad: x - rate * grad, x, rate, grad))
        return program.map(np.abs, grad.sliced(slice(None, None, -1)))

    x, grad = normal(size), np.arange(size, dtype=np.float32)
    expected = x - 0.5 * grad
    np.testing.assert_array_equal(Compiled(update, x, grad, threads=2)(x, grad), grad[::-1])
    np.testing.assert_array_equal(x, expected)


def test_sums_do_not_depend_on_the_number_of_threads():
    x = normal(3001, 130)
    one, three = (Compiled(lambda p, x: p.reduce(np.add, x, [0]), x, threads=n)(x) for n in (1, 3))
    np.testing.assert_array_equal(one, three)


def test_views_pads_and_joins():
    def build(program, x):
        turned = x.transpose([2, 0, 1]).sliced(slice(None, None, -2))
        return program.pad(
            program.concatenate([turned, program.map(np.negative, turned)], 1), [(1, 0), (0, 2), (1, 1)]
        )

    x = normal(3, 19, 5)
    turned = x.transpose(2, 0, 1)[::-2]
    np.testing.assert_array_equal(
        Compiled(build, x)(x), np.pad(np.hstack([turned, -turned]), [(1, 0), (0, 2), (1, 1)])
    )


def test_assigning_an_array_its_own_transpose():
    def build(program, x):
        program.assign(x, x.transpose([1, 0]))
        return x

    x = normal(40, 40)
    expected = x.T.copy()
    np.testing.assert_array_equal(Compiled(build, x)(x), expected)


@kernel
def doubled_rows(k, dtype, epilogue):
    x, out, columns = k.input(dtype), k.output(dtype), k.integer()
    finish, lanes = epilogue.bind(k), k.host.lanes(dtype)
    for row in k.items():
        for column, mask in k.vector_range(columns, lanes):
            value = x.load(row * columns + column, lanes, mask) * 2
            out.store(row * columns + column, finish(value, row, column, mask), mask)


def test_a_producer_takes_an_epilogue():
    def build(program, x, bias):
        def emit(out, epilogue):
            program.call(
                doubled_rows(x.dtype, epilogue.code),
                x,
                out,
                x.shape[1],
                *epilogue.arguments,
                items=x.shape[0],
            )

        return program.map(
            lambda y, b, x: np.maximum(y + b, 0) - x, program.produce(x.shape, x.dtype, [x], emit), bias, x
        )

    x, bias = normal(5, 21), normal(21)
    function = Compiled(build, x, bias)
    assert [step.kernel.name for step in function.frame.executable.steps] == ["doubled_rows"]
    np.testing.assert_array_equal(function(x, bias), np.maximum(x * 2 + bias, 0) - x)


@kernel
def refuse_negatives(k):
    x = k.input(np.float32)
    for i in k.items():
        k.fail_if(x[i] < 0)


@pytest.mark.parametrize("threads", [1, 2])
def test_a_kernel_can_fail(threads):
    x = np.ones(100, np.float32)
    function = Compiled(
        lambda p, x: p.call(refuse_negatives(), x, items=100, work=10**9) or x, x, threads=threads
    )
    x[-1] = -1
    with pytest.raises(KernelFailure):
        function(x)
    np.testing.assert_array_equal(function(abs(x)), abs(x))


def test_denormals_are_flushed_only_inside_a_run():
    x = np.float32([1e-30])
    assert Compiled(lambda p, x: p.map(lambda x: x * 1e-10, x), x)(x) == 0
    assert x * np.float32(1e-10) > 0


@pytest.mark.parametrize(("target", "word"), [(host.AVX512, "zmm"), (host.AVX2, "ymm"), (host.NEON, ".4s")])
def test_every_instruction_set_compiles(target, word):
    from tensorglass.jit.program import Program

    with host.targeting(target):
        program = Program()
        result = layer_norm(program, program.bound((9, 70), np.float32), program.bound((70,), np.float32))
        (call,) = program.finish([result.storage])
        others = Program()
        strided_copies(others, *(others.bound((7, 4133), np.float32) for _ in range(2)))
        results = short_rows(others, others.bound((601, 5, 3), np.float32))
        calls = others.finish([view.storage for view in results])
        assert all(
            "ret" in kernel.assembly() for kernel in [tape.play_branches(), *(x.kernel for x in calls)]
        )
    assert word in call.kernel.assembly()
    assert "ret" in machine.assembly(tape.player_source(target), target)
    assert "read" in machine.assembly(pool.worker_source(target), target)


@pytest.mark.parametrize("is_needed_later", [False, True])
def test_a_result_takes_the_place_of_an_operand_that_is_spent(is_needed_later):
    def build(program, x):
        first = program.empty(x.shape, x.dtype)
        program.callback(lambda x, out: np.negative(x, out), [x], [first])
        return [program.map(np.exp, first), *[first] * is_needed_later]

    x = normal(4096)
    function = Compiled(build, x)
    assert function.frame.executable.arena_size == x.nbytes * (1 + is_needed_later)
    np.testing.assert_allclose(function(x), [np.exp(-x), -x][: 1 + is_needed_later], rtol=1e-6)
