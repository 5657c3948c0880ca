"""`tf.compat`'s helpers for text and numbers, the version constants, and the switches to TensorFlow 2."""

from __future__ import annotations

import contextlib
import datetime
import numbers
import os
from collections.abc import Iterator
from typing import Any, NoReturn

import numpy as np

from tensorglass.graph import defaults, graph_def

VERSION = "1.15.5"
GIT_VERSION = "v1.15.5-tensorglass"
COMPILER_VERSION = "LLVM"
GRAPH_DEF_VERSION = graph_def.VERSION
GRAPH_DEF_VERSION_MIN_CONSUMER = GRAPH_DEF_VERSION_MIN_PRODUCER = 0

newaxis = None

bytes_or_text_types = (bytes, str)
integral_types = (numbers.Integral, np.integer)
real_types = (numbers.Real, np.integer, np.floating)
complex_types = (numbers.Complex, np.number)


def as_bytes(bytes_or_text: bytes | bytearray | str, encoding: str = "utf-8") -> bytes:
    """Text encoded, or bytes as they are."""
    if not isinstance(bytes_or_text, (bytes, bytearray, str)):
        raise TypeError(f"{bytes_or_text!r} is neither bytes nor text")
    return bytes_or_text.encode(encoding) if isinstance(bytes_or_text, str) else bytes(bytes_or_text)


def as_text(bytes_or_text: bytes | str, encoding: str = "utf-8") -> str:
    """Bytes decoded, or text as it is."""
    return bytes_or_text if isinstance(bytes_or_text, str) else as_bytes(bytes_or_text).decode(encoding)


def as_str_any(value: Any) -> str:
    """Like `str`, but bytes are decoded."""
    return as_text(value) if isinstance(value, bytes) else str(value)


def path_to_str(path: Any) -> Any:
    """A path object as a string; anything else as it is."""
    return os.fsdecode(path) if isinstance(path, os.PathLike) else path


_horizons = [datetime.date(2019, 8, 21)]


def forward_compatible(year: int, month: int, day: int) -> bool:
    """Whether code may use what was new on this date, which is so if 1.15 was cut later."""
    return _horizons[-1] > datetime.date(year, month, day)


@contextlib.contextmanager
def forward_compatibility_horizon(year: int, month: int, day: int) -> Iterator[None]:
    """Makes `forward_compatible` compare with this date. The ops that tensorglass builds do not change."""
    with defaults.pushed(_horizons, datetime.date(year, month, day)):
        yield


def control_flow_v2_enabled() -> bool:
    """`cond` and `while_loop` always build Switch and Merge nodes here."""
    return False


def disable_v2_behavior() -> None:
    """Behave as TensorFlow 1, which tensorglass does unless eager execution was enabled."""
    defaults.process.eager = False


def keep_v1_behavior() -> None:
    """Turn off a behaviour of TensorFlow 2 that tensorglass never has."""


def refuse_v2_behavior() -> NoReturn:
    raise NotImplementedError("tensorglass has TensorFlow 1's behaviour only; eager execution can be enabled")


def load_op_library(library_filename: str) -> NoReturn:
    raise NotImplementedError(
        f"{library_filename} is built against TensorFlow's C++, so it cannot be loaded; "
        "write its ops as Python functions with tensorglass.glass.op"
    )
