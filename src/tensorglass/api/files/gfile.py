"""`tf.io.gfile`, and `tf.gfile`, its older spelling: local files, with TensorFlow's errors."""

import io
import os
import shutil
from collections.abc import Callable, Iterable, Iterator
from typing import IO, Any, NamedTuple, Self

from tensorglass.formats import files
from tensorglass.formats.files import Path
from tensorglass.graph import errors


class GFile:
    """A file that opens on first use. It takes text or bytes in any mode; "b" decides what reads return."""

    def __init__(self, name: Path, mode: str = "r") -> None:
        if mode.replace("b", "") not in ("r", "w", "a", "r+", "w+", "a+"):
            raise errors.InvalidArgumentError.because(f"a mode is r, w or a, with + or b; not {mode!r}")
        self.name, self.mode = name, mode
        self._path = files.local(name)
        self._file: IO[bytes] | None = None

    def _opened(self, purpose: str = "") -> IO[bytes]:
        mode = self.mode.replace("b", "")
        if purpose and "+" not in mode and (purpose == "reading") != (mode == "r"):
            raise errors.PermissionDeniedError.because(f"{self._path} is not open for {purpose}")
        if self._file is None:
            with files.reporting(self._path):
                self._file = open(self._path, mode + "b")  # noqa: SIM115
        return self._file

    def _decoded(self, data: bytes) -> Any:
        return data if "b" in self.mode else data.decode()

    def read(self, n: int = -1) -> Any:
        """The next `n` bytes, or all that remain."""
        with files.reporting(self._path):
            return self._decoded(self._opened("reading").read(n))

    def readline(self) -> Any:
        """The next line with its newline, and without carriage returns."""
        with files.reporting(self._path):
            line = self._opened("reading").readline()
        # TensorFlow drops them from binary files too, which breaks pickles.
        return line if "b" in self.mode else line.replace(b"\r", b"").decode()

    def readlines(self) -> list[Any]:
        return list(self)

    def write(self, file_content: str | bytes) -> None:
        data = file_content.encode() if isinstance(file_content, str) else file_content
        with files.reporting(self._path):
            self._opened("writing").write(data)

    def seek(self, offset: int | None = None, whence: int = io.SEEK_SET, position: int | None = None) -> None:
        """Moves to a byte offset. `position` is the old name of `offset`."""
        if (offset is None) == (position is None):
            raise TypeError("seek takes an offset or a position, and not both")
        with files.reporting(self._path):
            self._opened().seek(offset or position or 0, whence)

    def seekable(self) -> bool:
        return True

    def tell(self) -> int:
        return self._opened().tell()

    def size(self) -> int:
        self.flush()
        return stat(self._path).length

    def flush(self) -> None:
        if self._file is not None:
            with files.reporting(self._path):
                self._file.flush()

    def close(self) -> None:
        file, self._file = self._file, None
        if file is not None:
            with files.reporting(self._path):
                file.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> Any:
        if line := self.readline():
            return line
        raise StopIteration

    next = __next__


class FileStatistics(NamedTuple):
    length: int
    mtime_nsec: int
    is_directory: bool


def exists(path: Path) -> bool:
    return os.path.exists(files.local(path))


def isdir(path: Path) -> bool:
    return os.path.isdir(files.local(path))


def stat(path: Path) -> FileStatistics:
    name = files.local(path)
    with files.reporting(name):
        found = os.stat(name)
    return FileStatistics(found.st_size, found.st_mtime_ns, os.path.isdir(name))


def glob(pattern: Path | Iterable[Path]) -> list[str]:
    """The paths that match a pattern, or any of several. A missing folder raises NotFoundError."""
    if not isinstance(pattern, str | bytes | os.PathLike):
        return [path for one in pattern for path in glob(one)]
    return files.search(pattern)


def listdir(path: Path) -> list[str]:
    if not isdir(path):
        raise errors.NotFoundError.because(f"there is no folder {files.local(path)}")
    return files.names_in(files.local(path))


def walk(
    top: Path, topdown: bool = True, onerror: Callable[[errors.OpError], object] | None = None
) -> Iterator[tuple[str, list[str], list[str]]]:
    """Like `os.walk`, and it follows links."""

    def report(error: OSError) -> None:
        if onerror:
            onerror(errors.NotFoundError.because(str(error)))

    return os.walk(files.local(top), topdown, report, followlinks=True)


def makedirs(path: Path) -> None:
    """Creates a folder and its parents, unless they exist."""
    files.make_folders(path)


def mkdir(path: Path) -> None:
    """Creates a folder in an existing one, unless it exists."""
    if not isdir(path):
        _apply(os.mkdir, path)


def remove(path: Path) -> None:
    _apply(os.remove, path)


def rmtree(path: Path) -> None:
    """Deletes a folder with all that is in it, or a single file."""
    _apply(shutil.rmtree if isdir(path) else os.remove, path)


def copy(src: Path, dst: Path, overwrite: bool = False) -> None:
    _check_target(dst, overwrite)
    _apply(shutil.copyfile, src, dst)


def rename(src: Path, dst: Path, overwrite: bool = False) -> None:
    _check_target(dst, overwrite)
    _apply(os.replace, src, dst)


def _check_target(path: Path, overwrite: bool) -> None:
    if not overwrite and exists(path):
        raise errors.AlreadyExistsError.because(f"{files.local(path)} exists already")


def _apply(action: Callable[..., object], *paths: Path) -> None:
    names = [files.local(path) for path in paths]
    with files.reporting(" to ".join(names)):
        action(*names)


# The names in `tf.gfile`, whose parameters are called differently too.


def Exists(filename: Path) -> bool:
    return exists(filename)


def IsDirectory(dirname: Path) -> bool:
    return isdir(dirname)


def Stat(filename: Path) -> FileStatistics:
    return stat(filename)


def Glob(filename: Path | Iterable[Path]) -> list[str]:
    return glob(filename)


def ListDirectory(dirname: Path) -> list[str]:
    return listdir(dirname)


def Walk(top: Path, in_order: bool = True) -> Iterator[tuple[str, list[str], list[str]]]:
    return walk(top, in_order)


def MakeDirs(dirname: Path) -> None:
    makedirs(dirname)


def MkDir(dirname: Path) -> None:
    mkdir(dirname)


def Remove(filename: Path) -> None:
    remove(filename)


def DeleteRecursively(dirname: Path) -> None:
    rmtree(dirname)


def Copy(oldpath: Path, newpath: Path, overwrite: bool = False) -> None:
    copy(oldpath, newpath, overwrite)


def Rename(oldname: Path, newname: Path, overwrite: bool = False) -> None:
    rename(oldname, newname, overwrite)
