"""Finds this machine's GPUs. CuPy is slow to import, so that is tried only where there is a driver."""

from __future__ import annotations

import ctypes
import functools
from typing import Any, NamedTuple

from tensorglass.graph import errors
from tensorglass.jit.gpu import INSTALL


class Survey(NamedTuple):
    """How many GPUs can be used, and if none, what to do about it."""

    gpus: int
    advice: str = ""


@functools.cache
def cupy() -> Any:
    import cupy

    return cupy


def has_driver() -> bool:
    try:
        ctypes.CDLL("libcuda.so.1")
    except OSError:
        return False
    return True


@functools.cache
def survey() -> Survey:
    """The driver itself hides the GPUs that CUDA_VISIBLE_DEVICES leaves out."""
    if not has_driver():
        return Survey(0, f"A GPU needs NVIDIA's driver (on Debian: apt install nvidia-driver) and: {INSTALL}")
    try:
        return Survey(cupy().cuda.runtime.getDeviceCount())
    except ImportError:
        return Survey(0, f"A GPU needs CuPy, which comes with: {INSTALL}")
    except RuntimeError as refusal:
        return Survey(0, f"CUDA says: {refusal}")


def visible(config: Any = None) -> list[int]:
    """CUDA's number for each GPU of a session: GPU:0 is the first of these."""
    limit = None if config is None else config.device_count.get("GPU")
    if limit == 0 or not (count := survey().gpus):
        return []
    listed = "" if config is None else config.gpu_options.visible_device_list
    entries = [entry.strip() for entry in listed.split(",")] if listed else [str(n) for n in range(count)]
    if len(set(entries)) < len(entries) or not all(n.isdecimal() and int(n) < count for n in entries):
        raise errors.InvalidArgumentError.because(
            f"visible_device_list is {listed!r}, but must list distinct numbers below {count}"
        )
    return [int(entry) for entry in entries][:limit]


def capability(ordinal: int) -> tuple[int, int]:
    facts = cupy().cuda.runtime.getDeviceProperties(ordinal)
    return facts["major"], facts["minor"]


def description(ordinal: int) -> dict[str, Any]:
    """The fields of a GPU's DeviceAttributes. Programs parse the text, so it is laid out as in 1.15."""
    facts = cupy().cuda.runtime.getDeviceProperties(ordinal)
    name, (major, minor) = facts["name"].decode(), capability(ordinal)
    text = f"device: {ordinal}, name: {name}, compute capability: {major}.{minor}"
    return {"memory_limit": facts["totalGlobalMem"], "physical_device_desc": text}
