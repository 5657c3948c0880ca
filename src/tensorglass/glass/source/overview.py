"""A map of a TensorFlow tree: what its main directories are for, and where the runtime is entered."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from tensorglass.glass.answer import printable, terminal
from tensorglass.glass.source.tree import CPP_SUFFIXES, Tree

SHOWN_DEPENDENCIES = 3

# Only these words are ours. Which directories exist, their sizes and their dependencies are measured.
PURPOSES = {
    "tensorflow/python": "the rest of the Python API",
    "tensorflow/python/framework": "Graph, Operation and Tensor in Python; the wrapper generator",
    "tensorflow/python/ops": "functions that build ops, and their gradients",
    "tensorflow/python/client": "Session in Python, and its bridge to C",
    "tensorflow/python/eager": "eager execution, GradientTape and tf.function",
    "tensorflow/python/training": "optimizers, checkpoints and training loops",
    "tensorflow/python/data": "input pipelines",
    "tensorflow/python/keras": "layers and models",
    "tensorflow/python/distribute": "strategies for many devices",
    "tensorflow/python/autograph": "turns Python control flow into graph ops",
    "tensorflow/c": "the C API, which other languages call",
    "tensorflow/cc": "the C++ API for building graphs",
    "tensorflow/core": "the rest of the C++ core",
    "tensorflow/core/framework": "Tensor, OpKernel, and the registries of ops and kernels",
    "tensorflow/core/ops": "each op's signature and shape rule",
    "tensorflow/core/kernels": "each op's arithmetic, for CPU and GPU",
    "tensorflow/core/graph": "the runtime's graph, and its partitioning",
    "tensorflow/core/common_runtime": "one process: session, placer, executor, devices",
    "tensorflow/core/distributed_runtime": "many processes: master, workers, RPC",
    "tensorflow/core/grappler": "graph rewrites before a run",
    "tensorflow/core/data": "the machinery under dataset kernels",
    "tensorflow/core/tfrt": "a newer runtime, for serving",
    "tensorflow/core/lib": "general utilities: containers, I/O, random numbers",
    "tensorflow/core/platform": "the operating system: files, threads, logging",
    "tensorflow/core/util": "helpers that kernels share; checkpoint files",
    "tensorflow/stream_executor": "GPU streams, cuBLAS and cuDNN",
    "tensorflow/compiler": "other compilers: ahead of time, TensorRT",
    "tensorflow/compiler/jit": "finds clusters of ops for XLA, and launches them",
    "tensorflow/compiler/tf2xla": "each op as XLA instructions",
    "tensorflow/compiler/xla": "the XLA compiler",
    "tensorflow/compiler/mlir": "MLIR dialects and passes",
    "tensorflow/dtensor": "tensors sharded over devices",
    "tensorflow/lite": "a separate small runtime for phones",
    "tensorflow/contrib": "contributed extras, dropped in version 2",
    "tensorflow/tools": "packaging, API generation and graph tools",
    "third_party/xla": "TSL, the base library shared with XLA (XLA itself is not counted)",
}

# For each part of the runtime, from the outside in: part of a file's path, and the definition to find there.
ENTRY_POINTS = {
    "session": [
        ("python/client/", "BaseSession"),
        ("c/c_api", "TF_SessionRun"),
        ("common_runtime/", "DirectSession::Run"),
    ],
    "placer": [("common_runtime/", "Placer::Run"), ("common_runtime/", "SimplePlacer::Run")],
    "executor": [
        ("common_runtime/", "ExecutorState::RunAsync"),
        ("common_runtime/", "ExecutorState::Process"),
    ],
    "thread pool": [("/threadpool", "ThreadPool::Schedule"), ("/threadpool", "ThreadPool::ParallelFor")],
    "eager fast path": [
        ("python/eager/", "TFE_Py_FastPathExecute_C"),
        ("common_runtime/eager/", "EagerExecute"),
    ],
    "XLA": [
        ("compiler/jit/", "MarkForCompilationPass::Run"),
        ("compiler/jit/", "XlaCompileOp::Compute"),
        ("compiler/tf2xla/", "XlaCompiler::CompileGraph"),
    ],
}

_INCLUDE = re.compile(r'#include "([\w/]+)')
_IMPORT = re.compile(r"from (tensorflow[\w.]*) import (\w+)")


@dataclass
class Directory:
    """A main directory, apart from those below it that are listed themselves."""

    path: str
    purpose: str
    files: int = 0
    lines: int = 0
    uses: dict[str, int] = field(default_factory=dict)  # includes and imports, by directory, most first


class EntryPoint(NamedTuple):
    part: str
    symbol: str
    path: str
    line: int


@dataclass
class Overview:
    """The map of one tree."""

    version: str | None
    directories: list[Directory]
    entry_points: list[EntryPoint]

    def to_dict(self) -> dict[str, Any]:
        """The object that `--json` prints."""
        return asdict(self) | {"entry_points": [entry._asdict() for entry in self.entry_points]}

    def show(self) -> None:
        """Print the directories and the entry points as tables."""
        from rich.table import Column, Table

        sizes = Column("files", justify="right"), Column("lines", justify="right")
        title = f"TensorFlow {printable(self.version or '')}: C++ and Python, without tests"
        directories = Table(
            Column("directory", no_wrap=True), "purpose", *sizes, "uses most", title=title, box=None
        )
        for found in self.directories:
            used = list(found.uses.items())[:SHOWN_DEPENDENCIES]
            uses = ", ".join(f"{path.removeprefix('tensorflow/')} {count}" for path, count in used)
            directories.add_row(found.path, found.purpose, f"{found.files:,}", f"{found.lines:,}", uses)
        entries = Table("part", "entry point", Column("place", overflow="fold"), box=None)
        for part in ENTRY_POINTS:
            rows = [
                (entry.symbol, printable(f"{entry.path}:{entry.line}"))
                for entry in self.entry_points
                if entry.part == part
            ]
            for position, row in enumerate(rows or [("", "not in this tree")]):
                entries.add_row("" if position else part, *row)
        terminal().print(directories, "", entries)


def survey(folder: Path) -> Overview:
    """Measure the tree in a folder."""
    tree = Tree(folder)
    directories = {path: Directory(path, purpose) for path, purpose in PURPOSES.items()}
    uses: dict[str, Counter[str]] = {path: Counter() for path in PURPOSES}
    for path in tree.files:
        if path.endswith((*CPP_SUFFIXES, ".py")) and (home := _directory_of(path)):
            text = tree.read(path)
            directories[home].files += 1
            directories[home].lines += text.count("\n")
            uses[home].update(
                used for used in map(_directory_of, _dependencies(text)) if used and used != home
            )
    for path, directory in directories.items():
        directory.uses = dict(uses[path].most_common())
    present = [directory for directory in directories.values() if directory.files]
    return Overview(tree.version, present, list(_entry_points(tree)))


def _directory_of(path: str) -> str | None:
    parts = path.split("/")
    return next((folder for depth in (3, 2) if (folder := "/".join(parts[:depth])) in PURPOSES), None)


def _dependencies(text: str) -> Iterator[str]:
    for header in _INCLUDE.findall(text):
        yield "third_party/xla" if header.startswith(("xla/", "tsl/")) else header
    for package, name in _IMPORT.findall(text):
        yield f"{package.replace('.', '/')}/{name}"


def _entry_points(tree: Tree) -> Iterator[EntryPoint]:
    sources = [path for path in tree.files if path.endswith((".cc", ".py"))]
    for part, definitions in ENTRY_POINTS.items():
        for where, name in definitions:
            # A definition starts at the margin, and a class may have template arguments before its `::`.
            owner, _, member = name.rpartition("::")
            symbol = rf"{owner}(?:<\w+>)?::{member}" if owner else member
            pattern = re.compile(rf"^(?:\w[\w:]*\*? )?({symbol})\((?![^;{{:]*\);)", re.MULTILINE)
            for path in (path for path in sources if where in path):
                text = tree.read(path)
                if member in text and (found := pattern.search(text)):
                    yield EntryPoint(part, name, tree.shown(path), text.count("\n", 0, found.start()) + 1)
                    break
