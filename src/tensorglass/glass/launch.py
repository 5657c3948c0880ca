"""Runs a program as `python` would, in a process where `tensorflow` is tensorglass."""

from __future__ import annotations

import builtins
import json
import os
import runpy
import sys
from collections.abc import Sequence
from importlib.machinery import SourceFileLoader
from pathlib import Path
from types import ModuleType, TracebackType

from tensorglass.glass import legacy
from tensorglass.glass.alias import finder
from tensorglass.runtime.place import Placer

_INHERITED = "TENSORGLASS_LAUNCH"  # the arguments of `install`, for child processes


def install(old_names: bool = True, patch_files: Sequence[str] = ()) -> None:
    """Make `import tensorflow` give tensorglass, in this process and in those that it starts.

    Ops that ask for a missing GPU then run on the CPU. `old_names` restores `np.int` and its like.
    Each of `patch_files` is executed.
    """
    finder.install()
    Placer.forgive_missing_gpus = True
    if old_names:
        legacy.restore_old_names()
    patch_files = [os.path.abspath(path) for path in patch_files]
    os.environ[_INHERITED] = json.dumps({"old_names": old_names, "patch_files": patch_files})
    for path in patch_files:
        runpy.run_path(path)


def install_as_parent_did() -> None:
    install(**json.loads(os.environ.get(_INHERITED, "{}")))


def run_script(path: str, arguments: Sequence[str]) -> None:
    sys.argv = [path, *arguments]
    if not os.path.isfile(path) or path.endswith(".zip"):  # a folder or an archive with a __main__.py
        runpy.run_path(path, run_name="__main__")
        return
    sys.path[0] = str(Path(path).resolve().parent)
    path = os.path.abspath(path)
    # A module of its own, unlike runpy's, stays `__main__` for exit handlers and for threads that outlive it.
    main = sys.modules["__main__"] = ModuleType("__main__")
    vars(main).update(__file__=path, __builtins__=builtins, __loader__=SourceFileLoader("__main__", path))
    exec(compile(Path(path).read_bytes(), path, "exec", dont_inherit=True), vars(main))


def run_module(name: str, arguments: Sequence[str]) -> None:
    sys.argv = [name, *arguments]
    sys.path[0] = os.getcwd()
    runpy.run_module(name, run_name="__main__", alter_sys=True)


def hide_launcher_frames() -> None:
    """Make the traceback of the exception that is about to end the process start in the program."""
    report = sys.excepthook

    def trimmed(kind: type[BaseException], error: BaseException, frames: TracebackType | None) -> None:
        start = frames
        while frames is not None:
            if frames.tb_frame.f_code.co_filename == __file__:
                start = frames.tb_next
            frames = frames.tb_next
        report(kind, error.with_traceback(start), start)

    sys.excepthook = trimmed
