"""Puts back the names that NumPy and Python have dropped since TensorFlow 1's day, and old programs use."""

from __future__ import annotations

import collections
import collections.abc
import inspect
import math
import time
import warnings
from typing import Any

import numpy as np

from tensorglass.api.platform.inspection import ArgSpec

_numpy_fromstring: Any = np.fromstring


def _fromstring(string: Any, dtype: Any = float, count: int = -1, sep: str = "") -> np.ndarray:
    """With no separator, this used to read binary data."""
    if sep:
        return _numpy_fromstring(string, dtype, count, sep=sep)
    return np.frombuffer(string.encode() if isinstance(string, str) else string, dtype, count).copy()


_DROPPED: dict[Any, dict[str, Any]] = {
    np: {
        "int": int,
        "float": float,
        "complex": complex,
        "object": object,
        "str": str,
        "unicode": str,
        "float_": np.float64,
        "complex_": np.complex128,
        "string_": np.bytes_,
        "unicode_": np.str_,
        "bool8": np.bool_,
        "int0": np.intp,
        "Inf": np.inf,
        "Infinity": np.inf,
        "infty": np.inf,
        "PINF": np.inf,
        "NINF": -np.inf,
        "NaN": np.nan,
        "NAN": np.nan,
        "product": np.prod,
        "cumproduct": np.cumprod,
        "alltrue": np.all,
        "sometrue": np.any,
        "round_": np.round,
        "row_stack": np.vstack,
        "trapz": np.trapezoid,
        "mat": np.asmatrix,
        "in1d": lambda ar1, *args, **kwargs: np.isin(np.ravel(ar1), *args, **kwargs),
        "asscalar": lambda a: a.item(),
        "asfarray": lambda a, dtype=float: np.asarray(a, dtype),
        "math": math,
        "warnings": warnings,
    },
    collections: {
        name: getattr(collections.abc, name) for name in collections.abc.__all__ if name != "ByteString"
    },
    inspect: {"getargspec": lambda function: ArgSpec(*inspect.getfullargspec(function)[:4])},
    time: {"clock": time.process_time},
}


def restore_old_names() -> None:
    for module, names in _DROPPED.items():
        for name, value in names.items():
            vars(module).setdefault(name, value)
    vars(np)["fromstring"] = _fromstring
