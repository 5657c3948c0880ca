"""Ops that follow indices, against the reference kernels."""

import numpy as np
import pytest
from jit.tuned_checking import builder, check, declines, normal, on_each_target

import tensorglass as tf
from tensorglass.graph import dtypes
from tensorglass.graph.registry import OPS
from tensorglass.jit.executable import Compiled, KernelFailure
from tensorglass.jit.tuned.sparse_updates import SCATTERS, SPARSE_APPLIES
from tensorglass.ops.array import filling, gathering, scattering, slicing, sorting  # noqa: F401
from tensorglass.ops.math import reductions, segments, sparse_segments  # noqa: F401
from tensorglass.ops.sparse.arithmetic import SparseTensorDenseMatMul
from tensorglass.ops.state import scatter
from tensorglass.ops.training import adadelta, adagrad, descent, ftrl, proximal, rmsprop  # noqa: F401


def picks(limit, *shape, dtype=np.int32):
    return np.random.default_rng(limit).integers(limit, size=shape, dtype=dtype)


@on_each_target
@pytest.mark.parametrize("row", [(), (3, 7), (64,)])
@pytest.mark.parametrize("shape", [(), (0,), (700, 3)])
def test_gather_and_segment_sum(isa, dtype, row, shape):
    check(gathering.Gather, normal(dtype, 50, *row), picks(50, *shape), isa=isa)
    if 0 not in shape:
        check(segments.UnsortedSegmentSum, normal(dtype, *shape, *row), picks(55, *shape) - 5, 50, isa=isa)


@pytest.mark.parametrize("dtype", [np.float32, np.int64, np.uint8, np.bool_])
@pytest.mark.parametrize(("axis", "batch_dims"), [(0, 0), (1, 0), (-1, 0), (1, 1), (2, 1)])
def test_gather_along_any_axis(dtype, axis, batch_dims):
    params = picks(2 if dtype is np.bool_ else 100, 5, 6, 7).astype(dtype)
    check(gathering.GatherV2, params, picks(5, 5, 3, dtype=np.int64), axis, batch_dims=batch_dims)


@pytest.mark.parametrize("rank", [1, 2, 3])
def test_coordinates(rank):
    shape, indices = (5, 6, 7), picks(5, 4, 9, rank)
    check(gathering.GatherNd, normal("f", *shape), indices)
    check(scattering.ScatterNd, indices, normal("f", 4, 9, *shape[rank:]), shape, T=tf.float32)


@pytest.mark.parametrize("kind", ["Update", "Add", "Sub"])
@pytest.mark.parametrize("rank", [1, 2, 3])
def test_scatters_at_repeated_coordinates(kind, rank):
    shape, indices = (5, 6, 7), picks(5, 4, 9, rank)
    for prefix in "ScatterNd", "TensorScatter":
        check(OPS[prefix + kind], normal("f", *shape), indices, normal("f", 4, 9, *shape[rank:]))


@pytest.mark.parametrize("dtype", [np.float32, np.int32])
@pytest.mark.parametrize("kind", ["Prod", "Max", "Min"])
def test_unsorted_segments_of_which_some_are_empty(kind, dtype):
    data, ids = (normal("f", 60, 19) * 2).astype(dtype), picks(55, 60) - 5
    op = OPS[f"UnsortedSegment{kind}"]
    result = Compiled(builder(op, [data, ids, np.array(50)], {}), data, ids, np.array(50))(
        data, ids, np.array(50)
    )
    np.testing.assert_allclose(result, op.kernel(data, ids, np.array(50)), rtol=1e-6)


@on_each_target
@pytest.mark.parametrize("adjoint", [False, True])
def test_sparse_times_dense(isa, dtype, adjoint):
    arrays = picks(21, 3000, 2, dtype=np.int64), normal(dtype, 3000), (21, 21), normal(dtype, 21, 21)
    check(SparseTensorDenseMatMul, *arrays, isa=isa, adjoint_a=adjoint, adjoint_b=adjoint)


@pytest.mark.parametrize("name", [name for name in SCATTERS if name.startswith("Scatter")])
def test_scatters_apply_repeated_indices_in_order(name):
    check(OPS[name], normal("f", 900, 21), picks(900, 600, 3), normal("f", 600, 3, 21))
    check(OPS[name], picks(9, 9), picks(9, 20), np.int32(2))


@pytest.mark.parametrize("name", [name for name in SPARSE_APPLIES if name.startswith("Sparse")])
def test_sparse_optimizers(name):
    def example(number, arg):
        special = {"indices": picks(30, 20), "global_step": np.int64(3), "lr_power": np.float32(-0.5)}
        shapes = {"Ref": (30, 21), "Array": (20, 21), "Scalar": ()}
        return special.get(
            arg.name, np.float32(np.abs(normal("f", *shapes[arg.form])) / 4 + 1 / (number + 1))
        )

    check(OPS[name], *(example(*pair) for pair in enumerate(OPS[name].signature.inputs)))


@pytest.mark.parametrize("bad", [-1, 9])
def test_a_bad_index_fails_before_anything_is_written(bad):
    arrays = np.zeros((9, 3), "f"), np.array([1, 2, bad]), np.ones((3, 3), "f")
    with pytest.raises(KernelFailure):
        Compiled(builder(scatter.ScatterAdd, arrays, {}), *arrays)(*arrays)
    assert not arrays[0].any()


def test_bad_shapes_are_left_to_the_reference():
    table = normal("f", 9, 3)
    assert declines(gathering.GatherV2, table, [0], 2)
    assert declines(gathering.GatherV2, table, [0], -3)
    assert declines(gathering.GatherNd, table, [[0, 0, 0]])
    assert declines(scatter.ScatterAdd, table, [0], table)
    assert declines(segments.UnsortedSegmentSum, table, [0], 3)
    assert declines(adagrad.SparseApplyAdagrad, table, table[:2], np.float32(1), table[:1], [0])
    assert declines(reductions.ArgMax, table[:0], 0)


@on_each_target
@pytest.mark.parametrize("axis", [0, -1])
def test_positions(isa, dtype, axis):
    x = normal(dtype, 9, 37).round()
    x[3, 20] = x[3, 25] = np.nan
    for op in reductions.ArgMax, reductions.ArgMin:
        check(op, x, axis, isa=isa, output_type=dtypes.int64)
    check(filling.OneHot, picks(30, 4, 5) - 3, 21, dtype(2), dtype(-1), isa=isa, axis=axis)


@pytest.mark.parametrize("kind", ["Sum", "Mean", "SqrtN"])
@pytest.mark.parametrize("row", [(), (3, 7)])
def test_sorted_segments(kind, row):
    indices, ids = picks(50, 300), np.sort(picks(90, 300))
    check(OPS[f"SparseSegment{kind}WithNumSegments"], normal("f", 50, *row), indices, ids, np.int32(95))
    if kind != "Sum":
        check(OPS[f"SparseSegment{kind}Grad"], normal("f", 90, *row), indices, ids, np.int32(50))


@pytest.mark.parametrize("seq_dim", [0, 1])
def test_reversing_sequences(seq_dim):
    lengths = np.array([0, 5, 3, 1, 2, 4][: 5 + (seq_dim == 0)])
    check(OPS["ReverseSequence"], normal("f", 5, 6, 3), lengths, seq_dim=seq_dim, batch_dim=1 - seq_dim)


@pytest.mark.parametrize("k", [0, 1, 3, 2**31 - 1])
def test_in_top_k_with_ties_bad_targets_and_bad_rows(k):
    predictions = picks(5, 40, 21).astype(np.float32)
    predictions[[3, 4, 5], [0, 20, 7]] = np.nan, np.inf, -np.inf
    check(OPS["InTopKV2"], predictions, picks(25, 40) - 2, np.int32(k))


@on_each_target
@pytest.mark.parametrize(("width", "k"), [(1, 1), (7, 7), (100, 1), (333, 5), (333, 40)])
def test_top_k_with_ties_and_nans(isa, dtype, width, k):
    rows = np.stack([normal(dtype, width), np.arange(width), -np.arange(width), picks(4, width)]).astype(
        dtype
    )
    check(OPS["TopKV2"], picks(200, 2, 3, width).astype(np.uint8), np.int32(k), isa=isa)
    check(OPS["TopKV2"], np.where(picks(30, 4, width) == 0, np.nan, rows), np.int32(k), isa=isa)
