"""Reading, writing and finding whole files from inside a graph."""

import os
from typing import Any

import numpy as np

from tensorglass.formats import files
from tensorglass.graph import defaults, dims
from tensorglass.graph.keys import GraphKeys
from tensorglass.graph.notation import Array, Scalar, string
from tensorglass.graph.registry import not_differentiable, op
from tensorglass.graph.tensor import Tensor
from tensorglass.ops.state import variables

# TensorFlow calls the two that read stateless, and may answer from a stale constant. A file can change.


@op(outputs="contents", stateful=True)
def ReadFile(filename: Scalar[string]) -> Array[string]:
    """The contents of a file."""
    return files.read(filename.item())


@ReadFile.shape_rule
def _one_string(filename: Tensor) -> dims.Dims:
    return dims.with_rank(filename.dims, 0)


@op(stateful=True)
def WriteFile(filename: Scalar[string], contents: Scalar[string]) -> None:
    """Writes a file, and creates its folder if need be."""
    path = files.local(filename.item())
    files.make_folders(os.path.dirname(path))
    with files.reporting(path), open(path, "wb") as file:
        file.write(contents.item())


@op(outputs="filenames", stateful=True)
def MatchingFiles(pattern: Array[string]) -> Array[string]:
    """The sorted paths that match a shell pattern, or any of a list of them."""
    return np.array(sorted(os.fsencode(path) for one in pattern.flat for path in files.search(one)), object)


@MatchingFiles.shape_rule
def _some_strings(pattern: Tensor) -> dims.Dims:
    dims.at_most(pattern.dims, 1)
    return (None,)


not_differentiable(ReadFile, WriteFile, MatchingFiles)

read_file = ReadFile.function
write_file = WriteFile.function
matching_files = MatchingFiles.function


def match_filenames_once(pattern: Any, name: str | None = None) -> Any:
    """A local variable with the paths that match `pattern` when it is initialised."""
    with defaults.name_scope(name, "matching_filenames", [pattern]) as scope:
        local = [GraphKeys.LOCAL_VARIABLES]
        return variables.Variable(MatchingFiles(pattern), False, local, validate_shape=False, name=scope)
