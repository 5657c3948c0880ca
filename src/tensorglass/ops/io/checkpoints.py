"""The ops that a Saver builds. `formats` knows the files; these pair names and slices with values."""

import contextlib
import os
from collections.abc import Sequence

import numpy as np

from tensorglass.formats import bundle, checkpoint, checkpoint_v1, files, stored
from tensorglass.formats.slices import Slice
from tensorglass.graph import dims, errors
from tensorglass.graph.dtypes import DType
from tensorglass.graph.errors import require
from tensorglass.graph.notation import Array, Arrays, Resource, Scalar, T, dt, dtypes, int32, string
from tensorglass.graph.registry import not_differentiable, op, scalar_shape
from tensorglass.graph.state import Cell
from tensorglass.graph.static_values import known_value
from tensorglass.graph.tensor import Tensor


def path_in(tensor: np.ndarray) -> str:
    """The path that a string tensor of one element holds."""
    require(tensor.size == 1, f"a path must be one string, not a tensor of shape {tensor.shape}")
    return files.local(tensor.item())


def named_parts(names: np.ndarray, specs: np.ndarray, count: int) -> list[tuple[str, Slice | None]]:
    """Each tensor's name, and the slice that its spec states; an empty spec means the whole tensor."""
    require(
        names.size == specs.size == count, f"{count} tensors have {names.size} names and {specs.size} slices"
    )
    return [
        (name.decode(), Slice.parse(spec.decode()) if spec else None)
        for name, spec in zip(names.flat, specs.flat)
    ]


# Saving


@op(stateful=True)
def SaveV2(
    prefix: Array[string],
    tensor_names: Array[string],
    shape_and_slices: Array[string],
    tensors: Arrays[dtypes],
    *,
    dtypes: Sequence[DType],
) -> None:
    """Writes tensors, or slices of them, as a version 2 checkpoint."""
    bundle.write(path_in(prefix), _to_save(tensor_names, shape_and_slices, dtypes, tensors))


@op(stateful=True)
def SaveSlices(
    filename: Array[string],
    tensor_names: Array[string],
    shapes_and_slices: Array[string],
    data: Arrays[T],
    *,
    T: Sequence[DType],
) -> None:
    """Writes tensors, or slices of them, as a version 1 checkpoint."""
    checkpoint_v1.write(path_in(filename), _to_save(tensor_names, shapes_and_slices, T, data))


@op(stateful=True)
def Save(
    filename: Array[string], tensor_names: Array[string], data: Arrays[T], *, T: Sequence[DType]
) -> None:
    """Writes whole tensors as a version 1 checkpoint."""
    SaveSlices.kernel(filename, tensor_names, np.full(len(data), b"", object), data, T=T)


def _to_save(
    names: np.ndarray, specs: np.ndarray, types: Sequence[DType], values: Sequence[np.ndarray]
) -> list[stored.ToSave]:
    tensors = []
    for (name, part), dtype, value in zip(named_parts(names, specs, len(values)), types, values):
        require(not part or part.shape == value.shape, f"{name} has shape {value.shape}, unlike its slice")
        tensors.append(stored.ToSave(name, dtype, value, part))
    return tensors


@op(stateful=True)
def MergeV2Checkpoints(
    checkpoint_prefixes: Array[string],
    destination_prefix: Scalar[string],
    *,
    delete_old_dirs: bool = True,
) -> None:
    """Moves the checkpoints that each device wrote into one."""
    sources, destination = [files.local(one) for one in checkpoint_prefixes.flat], path_in(destination_prefix)
    bundle.merge(sources, destination)
    for source in sources if delete_old_dirs else []:
        with contextlib.suppress(OSError):  # a folder that holds anything else stays
            os.rmdir(os.path.dirname(source))


@op(stateful=True)
def DisableCopyOnRead(resource: Resource[Cell]) -> None:
    """TensorFlow 2's hint that a variable is about to be saved. A rewrite finds that out here."""


@op(outputs="filename", shape=scalar_shape)
def ShardedFilename(
    basename: Scalar[string], shard: Scalar[int32], num_shards: Scalar[int32]
) -> Array[string]:
    """The name of one shard, such as model-00001-of-00004."""
    return b"%s-%05d-of-%05d" % (basename.item(), shard, num_shards)


@op(outputs="filename", shape=scalar_shape)
def ShardedFilespec(basename: Scalar[string], num_shards: Scalar[int32]) -> Array[string]:
    """The pattern that matches all shards."""
    return b"%s-?????-of-%05d" % (basename.item(), num_shards)


# Restoring


@op(outputs="tensors", stateful=True)
def RestoreV2(
    prefix: Array[string],
    tensor_names: Array[string],
    shape_and_slices: Array[string],
    *,
    dtypes: Sequence[DType],
) -> Arrays[dtypes]:
    """Reads tensors, or slices of them, from a checkpoint of either version."""
    parts = named_parts(tensor_names, shape_and_slices, len(dtypes))
    opened = open_checked(prefix, [name for name, _ in parts], dtypes)
    return [opened.read(name, part) for name, part in parts]


def open_checked(prefix: np.ndarray, names: Sequence[str], types: Sequence[DType]) -> stored.Checkpoint:
    """The checkpoint at `prefix`, once it is known to have all these tensors, with these types."""
    opened = checkpoint.load(path_in(prefix))
    for name, dtype in zip(names, types):
        if (found := opened.describe(name).dtype) is not dtype:
            raise errors.InvalidArgumentError.because(
                f"{name} is {found.name} in {opened.path}, not {dtype.name}"
            )
    return opened


@RestoreV2.shape_rule
def _restored_shapes(
    prefix: Tensor, names: Tensor, specs: Tensor, *, dtypes: Sequence[DType]
) -> list[dims.Dims]:
    known = known_value(specs)
    return [None] * len(dtypes) if known is None else [_shape_of_slice(spec) for spec in known.flat]


def _shape_of_slice(spec: bytes) -> dims.Dims:
    try:
        return Slice.parse(spec.decode()).shape if spec else None
    except errors.InvalidArgumentError as error:
        raise ValueError(error.message) from None


@op(outputs="tensor", stateful=True)
def RestoreSlice(
    file_pattern: Array[string],
    tensor_name: Array[string],
    shape_and_slice: Array[string],
    *,
    dt: DType,
    preferred_shard: int = -1,
) -> Array[dt]:
    """The old form of RestoreV2, for one tensor. `preferred_shard` only says where to look first."""
    return RestoreV2.kernel(file_pattern, tensor_name, shape_and_slice, dtypes=[dt])[0]


@RestoreSlice.shape_rule
def _restored_slice_shape(pattern: Tensor, name: Tensor, spec: Tensor) -> dims.Dims:
    known = known_value(spec)
    return None if known is None else _shape_of_slice(known.item())


@op(outputs="tensor", stateful=True)
def Restore(
    file_pattern: Array[string], tensor_name: Array[string], *, dt: DType, preferred_shard: int = -1
) -> Array[dt]:
    """The oldest form of RestoreV2, for one whole tensor."""
    return RestoreV2.kernel(file_pattern, tensor_name, np.array(b"", object), dtypes=[dt])[0]


not_differentiable(SaveV2, SaveSlices, Save, MergeV2Checkpoints, ShardedFilename, ShardedFilespec)
not_differentiable(DisableCopyOnRead, RestoreV2, RestoreSlice, Restore)
