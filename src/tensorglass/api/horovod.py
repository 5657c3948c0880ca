"""`horovod.tensorflow`: data-parallel training, with one process for each rank under `mpiexec`."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any

from tensorglass.api.train.optimizer import Optimizer
from tensorglass.api.training.hooks import SessionRunHook
from tensorglass.cluster import collectives, world
from tensorglass.cluster.world import init as init
from tensorglass.graph import defaults, dtypes
from tensorglass.graph.composite import IndexedSlices
from tensorglass.graph.conversion import convert_to_tensor
from tensorglass.graph.dtypes import DType
from tensorglass.graph.keys import GraphKeys
from tensorglass.graph.tensor import Tensor, TensorLike
from tensorglass.ops import core
from tensorglass.ops.math import casts


def rank() -> int:
    """This process's number, from 0."""
    return world.current().rank


def size() -> int:
    """The number of processes."""
    return world.current().size


def local_rank() -> int:
    """This process's number among those on its machine."""
    return world.current().neighbours.Get_rank()


def local_size() -> int:
    """The number of processes on this machine."""
    return world.current().neighbours.Get_size()


class Compression:
    """The dtype in which floating-point gradients are handed to the allreduce."""

    none: DType | None = None
    fp16: DType | None = dtypes.float16


def allreduce(
    tensor: Any,
    average: bool = True,
    device_dense: str = "",
    device_sparse: str = "",
    compression: DType | None = None,
) -> Any:
    """The mean or sum of a tensor over all ranks. IndexedSlices are gathered instead, which adds them up."""
    return _allreduce_all([tensor], average, compression)[0]


def _allreduce_all(tensors: Sequence[Any], average: bool, compression: DType | None) -> list[Any]:
    """Dense tensors of one dtype share one message. None stays None."""
    results = list(tensors)
    dense: dict[DType, dict[int, Tensor]] = {}
    for index, tensor in enumerate(tensors):
        if isinstance(tensor, IndexedSlices):
            values = allgather(tensor.values)
            results[index] = IndexedSlices(
                values / size() if average else values, allgather(tensor.indices), tensor.dense_shape
            )
        elif tensor is not None:
            tensor = convert_to_tensor(tensor)
            dense.setdefault(tensor.dtype.base_dtype, {})[index] = tensor
    for dtype, members in dense.items():
        sent = compression if compression and dtype.is_floating else dtype
        totals = collectives.HorovodGroupedAllreduce(
            [casts.cast(tensor, sent) for tensor in members.values()]
        )
        for index, total in zip(members, totals):
            results[index] = casts.cast(total, dtype) / size() if average else casts.cast(total, dtype)
    return results


def allgather(tensor: TensorLike, name: str | None = None) -> Tensor:
    """Every rank's tensor, joined along the first axis."""
    return collectives.HorovodAllgather(tensor, name=name)


def broadcast(tensor: TensorLike, root_rank: int, name: str | None = None) -> Tensor:
    """The tensor that one rank has."""
    return collectives.HorovodBroadcast(tensor, root_rank, name=name)


def broadcast_variables(variables: Iterable[Any], root_rank: int) -> Any:
    """An op that gives these variables the values that one rank has."""
    return core.group(*[variable.assign(broadcast(variable, root_rank)) for variable in variables])


def broadcast_global_variables(root_rank: int) -> Any:
    """An op that gives all global variables the values that one rank has."""
    return broadcast_variables(defaults.get_collection(GraphKeys.GLOBAL_VARIABLES), root_rank)


class BroadcastGlobalVariablesHook(SessionRunHook):
    """Starts every rank from the same variables, whether they were initialised or restored."""

    def __init__(self, root_rank: int, device: str = "") -> None:
        self.root_rank, self.device = root_rank, device

    def begin(self) -> None:
        with defaults.device(self.device):
            self._broadcast = broadcast_global_variables(self.root_rank)

    def after_create_session(self, session: Any, coord: Any) -> None:
        session.run(self._broadcast)


class DistributedOptimizer(Optimizer):
    """Another optimizer, whose gradients are averaged over all ranks before they are applied."""

    def __init__(
        self,
        optimizer: Optimizer,
        name: str | None = None,
        use_locking: bool = False,
        device_dense: str = "",
        device_sparse: str = "",
        compression: DType | None = None,
        sparse_as_dense: bool = False,
    ) -> None:
        super().__init__(use_locking, name or f"Distributed{type(optimizer).__name__}")
        self._optimizer, self._compression, self._sparse_as_dense = optimizer, compression, sparse_as_dense

    def compute_gradients(self, *args: Any, **kwargs: Any) -> Any:
        pairs = self._optimizer.compute_gradients(*args, **kwargs)
        if size() == 1:
            return pairs
        with defaults.name_scope(f"{self._name}_Allreduce"):
            grads = [convert_to_tensor(g) if self._sparse_as_dense and g is not None else g for g, _ in pairs]
            return list(
                zip(_allreduce_all(grads, True, self._compression), [variable for _, variable in pairs])
            )

    def apply_gradients(self, *args: Any, **kwargs: Any) -> Any:
        return self._optimizer.apply_gradients(*args, **kwargs)

    def get_slot(self, var: Any, name: str) -> Any:
        return self._optimizer.get_slot(var, name)

    def get_slot_names(self) -> list[str]:
        return self._optimizer.get_slot_names()

    def variables(self) -> list[Any]:
        return self._optimizer.variables()
