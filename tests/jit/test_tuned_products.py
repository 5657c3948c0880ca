"""Matrix products and transposing copies against NumPy."""

import numpy as np
import pytest
from jit.tuned_checking import assert_close, check, declines, normal, on_each_target, run_fenced

from tensorglass.jit import host, transposing
from tensorglass.jit.executable import Compiled
from tensorglass.jit.tuned import microkernel, product
from tensorglass.jit.tuned.matmul import matmul
from tensorglass.ops.math.matmul import BatchMatMul, BatchMatMulV2, MatMul

SIZES = [
    (1, 1, 1), (7, 1, 9), (1, 70, 130), (130, 70, 1), (50, 300, 3), (3, 300, 50), (13, 5, 17), (203, 20, 20),
    (20, 1000, 20), (77, 1100, 131), (96, 64, 256), (0, 3, 4), (3, 0, 4), (3, 4, 0),
    (301, 3, 1), (301, 4, 4), (301, 1, 19), (301, 3, 19), (19, 1301, 21), (2, 70, 601), (9, 300, 601),
    (41, 1301, 203), (33, 420, 640), (9, 1024, 771), (1, 31, 5003), (7, 130, 1001),
]  # fmt: skip


@on_each_target
@pytest.mark.parametrize(("rows", "depth", "columns"), SIZES)
def test_matmul(isa, dtype, rows, depth, columns):
    a, b = normal(dtype, rows, depth), normal(dtype, depth, columns)
    check(MatMul, a, b, isa=isa)
    check(MatMul, a, b, isa=isa, constants=[1])
    check(MatMul, a.T, b, isa=isa, transpose_a=True)
    check(MatMul, a, b.T, isa=isa, transpose_b=True)


@on_each_target
@pytest.mark.parametrize(
    ("left", "right"),
    [
        ((3, 2, 9, 5), (3, 2, 5, 17)),
        ((3, 1, 9, 5), (4, 5, 17)),
        ((4, 9, 5), (5, 17)),
        ((9, 5), (2, 5, 17)),
        ((0, 2, 3), (3, 2)),
    ],
)
def test_batches_broadcast(isa, dtype, left, right):
    x, y = normal(dtype, *left), normal(dtype, *right)
    check(BatchMatMulV2, x, y, isa=isa)
    check(BatchMatMulV2, x.swapaxes(-1, -2), y.swapaxes(-1, -2), isa=isa, adj_x=True, adj_y=True)


@on_each_target
@pytest.mark.parametrize("depth", [21, 2500])
def test_views_and_an_epilogue(isa, dtype, depth):
    a, b, bias = normal(dtype, 400, depth), normal(dtype, 2 * depth, 90), normal(dtype, 37)
    rows, part = (slice(None, None, -1), slice(None)), (slice(None, None, 2), slice(3, 40))

    def layer(program, a, b, bias):
        return program.map(
            lambda x, bias: np.maximum(x + bias, 0), matmul(program, a.sliced(*rows), b.sliced(*part)), bias
        )

    assert_close(run_fenced(layer, a, b, bias, isa=isa)[0], np.maximum(a[rows] @ b[part] + bias, 0))


@on_each_target
def test_a_batch_of_large_matrices_is_packed_by_the_product_itself(isa, dtype):
    a, b = normal(dtype, 2, 40, 900), normal(dtype, 2, 900, 301)
    check(BatchMatMulV2, a, b, isa=isa)
    function = Compiled(lambda program, a, b: matmul(program, a, b), a[0], b[0])
    assert [step.kernel.name for step in function.frame.executable.steps] == ["product"]


@on_each_target
@pytest.mark.parametrize(("rows", "depth", "columns"), [(203, 24, 150), (43, 456, 70), (37, 1064, 140)])
def test_a_depth_of_whole_passes_is_unrolled(isa, dtype, rows, depth, columns, monkeypatch):
    variants, write = [], product.product
    small_tile = microkernel.Tile(6, 2 * host.runnable()[isa].lanes(dtype))
    monkeypatch.setattr(microkernel, "choose_tile", lambda *_: small_tile)
    monkeypatch.setattr(product, "product", lambda *static: variants.append(static[1]) or write(*static))
    check(MatMul, normal(dtype, rows, depth), normal(dtype, depth, columns), isa=isa, constants=[1])
    assert [variant.tile.is_unrolled for variant in variants] == [True]


def test_constant_weights_and_an_activation_make_one_call():
    a, b = normal("f", 40, 30), normal("f", 30, 200)
    function = Compiled(lambda p, a, b: p.map(np.abs, matmul(p, a, b)), a, b, constants=[1])
    assert [step.kernel.name for step in function.frame.executable.steps] == ["product"]


@pytest.mark.parametrize(
    ("rows", "depth", "columns"), [(77, 1100, 131), (20, 4000, 20), (41, 1301, 203), (2, 303, 601)]
)
def test_results_do_not_depend_on_threads(rows, depth, columns):
    a, b = normal("f", rows, depth), normal("f", depth, columns)
    np.testing.assert_array_equal(*(Compiled(matmul, a, b, threads=count)(a, b) for count in (1, 3)))


def test_bad_shapes_and_integers_are_left_to_the_reference():
    assert declines(MatMul, normal("f", 2, 3), normal("f", 4, 2))
    assert declines(MatMul, normal("f", 3), normal("f", 3, 2))
    assert declines(MatMul, np.eye(2, dtype=int), np.eye(2, dtype=int))
    assert declines(BatchMatMul, normal("f", 1, 2, 2), normal("f", 3, 2, 2))
    assert declines(BatchMatMulV2, normal("f", 2, 2, 2), normal("f", 3, 2, 2))


@on_each_target
@pytest.mark.parametrize(
    ("shape", "order"), [((37, 300), (1, 0)), ((5, 9), (1, 0)), ((2, 19, 3, 7), (0, 3, 1, 2))]
)
def test_transposing_copy(isa, dtype, shape, order):
    def build(program, x):
        target = program.empty(x.transpose(order).shape, dtype)
        assert transposing.copy(program, target, x.transpose(order))
        return target

    x = normal(dtype, *shape)
    np.testing.assert_array_equal(run_fenced(build, x, isa=isa)[0], x.transpose(order))
