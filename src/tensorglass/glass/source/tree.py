"""A folder of TensorFlow: a checkout, an unpacked archive, a part of either, or an installed wheel."""

import os
import re
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path

CPP_SUFFIXES = (".cc", ".h")
BUILD_FILES = ("BUILD", "BUILD.bazel")
MAX_FILE_BYTES = 8_000_000

# TensorFlow 2 keeps its base library here. Includes are written relative to these folders.
VENDORED = {"third_party/xla/": "xla/tsl", "third_party/xla/third_party/tsl/": "tsl"}

_LANDMARKS = ("core/kernels", "core/ops", "core/framework", "python/ops", "python/framework")
_WANTED = (*CPP_SUFFIXES, *BUILD_FILES, ".py", ".mlir.tmpl")
_TESTS = ("_test.py", "_test.cc", "_test.cu.cc")


class SourceError(Exception):
    """The folder cannot be traced."""


class Tree:
    """The files of one TensorFlow. A path here is always spelled as in a checkout: `tensorflow/core/...`."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.package = _find_package(folder)
        self.root = self.package.parent
        self.skipped: dict[str, str] = {}

    @cached_property
    def files(self) -> dict[str, str]:
        """Each file of interest, with a stamp that changes when the file does."""
        found = list(_walk(str(self.package), "tensorflow"))
        for base, folder in VENDORED.items():
            found += _walk(str(self.root / base / folder), base + folder)
        return dict(sorted(found))

    @cached_property
    def is_wheel(self) -> bool:
        """Whether this is an installed package, which has generated Python but no kernel source."""
        return any(self.package.glob("python/ops/gen_*_ops.py")) and not (self.package / "core/ops").is_dir()

    @cached_property
    def version(self) -> str | None:
        """The release, such as 1.15.5, if the tree says."""
        for name in ("tf_version.bzl", "tools/pip_package/setup.py"):
            if (self.package / name).is_file() and (
                found := re.search(r"""_VERSION = ['"](\d[^'"]*)""", self.read(f"tensorflow/{name}"))
            ):
                return found[1]
        records = self.root.glob("tensorflow*.dist-info")
        matches = (re.fullmatch(r"tensorflow(?:_[cg]pu)?-(.*)", record.stem) for record in records)
        return next((match[1] for match in matches if match), None)

    @property
    def major_version(self) -> int:
        """1 or 2: which set of public names `tf.` stands for. A tree that does not say counts as 1."""
        return 1 if (self.version or "1").startswith(("0", "1")) else 2

    def locate(self, path: str) -> Path:
        """Where a file really is."""
        top, _, rest = path.partition("/")
        return self.package / rest if top == "tensorflow" else self.root / path

    def shown(self, path: str) -> str:
        """A file's path from the folder that the user named."""
        return Path(os.path.relpath(self.locate(path), self.folder.resolve())).as_posix()

    def read(self, path: str) -> str:
        """A file's text. One that cannot be read is recorded as skipped, and counts as empty."""
        file = self.locate(path)
        try:
            if file.stat().st_size <= MAX_FILE_BYTES:
                return file.read_text(encoding="utf-8-sig", errors="replace")
            self.skip(path, f"larger than {MAX_FILE_BYTES:,} bytes")
        except OSError as error:
            self.skip(path, error.strerror)
        return ""

    def skip(self, path: str, reason: object) -> None:
        """Record that a file, or part of it, was left out."""
        self.skipped.setdefault(path, str(reason))


def _find_package(folder: Path) -> Path:
    """The `tensorflow` package: in the folder, the folder itself, or under an archive's one top folder."""
    base = folder.resolve()
    names = ("tensorflow", "tensorflow_core")  # the 1.15 wheel keeps its code in the second
    candidates = [base / name for name in names]
    if base.name in names:
        candidates += [base, base.with_name("tensorflow_core")]
    for package in filter(_is_package, candidates):
        return package
    nested = sorted(filter(_is_package, base.glob("*/tensorflow")))
    if len(nested) == 1:
        return nested[0]
    if nested:
        trees = ", ".join(package.parent.name for package in nested)
        raise SourceError(f"{folder} holds several TensorFlow trees ({trees}): name one of them")
    raise SourceError(
        f"{folder} is not a TensorFlow folder: expected a checkout, an unpacked archive or an installed "
        "wheel, with tensorflow/core/kernels or tensorflow/python/ops in it"
    )


def _is_package(folder: Path) -> bool:
    return any(os.path.isdir(folder / landmark) for landmark in _LANDMARKS)


def _walk(directory: str, path: str) -> Iterator[tuple[str, str]]:
    if path == "tensorflow/include" or not os.access(directory, os.R_OK | os.X_OK):
        return  # a wheel's `include` holds copies of headers
    with os.scandir(directory) as entries:
        for entry in entries:
            name = entry.name
            if entry.is_dir(follow_symlinks=False):
                yield from _walk(entry.path, f"{path}/{name}")
            elif _is_wanted(name) and entry.is_file():
                status = entry.stat()
                yield f"{path}/{name}", f"{status.st_mtime_ns}:{status.st_size}"


def _is_wanted(name: str) -> bool:
    return (name.endswith(_WANTED) and not name.endswith(_TESTS)) or name.startswith("api_def_")
