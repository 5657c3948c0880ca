"""The stand-in offers nothing that CuPy lacks. This needs CuPy, but no GPU."""

import functools
import inspect

import pytest

from gpu import stand_in

FUNCTIONS = (
    "asarray ascontiguousarray full zeros ones empty arange may_share_memory lib.stride_tricks.as_strided"
)
CUDA = [
    "Device",
    "Module.load",
    "Module.get_function",
    *(f"runtime.{name}" for name in vars(stand_in.cuda.runtime)),
]


def find(module, path):
    return functools.reduce(getattr, path.split("."), module)


def test_cupy_has_each_function_with_the_same_parameters():
    cupy = pytest.importorskip("cupy")
    for path in FUNCTIONS.split():
        ours, theirs = (list(inspect.signature(find(module, path)).parameters) for module in (stand_in, cupy))
        assert ours == theirs[: len(ours)]
    assert all(callable(find(module.cuda, path)) for path in CUDA for module in (stand_in, cupy))
    assert all(hasattr(cupy, function.__name__) for function in stand_in.FUNCTIONS)
    assert {name for name in dir(stand_in.ndarray) if not name.startswith("_")} <= set(dir(cupy.ndarray))
    assert issubclass(cupy.cuda.memory.OutOfMemoryError, MemoryError)
