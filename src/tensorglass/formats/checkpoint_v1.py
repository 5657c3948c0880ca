"""Version 1 checkpoints: one table for each shard, with the values inside it as messages."""

import math
import os
import re
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from tensorglass import proto
from tensorglass.formats import files, stored, table
from tensorglass.formats.slices import Slice
from tensorglass.graph import dtypes, errors, tensor_proto
from tensorglass.graph.literals import Constant

FORMAT_VERSION = 1


def shard_files(pattern: str) -> list[str]:
    """The files of the checkpoint at `pattern`, which for a sharded one ends like -?????-of-00002."""
    return [path for path in files.matching(pattern) if os.path.isfile(path)]


def without_shard_suffix(path: str) -> str:
    """The name that all shards share, from one of them or from their pattern."""
    return re.sub(r"-[\d?]{5}-of-\d{5}$", "", path)


class SliceTables(stored.Checkpoint):
    """Reads the shards of a version 1 checkpoint."""

    version = 1

    def __init__(self, pattern: str, shards: list[str]) -> None:
        super().__init__(pattern)
        self._homes: dict[bytes, table.Table] = {}
        for shard in map(table.Table, shards):
            for tensor in _contents(shard):
                self._register(tensor.name, tensor.type, tensor.shape, tensor.slice)
                for piece in self.tensors[tensor.name].pieces:
                    self._homes.setdefault(piece.key(tensor.name), shard)

    def _locate(self, name: str, piece: Slice) -> Callable[[], np.ndarray]:
        dtype, shard = self.tensors[name].dtype, self._homes[piece.key(name)]
        stored.check_has_values(name, dtype)
        message = stored.parse(proto.SavedTensorSlices, shard.get(piece.key(name)), shard.path).data.data
        # Unlike a constant's, this list of values is never shortened.
        count = sum(len(values) for field, values in message.ListFields() if field.is_repeated)
        if count != math.prod(piece.shape) * (2 if dtype.is_complex else 1):
            raise files.damaged(shard.path, f"{name} has {count} values for the shape {list(piece.shape)}")
        message.dtype = dtype.as_datatype_enum
        message.tensor_shape.CopyFrom(stored.shape_message(piece.shape))
        return lambda: tensor_proto.make_ndarray(message)


def _contents(shard: table.Table) -> Any:
    header = stored.parse(proto.SavedTensorSlices, shard.get(b""), shard.path)
    if not header.HasField("meta"):
        advice = "give the checkpoint's prefix, without .index"
        raise errors.DataLossError.because(f"{shard.path} is not a version 1 checkpoint: {advice}")
    return header.meta.tensor


def write(path: str, tensors: Iterable[stored.ToSave]) -> None:
    """Saves `tensors` as one shard, atomically."""
    header = proto.SavedTensorSlices(meta={"versions": {"producer": FORMAT_VERSION}})
    listed: dict[str, Any] = {}
    pieces = {}
    for name, dtype, value, part in tensors:
        stored.check_has_values(name, dtype)
        part = part or Slice.whole(value.shape)
        if name not in listed:
            shape = stored.shape_message(part.full_shape)
            listed[name] = header.meta.tensor.add(name=name, type=dtype.as_datatype_enum, shape=shape)
        listed[name].slice.append(part.to_proto())
        if part.key(name) in pieces:
            raise errors.InvalidArgumentError.because(f"two tensors are saved under the name {name}")
        pieces[part.key(name)] = proto.SavedTensorSlices(
            data={"name": name, "slice": part.to_proto(), "data": _listed_values(value, dtype)}
        )
    with files.replacing(path) as file:
        entries = sorted({b"": header, **pieces}.items())
        table.write(file, ((key, message.SerializeToString()) for key, message in entries))


def _listed_values(value: np.ndarray, dtype: dtypes.DType) -> Any:
    message = tensor_proto.write(Constant(value.flatten(), dtype, listed=value.size))
    message.ClearField("dtype")
    message.ClearField("tensor_shape")
    return message
