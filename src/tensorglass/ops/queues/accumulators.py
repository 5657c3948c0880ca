"""Conditional accumulators: sums of gradients that leave out those computed for an earlier step."""

from __future__ import annotations

from typing import Any, Literal

import numpy as np

from tensorglass.graph import dims, dtypes
from tensorglass.graph.composite import IndexedSlices
from tensorglass.graph.conversion import convert
from tensorglass.graph.dims import Dims
from tensorglass.graph.dtypes import DType
from tensorglass.graph.errors import require
from tensorglass.graph.notation import NUMBERS, Array, Handle, Resource, Scalar, dtype, int32, int64
from tensorglass.graph.registry import not_differentiable, op, scalar_shape
from tensorglass.graph.shapes import TensorShape
from tensorglass.graph.state import Context
from tensorglass.graph.tensor import Tensor
from tensorglass.ops.math import casts
from tensorglass.ops.queues.handles import with_old_handles
from tensorglass.ops.queues.waiting import Waitable

Reduction = Literal["MEAN", "SUM"]


class Accumulator(Waitable):
    """The gradients since the last take, as a sum and a count for each row. A dense one is a single row."""

    def __init__(self, dtype: DType, shape: Dims, reduction: str) -> None:
        super().__init__()
        self.dtype, self.shape, self.reduction = dtype, shape, reduction
        self.step = self.count = 0
        self.rows: dict[int, tuple[np.ndarray, int]] = {}
        self.row_shape: dims.Sizes = ()

    def add(self, local_step: int, indices: list[int], values: np.ndarray) -> None:
        require(
            values.dtype == self.dtype.numpy, f"the accumulator holds {self.dtype.name}, not {values.dtype}"
        )
        with self.changed:
            if local_step < self.step:
                return
            shape = values.shape[1:]
            require(
                not self.count or shape == self.row_shape,
                f"shape {shape} cannot be added to {self.row_shape}",
            )
            for index, row in zip(indices, values):
                total, count = self.rows.get(index, (0, 0))
                self.rows[index] = total + row, count + 1
            self.count, self.row_shape = self.count + 1, shape
            self.changed.notify_all()

    def take(self, required: int, context: Context) -> tuple[list[int], np.ndarray]:
        """The indices and rows, once enough gradients have come. The step goes up by one."""
        require(required > 0, f"num_required must be positive, not {required}")
        with self.changed:
            self.wait_until(lambda: self.count >= required, context)
            rows, shape = dict(sorted(self.rows.items())), self.row_shape
            self.rows, self.count, self.step = {}, 0, self.step + 1
        values = [total / count if self.reduction == "MEAN" else total for total, count in rows.values()]
        return list(rows), np.array(values, self.dtype.numpy).reshape(len(rows), *shape)


@op(dtype=NUMBERS, outputs="handle", stateful=True, shape=scalar_shape)
def ResourceConditionalAccumulator(
    *,
    dtype: DType,
    shape: Dims,
    container: str = "",
    shared_name: str = "",
    reduction_type: Reduction = "MEAN",
    context: Context,
) -> Resource[Accumulator]:
    """An accumulator of gradients."""
    return context.shared("accumulator", lambda: Accumulator(dtype, shape, reduction_type))


@op(dtype=NUMBERS, stateful=True)
def ResourceAccumulatorApplyGradient(
    handle: Resource[Accumulator], local_step: Scalar[int64], gradient: Array[dtype]
) -> None:
    """Adds a gradient, unless `local_step` is behind the accumulator's step."""
    dims.merge(handle.shape, gradient.shape)
    handle.add(int(local_step), [0], gradient[None])


@op(dtype=NUMBERS, outputs="average", waits=True)
def ResourceAccumulatorTakeGradient(
    handle: Resource[Accumulator], num_required: Scalar[int32], *, dtype: DType, context: Context
) -> Array[dtype]:
    """The mean or sum, once there are `num_required` gradients. The accumulator starts again."""
    return handle.take(int(num_required), context)[1][0]


@op(outputs="num_accumulated", stateful=True, shape=scalar_shape)
def ResourceAccumulatorNumAccumulated(handle: Resource[Accumulator]) -> Array[int32]:
    """The number of gradients since the last take."""
    return handle.count


@op(stateful=True)
def ResourceAccumulatorSetGlobalStep(handle: Resource[Accumulator], new_global_step: Scalar[int64]) -> None:
    """Sets the step that a gradient has to be of, at least."""
    handle.step = int(new_global_step)


with_old_handles("ConditionalAccumulator", ResourceConditionalAccumulator)
SparseConditionalAccumulatorOp = with_old_handles(
    "SparseConditionalAccumulator", ResourceConditionalAccumulator
)
with_old_handles("AccumulatorApplyGradient", ResourceAccumulatorApplyGradient)
with_old_handles("AccumulatorTakeGradient", ResourceAccumulatorTakeGradient)
AccumulatorNumAccumulated = with_old_handles("AccumulatorNumAccumulated", ResourceAccumulatorNumAccumulated)
AccumulatorSetGlobalStep = with_old_handles("AccumulatorSetGlobalStep", ResourceAccumulatorSetGlobalStep)


@op(dtype=NUMBERS, stateful=True)
def SparseAccumulatorApplyGradient(
    handle: Handle[Accumulator],
    local_step: Scalar[int64],
    gradient_indices: Array[int64],
    gradient_values: Array[dtype],
    gradient_shape: Array[int64],
    *,
    has_known_shape: bool,
) -> None:
    """Adds some rows of a gradient, unless `local_step` is behind the accumulator's step."""
    indices, stated = gradient_indices, handle.shape
    require(indices.ndim == 1 and gradient_values.shape[:1] == indices.shape, "each row needs one index")
    if has_known_shape:
        dims.merge(stated, tuple(gradient_shape.tolist()))
    if stated:
        dims.merge(stated[1:], gradient_values.shape[1:])
        require(stated[0] is None or (indices < stated[0]).all(), f"an index is outside {dims.text(stated)}")
    handle.add(int(local_step), indices.tolist(), gradient_values)


@op(dtype=NUMBERS, outputs="indices values shape", waits=True)
def SparseAccumulatorTakeGradient(
    handle: Handle[Accumulator], num_required: Scalar[int32], *, dtype: DType, context: Context
) -> tuple[Array[int64], Array[dtype], Array[int64]]:
    """Each row's sum, or its mean over the gradients that had it. An unknown height is given as -1."""
    indices, values = handle.take(int(num_required), context)
    height = handle.shape[0] if handle.shape else None
    return indices, values, [-1 if height is None else height, *values.shape[1:]]


not_differentiable(SparseAccumulatorApplyGradient, SparseAccumulatorTakeGradient)


def _as_step(step: Any) -> Tensor:
    return casts.cast(convert(step), dtypes.int64)


class ConditionalAccumulatorBase:
    """Gathers the gradients of one step from several threads."""

    def __init__(self, dtype: Any, shape: Any, accumulator_ref: Tensor) -> None:
        self.dtype, self._shape, self.accumulator_ref = dtype, TensorShape(shape), accumulator_ref
        self._has_old_handle = accumulator_ref.dtype.is_ref
        self.name = accumulator_ref.op.name.rpartition("/")[2]

    def num_accumulated(self, name: str | None = None) -> Tensor:
        count = AccumulatorNumAccumulated if self._has_old_handle else ResourceAccumulatorNumAccumulated
        return count(self.accumulator_ref, name or f"{self.name}_NumAccumulated")

    def set_global_step(self, new_global_step: Any, name: str | None = None) -> Any:
        """An op after which gradients of earlier steps are dropped."""
        set_step = AccumulatorSetGlobalStep if self._has_old_handle else ResourceAccumulatorSetGlobalStep
        return set_step(self.accumulator_ref, _as_step(new_global_step), name)


class ConditionalAccumulator(ConditionalAccumulatorBase):
    """An accumulator of dense gradients."""

    def __init__(
        self,
        dtype: Any,
        shape: Any = None,
        shared_name: str | None = None,
        name: str = "conditional_accumulator",
        reduction_type: str = "MEAN",
    ) -> None:
        super().__init__(
            dtype,
            shape,
            ResourceConditionalAccumulator(dtype, shape, None, shared_name, reduction_type, name),
        )

    def apply_grad(self, grad: Any, local_step: Any = 0, name: str | None = None) -> Any:
        """An op that adds a gradient, unless it is stale."""
        grad = convert(grad, self.dtype)
        grad.shape.assert_is_compatible_with(self._shape)
        return ResourceAccumulatorApplyGradient(self.accumulator_ref, _as_step(local_step), grad, name)

    def take_grad(self, num_required: Any, name: str | None = None) -> Tensor:
        """The mean or sum, once there are `num_required` gradients."""
        result = ResourceAccumulatorTakeGradient(self.accumulator_ref, num_required, self.dtype, name)
        result.set_shape(self._shape)
        return result


class SparseConditionalAccumulator(ConditionalAccumulatorBase):
    """An accumulator of gradients that are IndexedSlices."""

    def __init__(
        self,
        dtype: Any,
        shape: Any = None,
        shared_name: str | None = None,
        name: str = "sparse_conditional_accumulator",
        reduction_type: str = "MEAN",
    ) -> None:
        handle = SparseConditionalAccumulatorOp(dtype, shape, None, shared_name, reduction_type, name)
        super().__init__(dtype, shape, handle)

    def apply_grad(
        self,
        grad_indices: Any,
        grad_values: Any,
        grad_shape: Any = None,
        local_step: Any = 0,
        name: str | None = None,
    ) -> Any:
        """An op that adds some rows of a gradient, unless it is stale."""
        step, indices = _as_step(local_step), casts.cast(grad_indices, dtypes.int64)
        has_shape = grad_shape is not None
        shape = casts.cast(grad_shape if has_shape else [], dtypes.int64)
        return SparseAccumulatorApplyGradient(
            self.accumulator_ref, step, indices, grad_values, shape, has_shape, name
        )

    def apply_indexed_slices_grad(
        self, grad: IndexedSlices, local_step: Any = 0, name: str | None = None
    ) -> Any:
        return self.apply_grad(grad.indices, grad.values, grad.dense_shape, local_step, name)

    def take_grad(self, num_required: Any, name: str | None = None) -> Any:
        """The indices, values and shape, once there are `num_required` gradients."""
        return SparseAccumulatorTakeGradient(self.accumulator_ref, num_required, self.dtype, name)

    def take_indexed_slices_grad(self, num_required: Any, name: str | None = None) -> IndexedSlices:
        indices, values, shape = self.take_grad(num_required, name)
        return IndexedSlices(values, indices, shape)
