"""Named arrays in .npy and .npz files. Nothing is ever pickled or unpickled."""

import os
import zipfile
import zlib
from collections.abc import Mapping
from typing import Any

import numpy as np

from tensorglass.formats import files, kinds
from tensorglass.glass.models.locate import ModelError


def read(path: str) -> np.ndarray | dict[str, np.ndarray]:
    """The array in a .npy file, or those in a .npz file by name."""
    kind = kinds.kind_of(path)
    if kind not in (kinds.Kind.NUMPY, kinds.Kind.ARCHIVE):
        raise ModelError(f"{path} is not a .npy or .npz file: it is {kind.value}")
    try:
        loaded = np.load(path, mmap_mode="r", allow_pickle=False)  # mapping checks the claimed size first
        if isinstance(loaded, np.ndarray):
            return np.array(loaded)
        with loaded:
            return dict(loaded)
    except (ValueError, EOFError, MemoryError, zipfile.BadZipFile, zlib.error) as error:
        raise ModelError(f"cannot read {path}: {error}") from None


def write(path: str, arrays: Mapping[str, Any]) -> None:
    """Writes a .npz file or, if `path` ends in .npy, the only array. Strings become NumPy's bytes."""
    plain = {name: _without_objects(np.asarray(array)) for name, array in arrays.items()}
    is_single = os.path.splitext(path)[1] == ".npy"
    if is_single and len(plain) != 1:
        raise ModelError(f"a .npy file holds one array, but the outputs are {', '.join(plain)}; use .npz")
    with files.replacing(path) as file:
        if is_single:
            np.save(file, plain.popitem()[1], allow_pickle=False)
            return
        with zipfile.ZipFile(file, "w") as archive:  # np.savez cannot take every name as a keyword
            for name, array in plain.items():
                with archive.open(name + ".npy", "w", force_zip64=True) as member:
                    np.save(member, array, allow_pickle=False)


def _without_objects(array: np.ndarray) -> np.ndarray:
    return array.astype(bytes) if array.dtype.hasobject else array
