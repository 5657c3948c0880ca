"""The ops by which ranks exchange tensors. Every rank must run the same ones in the same order."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator
from typing import Any

import numpy as np

from tensorglass.cluster import world
from tensorglass.graph import dims, dtypes
from tensorglass.graph.dims import Dims
from tensorglass.graph.errors import require
from tensorglass.graph.notation import REALS, Array, Arrays, N, T, Types
from tensorglass.graph.operation import Operation
from tensorglass.graph.registry import op, same_shape
from tensorglass.graph.state import Context
from tensorglass.graph.tensor import Tensor
from tensorglass.ops.array import filling, joining, shaping

_SENDABLE = REALS | Types(dtypes.bool)


@contextlib.contextmanager
def _together(what: str, context: Context) -> Iterator[world.World]:
    ranks = world.current()
    with ranks.lock:
        ranks.agree(what, context.check_interrupts)
        yield ranks


def _bytes_of(array: np.ndarray) -> np.ndarray:
    return array.reshape(-1).view(np.uint8)


@op(T=REALS, outputs="sum", waits=True)
def HorovodGroupedAllreduce(tensors: Arrays[T, N], *, context: Context) -> Arrays[T, N]:
    """The sum of each tensor over all ranks. They travel as one message."""
    message = np.concatenate([tensor.reshape(-1) for tensor in tensors])
    if message.itemsize == 2 and message.dtype.kind not in "iu":
        message = message.astype(np.float32)  # MPI cannot add half-precision numbers
    what = f"an allreduce of {tensors[0].dtype} {', '.join(str(tensor.shape) for tensor in tensors)}"
    with _together(what, context) as ranks:
        ranks.communicator.Allreduce(ranks.mpi.IN_PLACE, message)
    ends = np.cumsum([tensor.size for tensor in tensors])
    return [message[end - tensor.size : end].reshape(tensor.shape) for end, tensor in zip(ends, tensors)]


@HorovodGroupedAllreduce.shape_rule
def _same_shapes(tensors: list[Tensor]) -> list[Dims]:
    return [tensor.dims for tensor in tensors]


@HorovodGroupedAllreduce.gradient
def _allreduce_gradients(op: Operation, *grads: Tensor) -> list[Tensor]:
    return HorovodGroupedAllreduce(grads)


@op(T=REALS, outputs="sum", shape=same_shape, waits=True, variant_of=HorovodGroupedAllreduce)
def HorovodAllreduce(tensor: Array[T], *, context: Context) -> Array[T]:
    """The sum of a tensor over all ranks."""
    return HorovodGroupedAllreduce.kernel([tensor], context=context)[0]


@HorovodAllreduce.gradient
def _allreduce_gradient(op: Operation, grad: Tensor) -> Tensor:
    return HorovodAllreduce(grad)


@op(T=_SENDABLE, waits=True)
def HorovodAllgather(tensor: Array[T], *, context: Context) -> Array[T]:
    """Every rank's rows, in the order of the ranks. Only the number of rows may differ."""
    dims.at_least(tensor.shape, 1)
    with _together(f"an allgather of {tensor.dtype} rows of shape {tensor.shape[1:]}", context) as ranks:
        rows, sizes = zip(*ranks.communicator.allgather((len(tensor), tensor.nbytes)))
        result = np.empty((sum(rows), *tensor.shape[1:]), tensor.dtype)
        into = _bytes_of(result), list(sizes)  # mpi4py would take a tuple for (counts, offsets)
        ranks.communicator.Allgatherv(_bytes_of(np.ascontiguousarray(tensor)), into)
    return result


@HorovodAllgather.shape_rule
def _any_number_of_rows(tensor: Tensor) -> Dims:
    return dims.at_least(tensor.dims, 1) and (None, *(tensor.dims or ())[1:])


@HorovodAllgather.gradient
def _allgather_gradient(op: Operation, grad: Tensor) -> Tensor:
    ranks = world.current()
    rows = HorovodAllgather(shaping.shape(op.inputs[0])[:1])
    return joining.split(HorovodAllreduce(grad), rows, num=ranks.size)[ranks.rank]


@op(T=_SENDABLE, shape=same_shape, waits=True)
def HorovodBroadcast(tensor: Array[T], *, root_rank: int, context: Context) -> Array[T]:
    """The tensor that `root_rank` has."""
    result = np.array(tensor, order="C")
    with _together(f"a broadcast of {tensor.dtype} {tensor.shape} from rank {root_rank}", context) as ranks:
        require(0 <= root_rank < ranks.size, f"there is no rank {root_rank} among {ranks.size}")
        ranks.communicator.Bcast(_bytes_of(result), root_rank)
    return result


@HorovodBroadcast.gradient
def _broadcast_gradient(op: Operation, grad: Tensor) -> Any:
    total = HorovodAllreduce(grad)  # every rank must take part, though only the root keeps the sum
    return total if world.current().rank == op.attrs["root_rank"] else total * filling.zeros_like(total)
