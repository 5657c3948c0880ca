"""A queue holds only dense tensors, so a sparse one passes through it as a ticket."""

from __future__ import annotations

from typing import Any, NamedTuple

from tensorglass.graph import dims, dtypes
from tensorglass.graph.composite import SparseTensor
from tensorglass.graph.conversion import constant
from tensorglass.graph.dtypes import DType
from tensorglass.graph.tensor import Tensor
from tensorglass.ops import core
from tensorglass.ops.array import filling, gathering, shaping
from tensorglass.ops.control.cond import smart_cond
from tensorglass.ops.queues import sparse_maps
from tensorglass.ops.sparse import rearranging


class Map(NamedTuple):
    """Where the sparse tensors of one component wait, and the dtype and rank of a batch of them."""

    name: str
    dtype: DType
    rank: int | None


def exchange(
    rows: list[list[Any]], keep: Tensor, are_batches: bool
) -> tuple[list[list[Tensor]], dict[int, Map]]:
    """The rows with tickets in place of their sparse tensors, and the map of each such column."""
    maps: dict[int, Map] = {}

    def store(column: int, sparse: SparseTensor) -> Tensor:
        add = sparse_maps.AddManySparseToTensorsMap if are_batches else sparse_maps.AddSparseToTensorsMap
        shared_name = maps[column].name if column in maps else None
        tickets = add(sparse.indices, sparse.values, sparse.dense_shape, shared_name=shared_name)
        rank = dims.size(sparse.dense_shape.dims, 0)
        maps.setdefault(column, Map(tickets.op.name, sparse.dtype, rank and rank + (not are_batches)))
        return tickets

    def store_if_kept(column: int, sparse: SparseTensor) -> Tensor:
        if keep.dims:
            return store(
                column, rearranging.sparse_retain(sparse, gathering.gather(keep, sparse.indices[:, 0]))
            )
        tickets = smart_cond(keep, lambda: store(column, sparse), lambda: _void(sparse, are_batches))
        tickets.set_shape([None] * are_batches)
        return tickets

    def exchanged(row: list[Any]) -> list[Tensor]:
        tickets = {
            i: store_if_kept(i, value) for i, value in enumerate(row) if isinstance(value, SparseTensor)
        }
        return [
            shaping.expand_dims(tickets[i], [-1]) if i in tickets else value for i, value in enumerate(row)
        ]

    return [exchanged(row) for row in rows], maps


def _void(sparse: SparseTensor, are_batches: bool) -> Tensor:
    """What stands for the tickets of an example that is not kept."""
    return (
        -1 * filling.ones(shaping.shape(sparse)[0:1], dtypes.int64)
        if are_batches
        else constant(-1, dtypes.int64)
    )


def redeem(batch: Tensor | list[Tensor], maps: dict[int, Map]) -> list[Any]:
    """What a queue gave, as a list, with sparse tensors in place of their tickets."""
    tensors = batch if isinstance(batch, list) else [batch]
    if not maps:
        return tensors
    values: list[Any] = [_taken(tensor, maps[i]) if i in maps else tensor for i, tensor in enumerate(tensors)]
    # Whichever part of a batch is fetched, its sparse tensors must leave their maps, or they would pile up.
    takes = [value.values if i in maps else value for i, value in enumerate(values)]

    def after(tensor: Tensor) -> Tensor:
        return core.with_dependencies(takes, tensor)

    return [
        SparseTensor(after(value.indices), after(value.values), after(value.dense_shape))
        if i in maps
        else after(value)
        for i, value in enumerate(values)
    ]


def _taken(tickets: Tensor, source: Map) -> Any:
    take = sparse_maps.TakeManySparseFromTensorsMap
    indices, values, shape = take(shaping.squeeze(tickets, [1]), source.dtype, shared_name=source.name)
    indices.set_shape([None, source.rank])
    shape.set_shape([source.rank])
    return SparseTensor(indices, values, shape)
