"""Compiled element-wise functions against NumPy's."""

import numpy as np
import pytest

from tensorglass.expr import functions, lowering, tracer
from tensorglass.jit import host
from tensorglass.jit.executable import Compiled

SPECIAL = [
    0.0,
    -0.0,
    1.0,
    -1.0,
    0.5,
    2.0,
    -3.0,
    1e-20,
    88.5,
    100.0,
    -200.0,
    1e7,
    1e30,
    np.inf,
    -np.inf,
    np.nan,
]


def compiled(function, *arrays):
    return Compiled(lambda program, *views: program.map(function, *views), *arrays)(*arrays)


@pytest.fixture(autouse=True)
def quiet():
    with np.errstate(all="ignore"):
        yield


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize(
    "function",
    [
        *(np.exp, np.expm1, np.log, np.log1p, np.sin, np.cos, np.tan, np.arcsin, np.arccos, np.arctan),
        *(np.sinh, np.cosh, np.tanh, np.arctanh, functions.erf, functions.sigmoid),
    ],
    ids=lambda function: function.__name__,
)
def test_approximations_are_within_a_few_last_places(function, dtype):
    random = np.random.default_rng(0)
    scaled = [random.standard_normal(3000) * scale for scale in (1e-4, 1, 15)]
    x = np.concatenate([SPECIAL, *scaled]).astype(dtype)
    exact = function(x.astype(np.float64)).astype(dtype)
    info = np.finfo(dtype)
    np.testing.assert_allclose(compiled(function, x), exact, rtol=6 * info.eps, atol=2 * info.tiny)


def binary_floats(x, y):
    return (
        np.maximum(x, y), np.minimum(x, 0), np.fmax(x, y), x // y, x % y, np.fmod(x, y), x**y, x**2, x**-0.5,
        np.sign(x), np.copysign(x, y), np.logaddexp(x, y), np.isfinite(x), np.where(x > y, x, 3), np.rint(x),
        np.arctan2(x, y),
    )  # fmt: skip


def binary_integers(x, y):
    return (
        x // y,
        x % y,
        np.fmod(x, y),
        x << y,
        x >> y,
        abs(x),
        np.sign(x),
        np.maximum(x, y),
        x * y,
        ~x,
        x / y,
    )


@pytest.mark.parametrize("isa", list(host.runnable()))
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_floats_follow_numpy_at_the_edges(dtype, isa):
    x = np.array(SPECIAL, dtype)
    with host.targeting(host.runnable()[isa]):
        results = compiled(binary_floats, x[:, None], x)
    for got, want in zip(results, binary_floats(*np.broadcast_arrays(x[:, None], x))):
        assert got.dtype == want.dtype
        np.testing.assert_allclose(got, want, rtol=1e-6, atol=1e-37)


@pytest.mark.parametrize("dtype", [np.int8, np.uint8, np.int32, np.uint32, np.int64])
def test_integers_follow_numpy_and_never_trap(dtype):
    x = np.array([0, 1, -1, 2, 7, -7, 31, 32, 64, np.iinfo(dtype).min, np.iinfo(dtype).max]).astype(dtype)
    for got, want in zip(
        compiled(binary_integers, x[:, None], x), binary_integers(*np.broadcast_arrays(x[:, None], x))
    ):
        np.testing.assert_array_equal(got, want, strict=True)


def test_an_update_sees_earlier_updates():
    def step(var, accum, grad):
        accum[...] = accum * 0.5 + grad
        var -= accum
        return var

    var, accum, grad = np.random.default_rng(0).standard_normal((3, 37)).astype(np.float32)
    expected = [var.copy(), accum.copy()]
    step(*expected, grad)
    np.testing.assert_array_equal(compiled(step, var, accum, grad), expected[0])
    np.testing.assert_array_equal([var, accum], expected)


@pytest.mark.parametrize(
    ("function", "reason"),
    [
        (lambda x: x if x > 0 else -x, "branches on a value"),
        (lambda x: np.asarray(x), "needs the values"),
        (lambda x: x[0], "indexes"),
        (lambda x: np.cumsum(x), "np.cumsum"),
        (lambda x: x.shape, "AttributeError"),
        (lambda x: x.astype(np.float16), "float16"),
        (lambda x: x + np.ones(3), "not one of its inputs"),
        (lambda x: np.spacing(x), "no machine code for spacing"),
    ],
)
def test_a_trace_fails_with_a_reason(function, reason):
    with pytest.raises(tracer.Untraceable, match=reason):
        lowering.lower(tracer.trace(function, [np.dtype(np.float32)]))


def test_a_formula_prints():
    formula = tracer.trace(lambda x, y: np.where(x > 0, y, 0), [np.dtype(np.float32)] * 2)
    assert formula.text(["x", "y"]) == "t0 = x > 0.0\nt1 = where(t0, y, 0.0)\nreturn t1"
