"""`tf.train.Saver`: writes checkpoints, keeps the last few, and restores from them."""

from __future__ import annotations

import contextlib
import copy
import numbers
import os
import time
from collections.abc import Callable, Sequence
from typing import Any

from tensorglass import proto
from tensorglass.api.saving import management, meta_graph, reading, saveables, scoping
from tensorglass.api.saving.saver_ops import BaseSaverBuilder
from tensorglass.formats import checkpoint_state, files
from tensorglass.graph import defaults, errors
from tensorglass.graph.keys import GraphKeys

_SAVER_NODES = ("filename_tensor_name", "save_tensor_name", "restore_op_name")


def all_saveable_objects(scope: str | None = None) -> list[Any]:
    """What a Saver saves unless it is told otherwise."""
    keys = GraphKeys.GLOBAL_VARIABLES, GraphKeys.SAVEABLE_OBJECTS
    return [item for key in keys for item in defaults.get_collection(key, scope)]


class Saver:
    """Saves and restores `var_list`: a list of variables, or a dict from checkpoint keys to them."""

    def __init__(
        self,
        var_list: Any = None,
        reshape: bool = False,
        sharded: bool = False,
        max_to_keep: int | None = 5,
        keep_checkpoint_every_n_hours: float = 10000.0,
        name: str | None = None,
        restore_sequentially: bool = False,
        saver_def: Any = None,
        builder: BaseSaverBuilder | None = None,
        defer_build: bool = False,
        allow_empty: bool = False,
        write_version: int = 2,
        pad_step_number: bool = False,
        save_relative_paths: bool = False,
        filename: str | None = None,
    ) -> None:
        if defer_build and var_list:
            raise ValueError("defer_build waits for more variables, so it cannot go with a var_list")
        if not (saver_def is None or isinstance(saver_def, proto.SaverDef)):
            raise ValueError(f"saver_def must be a SaverDef, not {saver_def!r}")
        self.saver_def: Any = saver_def
        self._var_list, self._reshape, self._sharded, self._name = var_list, reshape, sharded, name
        self._max_to_keep, self._keep_checkpoint_every_n_hours = max_to_keep, keep_checkpoint_every_n_hours
        self._restore_sequentially, self._filename = restore_sequentially, filename
        self._builder = builder or BaseSaverBuilder(write_version)
        self._write_version, self._allow_empty = write_version, allow_empty
        self._pad_step_number, self._save_relative_paths = pad_step_number, save_relative_paths
        self._is_built = False
        self._last_checkpoints: list[tuple[str, float]] = []  # with the time of each, oldest first
        self._last_kept_forever = time.time()
        self._eager = defaults.executing_eagerly()
        if self._eager:
            if var_list is None:
                raise RuntimeError("under eager execution, a Saver needs a var_list")
            self.saver_def, self._is_built = self._settings(), True
        elif not defer_build:
            self.build()

    def _settings(self) -> Any:
        return proto.SaverDef(
            max_to_keep=self._max_to_keep,
            keep_checkpoint_every_n_hours=self._keep_checkpoint_every_n_hours,
            version=self._write_version,
        )

    def build(self) -> None:
        """Adds the Saver's nodes to the graph, unless it has them."""
        if self._is_built:
            return
        if self.saver_def is not None:
            self.saver_def = _renamed(self.saver_def, lambda node: scoping.within(self._name, node))
        else:
            self._var_list = all_saveable_objects() if self._var_list is None else self._var_list
            if self._var_list:
                self.saver_def = self._builder.build(
                    self._var_list,
                    reshape=self._reshape,
                    sharded=self._sharded,
                    max_to_keep=self._max_to_keep,
                    keep_checkpoint_every_n_hours=self._keep_checkpoint_every_n_hours,
                    name=self._name,
                    restore_sequentially=self._restore_sequentially,
                    filename=self._filename,
                )
            elif not self._allow_empty:
                raise ValueError("No variables to save")
        self._is_built = True

    # Saving

    def save(
        self,
        sess: Any,
        save_path: files.Path,
        global_step: Any = None,
        latest_filename: str | None = None,
        meta_graph_suffix: str = "meta",
        write_meta_graph: bool = True,
        write_state: bool = True,
        strip_default_attrs: bool = False,
        save_debug_info: bool = False,
    ) -> str | None:
        """Writes a checkpoint and returns its prefix, or None if there is nothing to save.

        The state file names the new checkpoint only once that is whole, and old ones are deleted only
        after that. So whenever the process dies, `latest_checkpoint` can be restored.
        """
        if not self._is_built:
            raise RuntimeError("a Saver with defer_build needs build() before it can save")
        if not (self._eager or hasattr(sess, "run")):
            raise TypeError(f"sess must be a Session, not {sess!r}")
        latest_filename = latest_filename or checkpoint_state.FILENAME
        if os.path.dirname(latest_filename):
            raise ValueError("latest_filename must be a bare file name")
        prefix = files.local(save_path) + self._step_suffix(sess, global_step)
        if os.path.basename(prefix) == latest_filename:
            raise ValueError(f"the checkpoint {prefix} would have the name of the state file")

        written = None if self.saver_def is None else self._write_values(sess, prefix)
        if write_meta_graph and not self._eager:
            with sess.graph.as_default():
                self.export_meta_graph(
                    management.meta_graph_filename(prefix, meta_graph_suffix),
                    strip_default_attrs=strip_default_attrs,
                    save_debug_info=save_debug_info,
                )
        if written and write_state:
            self._record(written, latest_filename, meta_graph_suffix)
        return written

    def _step_suffix(self, sess: Any, global_step: Any) -> str:
        if global_step is None:
            return ""
        if not isinstance(global_step, numbers.Integral):
            global_step = global_step.numpy() if self._eager else sess.run(global_step)
        return f"-{int(global_step):08}" if self._pad_step_number else f"-{int(global_step)}"

    def _write_values(self, sess: Any, prefix: str) -> str:
        if self._eager:
            self._builder.save_op(prefix, saveables.saveables_of(self._var_list))
            return prefix
        feed = {self.saver_def.filename_tensor_name: os.fsencode(prefix)}
        return os.fsdecode(sess.run(self.saver_def.save_tensor_name, feed))

    def _record(self, prefix: str, latest_filename: str, meta_graph_suffix: str) -> None:
        """Lists a new checkpoint in the state file, and deletes the one that it displaces."""
        settings, displaced = self.saver_def, None
        recent = [entry for entry in self._last_checkpoints if not _same_path(entry[0], prefix)]
        if settings.max_to_keep > 0:
            recent.append((prefix, time.time()))
            displaced = recent.pop(0) if len(recent) > settings.max_to_keep else None
        management.update_checkpoint_state(
            os.path.dirname(prefix),
            prefix,
            [path for path, _ in recent],
            latest_filename,
            save_relative_paths=self._save_relative_paths,
        )
        self._last_checkpoints = recent
        if displaced is None:
            return
        interval = 3600 * settings.keep_checkpoint_every_n_hours
        if displaced[1] > self._last_kept_forever + interval:
            self._last_kept_forever += interval
        else:
            management.remove_checkpoint(displaced[0], settings.version, meta_graph_suffix)

    @property
    def last_checkpoints(self) -> list[str]:
        """The checkpoints that are not yet deleted, oldest first."""
        return [path for path, _ in self._last_checkpoints]

    def set_last_checkpoints(self, last_checkpoints: Sequence[str]) -> None:
        """Takes over checkpoints of unknown age. They leave the list in turn, but their files stay."""
        self._last_checkpoints = [(path, float("inf")) for path in last_checkpoints]

    def set_last_checkpoints_with_time(self, last_checkpoints_with_time: Sequence[tuple[str, float]]) -> None:
        self._last_checkpoints = list(last_checkpoints_with_time)

    def recover_last_checkpoints(self, checkpoint_paths: Sequence[str]) -> None:
        """Takes over those of an earlier run's checkpoints that still exist."""
        self._last_checkpoints = [
            (path, written)
            for path in checkpoint_paths
            for written in management.get_checkpoint_mtimes([path])
        ]

    # Restoring

    def restore(self, sess: Any, save_path: files.Path | None) -> None:
        """Sets the variables from a checkpoint. They need not be initialised."""
        if self.saver_def is None and self._is_built:
            return
        if save_path is None:
            raise ValueError("there is no checkpoint to restore: save_path is None")
        prefix = files.local(save_path)
        if not management.checkpoint_exists(prefix):
            raise ValueError(f"there is no checkpoint at {prefix}")
        try:
            self._read_values(sess, prefix)
        except errors.NotFoundError:
            if not (renamed := self._by_object_keys(prefix)):
                raise
            with contextlib.nullcontext() if self._eager else sess.graph.as_default():
                Saver(renamed)._read_values(sess, prefix)

    def _read_values(self, sess: Any, prefix: str) -> None:
        if self._eager:
            self._builder.restore_all(prefix, saveables.saveables_of(self._var_list), self._reshape)
        else:
            sess.run(
                self.saver_def.restore_op_name, {self.saver_def.filename_tensor_name: os.fsencode(prefix)}
            )

    def _by_object_keys(self, prefix: str) -> dict[str, Any] | None:
        """`var_list` under the keys that `tf.train.Checkpoint` gave these variables, if it wrote `prefix`."""
        keys, var_list = reading.object_keys(prefix), self._var_list or all_saveable_objects()
        if not keys:
            return None
        named = var_list if isinstance(var_list, dict) else saveables.op_list_to_dict(var_list)
        return {keys.get(name, name): item for name, item in named.items()}

    # As messages

    def as_saver_def(self) -> Any:
        return self.saver_def

    def to_proto(self, export_scope: str | None = None) -> Any:
        """The SaverDef, with names relative to `export_scope`; None if it is outside that, or not built."""
        if self.saver_def is None:
            return None
        if not all(scoping.is_in(export_scope, getattr(self.saver_def, field)) for field in _SAVER_NODES):
            return None
        return _renamed(self.saver_def, lambda node: scoping.without(export_scope, node))

    @staticmethod
    def from_proto(saver_def: Any, import_scope: str | None = None) -> Saver:
        return Saver(saver_def=saver_def, name=import_scope)

    def export_meta_graph(
        self,
        filename: files.Path | None = None,
        collection_list: Sequence[str] | None = None,
        as_text: bool = False,
        export_scope: str | None = None,
        clear_devices: bool = False,
        clear_extraneous_savers: bool = False,
        strip_default_attrs: bool = False,
        save_debug_info: bool = False,
    ) -> Any:
        """The default graph with this Saver, as a MetaGraphDef; also written to `filename`, if given."""
        return meta_graph.export_meta_graph(
            filename,
            saver_def=self.saver_def,
            collection_list=collection_list,
            as_text=as_text,
            export_scope=export_scope,
            clear_devices=clear_devices,
            clear_extraneous_savers=clear_extraneous_savers,
            strip_default_attrs=strip_default_attrs,
            save_debug_info=save_debug_info,
        )


def _same_path(a: str, b: str) -> bool:
    return os.path.abspath(a) == os.path.abspath(b)


def _renamed(saver_def: Any, rename: Callable[[str], str]) -> Any:
    renamed = copy.copy(saver_def)
    for field in _SAVER_NODES:
        setattr(renamed, field, rename(getattr(saver_def, field)))
    return renamed


def import_meta_graph(
    meta_graph_or_file: Any, clear_devices: bool = False, import_scope: str | None = None, **kwargs: Any
) -> Saver | None:
    """Adds a saved graph and its collections to the default graph, and returns its Saver, if it needs one."""
    message = meta_graph.as_meta_graph(meta_graph_or_file)
    return import_with_saver(message, clear_devices=clear_devices, import_scope=import_scope, **kwargs)[1]


def import_with_saver(message: Any, **options: Any) -> tuple[str, Saver | None]:
    """Imports a MetaGraphDef, and returns the scope that its nodes are in as well as its Saver."""
    scope = meta_graph.import_into_scope(message, **options)
    if message.HasField("saver_def"):
        return scope, Saver.from_proto(message.saver_def, scope)
    return scope, Saver() if all_saveable_objects(scope or None) else None
