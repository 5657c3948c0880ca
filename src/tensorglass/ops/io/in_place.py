"""The ops that saves and restores are rewritten to, so that values move straight between file and variable.

No graph holds these; see `runtime.rewrites.restoring`.
"""

from collections.abc import Callable, Sequence

import numpy as np

from tensorglass.formats.stored import Verified
from tensorglass.graph import literals
from tensorglass.graph.dtypes import DType
from tensorglass.graph.notation import Array, Arrays, N, RefCell, Resource, T, Variant, dtype, string, variant
from tensorglass.graph.registry import not_differentiable, op
from tensorglass.graph.state import Cell
from tensorglass.ops.io import checkpoints
from tensorglass.ops.state import assignment, storage

_WORTH_BORROWING = 1 << 20  # bytes


@op(outputs="tensors", stateful=True)
def VerifyCheckpoint(
    prefix: Array[string],
    tensor_names: Array[string],
    shape_and_slices: Array[string],
    *,
    dtypes: Sequence[DType],
) -> Arrays[variant, N]:
    """Like RestoreV2, but it leaves large values in the file. If any is damaged, no variable changes."""
    parts = checkpoints.named_parts(tensor_names, shape_and_slices, len(dtypes))
    opened = checkpoints.open_checked(prefix, [name for name, _ in parts], dtypes)
    return [opened.verified(name, part) for name, part in parts]


@op(outputs="output_ref", writes=True)
def AssignVerified(
    ref: RefCell[T],
    value: Variant[Verified],
    *,
    T: DType,
    validate_shape: bool = True,
    use_locking: bool = True,
) -> RefCell[T]:
    """Assign, from a checkpoint."""
    _fill(ref, value, T, lambda blank: assignment.Assign.kernel(ref, blank, validate_shape=validate_shape))
    return ref


@op(writes=True)
def AssignVerifiedVariableOp(resource: Resource[Cell], value: Variant[Verified], *, dtype: DType) -> None:
    """AssignVariableOp, from a checkpoint."""
    _fill(resource, value, dtype, lambda blank: assignment.AssignVariableOp.kernel(resource, blank))


def _fill(cell: Cell, value: Verified, dtype: DType, assign: Callable[[np.ndarray], object]) -> None:
    """If the variable has no array that fits, the ordinary op is asked for one, and may refuse."""
    with cell.lock:
        if cell.value is None or (cell.value.shape, cell.value.dtype) != (value.shape, dtype.numpy):
            assign(np.broadcast_to(literals.zero(dtype), value.shape))
        value.fill(cell.read())


@op(outputs="value", stateful=True)
def BorrowVariable(resource: Resource[Cell], *, dtype: DType) -> Array[dtype]:
    """ReadVariableOp with no copy of a large value, so that writes by other threads show in it."""
    with resource.lock:
        value = storage.array_in(resource, dtype.numpy)
        return value if value.nbytes > _WORTH_BORROWING else value.copy()


not_differentiable(BorrowVariable, VerifyCheckpoint, AssignVerified, AssignVerifiedVariableOp)
