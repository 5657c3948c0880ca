"""Looking into a checkpoint without a graph."""

import os
from typing import Any

from tensorglass import proto
from tensorglass.api.saving import management
from tensorglass.formats import checkpoint, files, stored
from tensorglass.graph.dtypes import DType

OBJECT_GRAPH_KEY = "_CHECKPOINTABLE_OBJECT_GRAPH"


class CheckpointReader:
    """The tensors of a checkpoint of either version."""

    def __init__(self, filepattern: files.Path) -> None:
        self._checkpoint = checkpoint.load(filepattern)

    def has_tensor(self, tensor_str: str | bytes) -> bool:
        return os.fsdecode(tensor_str) in self._checkpoint.tensors

    def get_tensor(self, tensor_str: str | bytes) -> Any:
        """The value: an array, or for rank 0 a scalar."""
        return self._checkpoint.read(os.fsdecode(tensor_str))[()]

    def get_variable_to_shape_map(self) -> dict[str, list[int]]:
        return {name: list(tensor.shape) for name, tensor in self._checkpoint.tensors.items()}

    def get_variable_to_dtype_map(self) -> dict[str, DType]:
        return {name: tensor.dtype for name, tensor in self._checkpoint.tensors.items()}

    def debug_string(self) -> bytes:
        """One line for each tensor, with its type and shape."""
        return "".join(
            f"{name} ({proto.DataType.Name(int(dtype))}) [{','.join(map(str, shape))}]\n"
            for name, (dtype, shape, _) in sorted(self._checkpoint.tensors.items())
        ).encode()


def NewCheckpointReader(filepattern: files.Path) -> CheckpointReader:
    """A reader for the checkpoint with this prefix."""
    return CheckpointReader(filepattern)


def prefix_of(ckpt_dir_or_file: files.Path) -> str:
    """A checkpoint's prefix, given that or the folder whose latest checkpoint it is."""
    path = files.local(ckpt_dir_or_file)
    prefix = management.latest_checkpoint(path) if os.path.isdir(path) else path
    if prefix is None:
        raise ValueError(f"the folder {path} has no `checkpoint` file that names a checkpoint")
    return prefix


def load_checkpoint(ckpt_dir_or_file: files.Path) -> CheckpointReader:
    """A reader for a checkpoint, or for the latest one in a folder."""
    return CheckpointReader(prefix_of(ckpt_dir_or_file))


def load_variable(ckpt_dir_or_file: files.Path, name: str) -> Any:
    """The value of one variable in a checkpoint."""
    return load_checkpoint(ckpt_dir_or_file).get_tensor(name.removesuffix(":0"))


def list_variables(ckpt_dir_or_file: files.Path) -> list[tuple[str, list[int]]]:
    """The names and shapes in a checkpoint, sorted."""
    return sorted(load_checkpoint(ckpt_dir_or_file).get_variable_to_shape_map().items())


def print_tensors_in_checkpoint_file(
    file_name: files.Path,
    tensor_name: str | None = None,
    all_tensors: bool = False,
    all_tensor_names: bool = False,
) -> None:
    """Prints one tensor, or all of them, or their names, or else their types and shapes."""
    reader = CheckpointReader(file_name)
    names = sorted(reader.get_variable_to_shape_map()) if all_tensors or all_tensor_names else [tensor_name]
    for name in names:
        if not name:
            print(reader.debug_string().decode())
            continue
        print("tensor_name: ", name)
        if all_tensors or not all_tensor_names:
            print(reader.get_tensor(name))


def object_graph(opened: stored.Checkpoint) -> Any:
    """The objects that `tf.train.Checkpoint` lists beside the values; none if a Saver wrote them."""
    data = opened.read(OBJECT_GRAPH_KEY).item() if OBJECT_GRAPH_KEY in opened.tensors else b""
    return stored.parse(proto.TrackableObjectGraph, data, opened.path)


def object_keys(prefix: str) -> dict[str, str]:
    """In a checkpoint keyed by objects, the key for each variable's name."""
    objects = object_graph(checkpoint.load(prefix)).nodes
    return {value.full_name: value.checkpoint_key for node in objects for value in node.attributes}
