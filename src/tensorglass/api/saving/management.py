"""A folder of checkpoints: its state file, the latest checkpoint, and waiting for new ones."""

import logging
import os
import time
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from tensorglass import proto
from tensorglass.formats import bundle, checkpoint, checkpoint_state, checkpoint_v1, files
from tensorglass.graph import errors

_log = logging.getLogger("tensorflow")


def generate_checkpoint_state_proto(
    save_dir: files.Path,
    model_checkpoint_path: files.Path,
    all_model_checkpoint_paths: Sequence[files.Path] | None = None,
    all_model_checkpoint_timestamps: Sequence[float] | None = None,
    last_preserved_timestamp: float | None = None,
) -> Any:
    """A CheckpointState. If `save_dir` is relative, relative paths are restated from there."""
    folder, latest = files.local(save_dir), files.local(model_checkpoint_path)
    paths = [files.local(path) for path in all_model_checkpoint_paths or []]
    if paths[-1:] != [latest]:
        paths.append(latest)
    if all_model_checkpoint_timestamps and len(all_model_checkpoint_timestamps) != len(paths):
        raise ValueError(f"{len(paths)} checkpoints need as many timestamps")
    if not os.path.isabs(folder):
        paths = [path if os.path.isabs(path) else os.path.relpath(path, folder or ".") for path in paths]
    return proto.CheckpointState(
        model_checkpoint_path=paths[-1],
        all_model_checkpoint_paths=paths,
        all_model_checkpoint_timestamps=all_model_checkpoint_timestamps,
        last_preserved_timestamp=last_preserved_timestamp,
    )


def update_checkpoint_state(
    save_dir: files.Path,
    model_checkpoint_path: files.Path,
    all_model_checkpoint_paths: Sequence[files.Path] | None = None,
    latest_filename: str | None = None,
    all_model_checkpoint_timestamps: Sequence[float] | None = None,
    last_preserved_timestamp: float | None = None,
    *,
    save_relative_paths: bool = False,
) -> None:
    """Rewrites the state file of `save_dir`, atomically."""
    folder, filename = files.local(save_dir), latest_filename or checkpoint_state.FILENAME
    if os.path.join(folder, filename) == files.local(model_checkpoint_path):
        raise RuntimeError(f"the checkpoint {model_checkpoint_path!r} has the name of the state file")
    state = generate_checkpoint_state_proto(
        folder,
        model_checkpoint_path,
        all_model_checkpoint_paths,
        all_model_checkpoint_timestamps,
        last_preserved_timestamp,
    )
    if save_relative_paths:
        paths = state.all_model_checkpoint_paths
        paths[:] = [os.path.relpath(path, folder or ".") if os.path.isabs(path) else path for path in paths]
        state.model_checkpoint_path = paths[-1]
    checkpoint_state.write(folder, state, filename)


def get_checkpoint_state(checkpoint_dir: files.Path, latest_filename: str | None = None) -> Any:
    """The folder's CheckpointState; None if it has none, or with a warning if that is unreadable."""
    try:
        return checkpoint_state.read(
            files.local(checkpoint_dir), latest_filename or checkpoint_state.FILENAME
        )
    except errors.DataLossError as error:
        _log.warning("%s", error.message)
        return None


def latest_checkpoint(checkpoint_dir: files.Path, latest_filename: str | None = None) -> str | None:
    """The prefix of the checkpoint that the folder's state file calls the latest, or None."""
    state = get_checkpoint_state(checkpoint_dir, latest_filename)
    if state is None:
        return None
    prefix = state.model_checkpoint_path
    if checkpoint.defining_files(prefix):
        return prefix
    problem = f"the state file of {files.local(checkpoint_dir)} names {prefix}, which does not exist"
    if not os.path.isdir(os.path.dirname(prefix) or "."):
        raise errors.NotFoundError.because(f"{problem}; if the folder was moved, restore by the new prefix")
    _log.error("%s", problem)
    return None


def checkpoint_exists(checkpoint_prefix: files.Path) -> bool:
    """Whether there is a checkpoint of either version at the prefix."""
    return bool(checkpoint.defining_files(checkpoint_prefix))


def get_checkpoint_mtimes(checkpoint_prefixes: Sequence[files.Path]) -> list[float]:
    """When each checkpoint was written. Those that do not exist are left out."""
    return [
        os.path.getmtime(found[0]) for found in map(checkpoint.defining_files, checkpoint_prefixes) if found
    ]


def meta_graph_filename(checkpoint_prefix: str, meta_graph_suffix: str = "meta") -> str:
    """The meta graph that goes with a checkpoint."""
    return f"{checkpoint_v1.without_shard_suffix(checkpoint_prefix)}.{meta_graph_suffix}"


def remove_checkpoint(
    checkpoint_prefix: files.Path, checkpoint_format_version: int = 2, meta_graph_suffix: str = "meta"
) -> None:
    """Deletes a checkpoint and its meta graph."""
    prefix = files.local(checkpoint_prefix)
    if checkpoint_format_version == proto.SaverDef.V2:
        bundle.remove(prefix)
    else:
        files.remove(*checkpoint_v1.shard_files(prefix))
    files.remove(meta_graph_filename(prefix, meta_graph_suffix))


def checkpoints_iterator(
    checkpoint_dir: files.Path,
    min_interval_secs: float = 0,
    timeout: float | None = None,
    timeout_fn: Callable[[], bool] | None = None,
) -> Iterator[str]:
    """Yields the latest checkpoint whenever it changes.

    It ends after `timeout` seconds without a change, unless `timeout_fn` is given and returns False.
    """
    seen = None
    while True:
        if found := wait_for_new_checkpoint(checkpoint_dir, seen, timeout=timeout):
            due = time.monotonic() + min_interval_secs
            seen = found
            yield found
            time.sleep(max(0, due - time.monotonic()))
        elif timeout_fn is None or timeout_fn():
            return


def wait_for_new_checkpoint(
    checkpoint_dir: files.Path,
    last_checkpoint: str | None = None,
    seconds_to_sleep: float = 1,
    timeout: float | None = None,
) -> str | None:
    """The latest checkpoint, once it differs from `last_checkpoint`; None after `timeout` seconds."""
    started = time.monotonic()
    while (latest := latest_checkpoint(checkpoint_dir)) in (None, last_checkpoint):
        if timeout is not None and time.monotonic() - started + seconds_to_sleep > timeout:
            return None
        time.sleep(seconds_to_sleep)
    return latest
