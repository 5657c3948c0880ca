"""Memory for arrays that machine code works on."""

import contextlib
import ctypes
import math
import mmap

import numpy as np

_BYTE = np.dtype(np.uint8)
CACHE_LINE = 64
HUGE_PAGE = 2 << 20
_word_at = ctypes.c_int64.from_address


def address_of(array: np.ndarray) -> int:
    """What `array.ctypes.data` gives, in a tenth of the time: the first field of NumPy's `PyArrayObject`."""
    return _word_at(id(array) + object.__basicsize__).value


def aligned_empty(shape: int | tuple[int, ...], dtype: np.dtype = _BYTE) -> np.ndarray:
    """An uninitialised array that starts on a cache line, so that no vector load straddles two."""
    raw = np.empty(_bytes_in(shape, dtype) + CACHE_LINE, _BYTE)
    return np.ndarray(shape, dtype, raw, -address_of(raw) % CACHE_LINE)


def lasting_empty(shape: int | tuple[int, ...], dtype: np.dtype = _BYTE) -> np.ndarray:
    """The same for an array that many runs will use. A large one is put on huge pages, where there are any.

    What the C library hands out has often been used before, and then lies on small pages that are scattered
    over the caches' sets. That slows a large matrix product by a quarter.
    """
    size = _bytes_in(shape, dtype)
    if size < HUGE_PAGE or not hasattr(mmap, "MADV_HUGEPAGE"):
        return aligned_empty(shape, dtype)
    try:
        memory = mmap.mmap(-1, size + HUGE_PAGE, mmap.MAP_PRIVATE)
    except (OSError, OverflowError):
        raise MemoryError(f"cannot allocate {size} bytes") from None
    raw = np.frombuffer(memory, _BYTE)
    start = -address_of(raw) % HUGE_PAGE
    with contextlib.suppress(OSError):  # Linux can be built without them.
        memory.madvise(mmap.MADV_HUGEPAGE, start, size - size % HUGE_PAGE)
    return np.ndarray(shape, dtype, raw, start)


def _bytes_in(shape: int | tuple[int, ...], dtype: np.dtype) -> int:
    return (shape if isinstance(shape, int) else math.prod(shape)) * dtype.itemsize
