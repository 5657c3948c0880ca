"""The nodes that a Saver adds to the graph: one tensor that saves, and one op that restores."""

import itertools
import os
from collections.abc import Sequence
from typing import Any

from tensorglass import proto
from tensorglass.api.saving import saveables
from tensorglass.api.saving.saveables import SaveableObject
from tensorglass.graph import conversion, defaults
from tensorglass.graph.device_spec import DeviceSpec, merge_device_names
from tensorglass.graph.tensor import Tensor
from tensorglass.ops import core
from tensorglass.ops.array import shaping
from tensorglass.ops.io import checkpoints
from tensorglass.ops.strings import editing

Saveables = Sequence[SaveableObject]
Shards = list[tuple[str, list[SaveableObject]]]  # what lives on each device


def cpu_beside(device: str) -> str:
    """Files are read and written by the first CPU of the device's machine."""
    return merge_device_names(device, "/device:CPU:0")


class BaseSaverBuilder:
    """Builds a Saver's nodes. A subclass may replace `save_op` and `bulk_restore`."""

    SaveSpec = saveables.SaveSpec
    SaveableObject = saveables.SaveableObject
    VariableSaveable = saveables.ReferenceVariableSaveable
    ResourceVariableSaveable = saveables.ResourceVariableSaveable
    OpListToDict = staticmethod(saveables.op_list_to_dict)

    def __init__(self, write_version: int = 2) -> None:
        self._write_version = write_version

    def build(
        self,
        names_to_saveables: Any,
        reshape: bool = False,
        sharded: bool = False,
        max_to_keep: int | None = 5,
        keep_checkpoint_every_n_hours: float = 10000.0,
        name: str | None = None,
        restore_sequentially: bool = False,
        filename: str | None = "model",
    ) -> Any:
        """Adds the nodes, and returns the SaverDef that names them.

        One op reads all values in turn, so `restore_sequentially` always holds.
        """
        objects = saveables.saveables_of(names_to_saveables)
        with defaults.name_scope(name, "save", [one.op for one in objects]):
            default = core.placeholder_with_default(filename or "model", (), name="filename")
            path = core.placeholder_with_default(
                default, (), name="Const"
            )  # old programs feed it by this name
            if sharded:
                shards = _by_device(objects)
                saved, restored = self._save_shards(path, shards), self._restore_shards(path, shards, reshape)
            else:
                saved, restored = self._saved_to(path, objects), self.restore_all(path, objects, reshape)
        return proto.SaverDef(
            filename_tensor_name=path.name,
            save_tensor_name=saved.name,
            restore_op_name=restored.name,
            max_to_keep=max_to_keep,
            sharded=sharded,
            keep_checkpoint_every_n_hours=keep_checkpoint_every_n_hours,
            version=self._write_version,
        )

    def save_op(self, filename_tensor: Any, saveables: Saveables) -> Any:
        """The op that writes one file."""
        specs = [spec for saveable in saveables for spec in saveable.specs]
        columns = [s.name for s in specs], [s.slice_spec for s in specs], [s.tensor for s in specs]
        if self._write_version == proto.SaverDef.V1:
            return checkpoints.SaveSlices(filename_tensor, *columns, name="save")
        return checkpoints.SaveV2(filename_tensor, *columns)

    def bulk_restore(
        self,
        filename_tensor: Any,
        saveables: Saveables,
        preferred_shard: int = -1,
        restore_sequentially: bool = False,
    ) -> list[Tensor]:
        """The stored value for each spec of each saveable."""
        specs = [spec for saveable in saveables for spec in saveable.specs]
        columns = [s.name for s in specs], [s.slice_spec for s in specs], [s.dtype.base_dtype for s in specs]
        with defaults.device("/device:CPU:0"):
            return checkpoints.RestoreV2(filename_tensor, *columns)

    def restore_all(self, path: Any, objects: Saveables, reshape: bool, name: str = "restore_all") -> Any:
        """The op that reads the values and puts them all back."""
        values, steps = iter(self.bulk_restore(path, objects, -1, False)), []
        for saveable in objects:
            shapes = [_current_shape(spec.tensor) for spec in saveable.specs] if reshape else None
            steps.append(saveable.restore(list(itertools.islice(values, len(saveable.specs))), shapes))
        return core.group(*steps, name=name)

    def _saved_to(self, path: Tensor, objects: Saveables) -> Tensor:
        return core.with_dependencies([self.save_op(path, objects)], path)

    def _save_shards(self, path: Tensor, shards: Shards) -> Tensor:
        """Version 2 shards go to a temporary folder, and are then merged into one checkpoint."""
        merging = self._write_version == proto.SaverDef.V2
        base = editing.string_join([path, f"_temp_{os.urandom(16).hex()}/part"]) if merging else path
        count = conversion.constant(len(shards), name="num_shards")
        paths, saves = [], []
        for number, (device, objects) in enumerate(shards):
            with defaults.device(cpu_beside(device) if merging else device):
                paths.append(checkpoints.ShardedFilename(base, number, count))
                saves.append(self._saved_to(paths[-1], objects))
        with defaults.control_dependencies(saves):
            if not merging:
                return checkpoints.ShardedFilespec(path, count)
            with defaults.device(cpu_beside(shards[-1][0])):
                merged = checkpoints.MergeV2Checkpoints(paths, path)
                with defaults.control_dependencies([merged]):
                    return core.identity(path)

    def _restore_shards(self, path: Tensor, shards: Shards, reshape: bool) -> Any:
        steps = []
        for device, objects in shards:
            with defaults.device(device):
                steps.append(self.restore_all(path, objects, reshape, "restore_shard"))
        return core.group(*steps, name="restore_all")


def _by_device(objects: Saveables) -> Shards:
    shards: dict[str, list[SaveableObject]] = {}
    for saveable in objects:
        devices = {DeviceSpec.from_string(spec.tensor.device).to_string() for spec in saveable.specs}
        if len(devices) != 1:
            raise ValueError(
                f"the tensors of {saveable.name} must be on one device, not on {sorted(devices)}"
            )
        shards.setdefault(devices.pop(), []).append(saveable)
    return sorted(shards.items())


def _current_shape(value: Any) -> Any:
    return value.shape if value.shape.is_fully_defined() else shaping.shape(value)
