"""The text file, usually called `checkpoint`, that lists the checkpoints of a folder."""

import os
from typing import Any

from tensorglass import proto
from tensorglass.formats import files, kinds, messages
from tensorglass.graph import errors

FILENAME = "checkpoint"


def read(folder: str, filename: str = FILENAME) -> Any:
    """The CheckpointState of `folder`, with relative paths joined to it; None if it has no such file."""
    path = os.path.join(folder, filename)
    if not os.path.isfile(path):
        return None
    try:
        state = proto.text.parse(files.read(path), proto.CheckpointState())
    except proto.text.ParseError as error:
        problem = kinds.mistaken(path, kinds.Kind.CHECKPOINT_STATE)
        raise errors.DataLossError.because(f"{problem} ({str(error)[:200]})") from None
    if not state.model_checkpoint_path:
        raise ValueError(f"{path} names no checkpoint")
    state.model_checkpoint_path = os.path.join(folder, state.model_checkpoint_path)
    state.all_model_checkpoint_paths[:] = [
        os.path.join(folder, one) for one in state.all_model_checkpoint_paths
    ]
    return state


def write(folder: str, state: Any, filename: str = FILENAME) -> None:
    """Replaces the state file of `folder`, atomically."""
    messages.write(os.path.join(folder, filename), state, as_text=True)
