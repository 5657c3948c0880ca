"""Access to the file system: paths, TensorFlow's errors for the system's, patterns and atomic writes."""

import contextlib
import errno
import fnmatch
import os
import re
from collections.abc import Iterator
from typing import Any, BinaryIO

from tensorglass.graph import errors

Path = str | bytes | os.PathLike

_WILDCARD = r"[*?\[]"

_ERRORS: dict[int | None, Any] = {
    errno.ENOENT: errors.NotFoundError,
    errno.EEXIST: errors.AlreadyExistsError,
    errno.EINVAL: errors.InvalidArgumentError,
    errno.ENAMETOOLONG: errors.InvalidArgumentError,
    errno.EACCES: errors.PermissionDeniedError,
    errno.EPERM: errors.PermissionDeniedError,
    errno.EROFS: errors.PermissionDeniedError,
    errno.EISDIR: errors.FailedPreconditionError,
    errno.ENOTDIR: errors.FailedPreconditionError,
    errno.ENOTEMPTY: errors.FailedPreconditionError,
    errno.ENOSPC: errors.ResourceExhaustedError,
    errno.EDQUOT: errors.ResourceExhaustedError,
    errno.EMFILE: errors.ResourceExhaustedError,
    errno.EFBIG: errors.OutOfRangeError,
}


def local(path: Path) -> str:
    """`path` as a string. Addresses such as gs://bucket are refused."""
    name = os.fsdecode(path).removeprefix("file://")
    if re.match(r"[a-zA-Z][a-zA-Z0-9.]+://", name):
        raise errors.UnimplementedError.because(f"{name}: only local files are supported")
    return name


@contextlib.contextmanager
def reporting(path: str) -> Iterator[None]:
    """Turns an OSError into the error that TensorFlow raises for it, naming `path`."""
    try:
        yield
    except OSError as error:
        kind = _ERRORS.get(error.errno, errors.UnknownError)
        raise kind.because(f"{path}; {error.strerror or error}") from None


def damaged(path: str, problem: object) -> errors.DataLossError:
    """The error for a file that is cut or corrupt."""
    return errors.DataLossError.because(f"{path} is damaged: {problem}")


def read(path: Path, limit: int = -1) -> bytes:
    """The contents of a file, or their first `limit` bytes."""
    name = local(path)
    with reporting(name), open(name, "rb") as file:
        return file.read(limit)


def write(path: Path, data: bytes) -> None:
    """Replaces a file in one step: a reader, or a crash, sees the old contents or the new."""
    with replacing(local(path)) as file:
        file.write(data)


@contextlib.contextmanager
def replacing(path: str) -> Iterator[BinaryIO]:
    """A file that takes the place of `path` only if the block finishes."""
    if os.path.exists(path) and not os.path.isfile(path):  # a pipe or a device is written to, not replaced
        with reporting(path), open(path, "wb") as file:
            yield file
        return
    with scratch_beside(path) as scratch:
        with open(scratch, "wb") as file:
            yield file
        os.replace(scratch, path)


@contextlib.contextmanager
def scratch_beside(path: str) -> Iterator[str]:
    """An unused name in the folder of `path`. A file left under it is removed after the block."""
    scratch = os.path.join(os.path.dirname(path), f".unfinished-{os.urandom(8).hex()}")
    try:
        with reporting(path):
            yield scratch
    finally:
        with contextlib.suppress(OSError):
            os.remove(scratch)


def remove(*paths: str) -> None:
    """Deletes files, in order. Those that are already gone are passed over."""
    for path in paths:
        with reporting(path), contextlib.suppress(FileNotFoundError):
            os.remove(path)


def make_folders(path: Path) -> None:
    """Creates a folder and its parents, unless they exist."""
    name = local(path)
    with reporting(name):
        os.makedirs(name or ".", exist_ok=True)


def matching(pattern: Path) -> list[str]:
    """The paths that match a shell pattern, sorted.

    A name that exists means only itself, so a folder called `layers=[64,32]` needs no escaping.
    """
    folder, last = os.path.split(local(pattern))
    folders = matching(folder) if re.search(_WILDCARD, folder) else [folder]
    return [os.path.join(parent, name) for parent in folders for name in _names_matching(parent, last)]


def _names_matching(folder: str, pattern: str) -> list[str]:
    if os.path.lexists(os.path.join(folder, pattern)):
        return [pattern]
    candidates = names_in(folder) if re.search(_WILDCARD, pattern) else []
    return [name for name in candidates if fnmatch.fnmatchcase(name, pattern.replace("[^", "[!"))]


def search(pattern: Path) -> list[str]:
    """`matching`, for users: a pattern within a folder that does not exist raises NotFoundError."""
    fixed_folder = os.path.dirname(re.split(_WILDCARD, local(pattern))[0])
    with reporting(fixed_folder):
        os.stat(fixed_folder or ".")
    return [path if fixed_folder else os.path.join(".", path) for path in matching(pattern)]


def names_in(folder: str) -> list[str]:
    """The sorted names in a folder; none if there is no such folder."""
    with reporting(folder), contextlib.suppress(FileNotFoundError, NotADirectoryError):
        return sorted(os.listdir(folder or "."))
    return []
