"""Checkpoint, the root of what is saved, and CheckpointManager, which keeps the last few."""

import os
import time
from typing import Any

import numpy as np

from tensorglass.api.saving import management, reading
from tensorglass.api.saving.objects import tree
from tensorglass.api.saving.objects.restoration import Restoration, session_or_default
from tensorglass.formats import bundle, files
from tensorglass.formats.stored import ToSave
from tensorglass.graph import binding, defaults, dtypes
from tensorglass.ops.state.variables import Variable


def _values(variables: list[Any], session: Any) -> list[Any]:
    if defaults.executing_eagerly():
        return [variable.numpy() for variable in variables]
    return session_or_default(session).run(variables)


class Checkpoint(tree.Holder):
    """Saves and restores the variables, layers and optimizers in its attributes, which keywords set."""

    def __init__(self, **kwargs: Any) -> None:
        for name, item in sorted(kwargs.items()):
            if not (tree.is_covered(item) or item in ([], {})):
                raise ValueError(f"{name} must be a variable, layer or optimizer, or hold some; not {item!r}")
            setattr(self, name, item)

    @property
    def save_counter(self) -> Variable:
        """How many times `save` was called. It is saved too."""
        if "save_counter" not in vars(self):
            with defaults.init_scope():
                counter = Variable(0, False, name="save_counter", dtype=dtypes.int64, use_resource=True)
            vars(self)["save_counter"] = counter
        return vars(self)["save_counter"]

    def write(self, file_prefix: files.Path, session: Any = None) -> str:
        """Writes a checkpoint at exactly this prefix, and leaves the state file alone."""
        graph, variables = tree.describe(self)
        tensors = [ToSave(reading.OBJECT_GRAPH_KEY, dtypes.string, binding.boxed(graph.SerializeToString()))]
        for (key, variable), value in zip(variables.items(), _values(list(variables.values()), session)):
            dtype = variable.dtype.base_dtype
            tensors.append(ToSave(key, dtype, np.asarray(value, dtype.numpy)))
        bundle.write(files.local(file_prefix), tensors)
        return files.local(file_prefix)

    def count_a_save(self, session: Any = None) -> int:
        """Adds one to `save_counter`, and returns it."""
        is_new = "save_counter" not in vars(self)
        count = 1 if is_new else int(_values([self.save_counter], session)[0]) + 1
        if defaults.executing_eagerly():
            self.save_counter.assign(count)
        else:
            self.save_counter.load(count, session_or_default(session))
        return count

    def save(self, file_prefix: files.Path, session: Any = None) -> str:
        """Writes the next numbered checkpoint, and makes it the folder's latest."""
        prefix = self.write(f"{files.local(file_prefix)}-{self.count_a_save(session)}", session)
        management.update_checkpoint_state(os.path.dirname(prefix), prefix, save_relative_paths=True)
        return prefix

    def restore(self, save_path: files.Path | None) -> Restoration:
        """Restores whatever matches. `save_path` may be None, as when there is no checkpoint yet."""
        self.save_counter  # noqa: B018  (made now, so that it is restored too)
        return Restoration(self, save_path)


class CheckpointManager:
    """Saves a Checkpoint in `directory` and deletes old ones, going on from where an earlier run stopped."""

    def __init__(
        self,
        checkpoint: Checkpoint,
        directory: files.Path,
        max_to_keep: int | None,
        keep_checkpoint_every_n_hours: float | None = None,
        checkpoint_name: str = "ckpt",
    ) -> None:
        if max_to_keep is not None and max_to_keep <= 0:
            raise ValueError(f"max_to_keep must be positive or None, not {max_to_keep}")
        self._checkpoint, self._directory, self._name = checkpoint, files.local(directory), checkpoint_name
        self._max_to_keep, self._hours = max_to_keep, keep_checkpoint_every_n_hours
        self.latest_checkpoint: str | None = None
        self._last_kept_forever = time.time() - 1
        self._written: dict[str, float] = {}  # oldest first
        if state := management.get_checkpoint_state(self._directory):
            self.latest_checkpoint = state.model_checkpoint_path
            self._last_kept_forever = min(self._last_kept_forever, state.last_preserved_timestamp)
            self._written = dict(zip(state.all_model_checkpoint_paths, state.all_model_checkpoint_timestamps))

    @property
    def checkpoints(self) -> list[str]:
        """Those that will be deleted in their turn, oldest first."""
        return list(self._written)

    def save(self, checkpoint_number: Any = None) -> str:
        """Writes a checkpoint, numbered by the save counter unless a number or a variable is given."""
        number = self._checkpoint.count_a_save()
        if isinstance(checkpoint_number, Variable):
            number = _values([checkpoint_number], None)[0]
        elif checkpoint_number is not None:
            number = checkpoint_number
        prefix = self._checkpoint.write(os.path.join(self._directory, f"{self._name}-{int(number)}"))
        self.latest_checkpoint = prefix
        self._written.pop(prefix, None)
        self._written[prefix] = time.time()
        surplus = self.checkpoints[: -self._max_to_keep] if self._max_to_keep else []
        doomed = [path for path in surplus if not self._is_kept_forever(self._written.pop(path))]
        times = list(self._written.values())
        management.update_checkpoint_state(
            self._directory,
            prefix,
            self.checkpoints,
            None,
            times,
            self._last_kept_forever,
            save_relative_paths=True,
        )
        for path in doomed:
            bundle.remove(path)
        return prefix

    def _is_kept_forever(self, written: float) -> bool:
        is_due = bool(self._hours and written - self._last_kept_forever >= 3600 * self._hours)
        self._last_kept_forever = written if is_due else self._last_kept_forever
        return is_due
