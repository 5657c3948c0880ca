"""`tf.contrib.framework`'s readers of checkpoints: `tf.train`'s, with other names for the parameters."""

from typing import Any

from tensorglass.api.saving import reading
from tensorglass.formats import files


def load_checkpoint(filepattern: files.Path) -> reading.CheckpointReader:
    """A reader of a checkpoint, or of the latest in a folder."""
    return reading.load_checkpoint(filepattern)


def load_variable(checkpoint_dir: files.Path, name: str) -> Any:
    """The saved value of one variable."""
    return reading.load_variable(checkpoint_dir, name)


def list_variables(checkpoint_dir: files.Path) -> list[tuple[str, list[int]]]:
    """The name and shape of each saved variable."""
    return reading.list_variables(checkpoint_dir)
