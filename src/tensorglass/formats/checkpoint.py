"""Checkpoints of either version, by the path that a Saver was given."""

import os

from tensorglass.formats import bundle, checkpoint_v1, files, stored
from tensorglass.graph import errors


def load(path: files.Path) -> stored.Checkpoint:
    """Opens the bundle with the prefix `path`, or else the version 1 files that match it."""
    path = files.local(path)
    if os.path.exists(bundle.index_path(path)):
        return bundle.Bundle(path)
    if shards := checkpoint_v1.shard_files(path):
        return checkpoint_v1.SliceTables(path, shards)
    raise errors.NotFoundError.because(f"there is no checkpoint at {path}")


def defining_files(path: files.Path) -> list[str]:
    """The files whose presence makes `path` a checkpoint: its index, or its version 1 shards."""
    path = files.local(path)
    return files.matching(bundle.index_path(path)) or checkpoint_v1.shard_files(path)
