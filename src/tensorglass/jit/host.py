"""Describes the processor that code is made for: its vector width, its registers and its name in LLVM."""

import contextlib
import contextvars
import functools
import os
import platform
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import DTypeLike

ranks_on_these_cores = 1  # Set by a job's ranks. Waiting threads spin, so too many are slower than too few.


@dataclass(frozen=True, eq=False)
class Host:
    """An instruction set. Kernels size their tiles from it."""

    name: str
    triple: str
    cpu: str
    features: str
    vector_bytes: int
    registers: int

    def lanes(self, dtype: DTypeLike) -> int:
        """How many values of `dtype` fill one vector register."""
        return self.vector_bytes // np.dtype(dtype).itemsize

    @property
    def is_x86(self) -> bool:
        return self.triple.startswith("x86_64")

    @property
    def masks_are_free(self) -> bool:
        """Whether a masked load or store costs no more than a plain one."""
        return self.name == "avx512"


AVX512 = Host("avx512", "x86_64-unknown-linux-gnu", "x86-64-v4", "", 64, 32)
AVX2 = Host("avx2", "x86_64-unknown-linux-gnu", "x86-64-v3", "", 32, 16)
NEON = Host("neon", "aarch64-unknown-linux-gnu", "generic", "+neon", 16, 32)

_AVX2_FEATURES = ("avx2", "fma", "bmi", "bmi2", "f16c", "lzcnt", "movbe")
_AVX512_FEATURES = ("avx512f", "avx512bw", "avx512cd", "avx512dq", "avx512vl")

_chosen: contextvars.ContextVar[Host | None] = contextvars.ContextVar("host", default=None)


@functools.cache
def runnable() -> dict[str, Host]:
    """The instruction sets that this machine can run, best first. Empty if we make no code for it."""
    from llvmlite import binding

    if os.name != "posix":
        return {}
    triple = binding.get_process_triple()
    if platform.machine() in ("aarch64", "arm64"):
        return {"neon": Host("neon", triple, NEON.cpu, NEON.features, NEON.vector_bytes, NEON.registers)}
    features = binding.get_host_cpu_features()
    return {
        host.name: Host(host.name, triple, host.cpu, host.features, host.vector_bytes, host.registers)
        for host, needs in ((AVX512, _AVX2_FEATURES + _AVX512_FEATURES), (AVX2, _AVX2_FEATURES))
        if all(features.get(feature) for feature in needs)
    }


@functools.cache
def _native() -> Host:
    hosts = runnable()
    name = os.environ.get("TENSORGLASS_ISA") or next(iter(hosts), "avx2")
    if name not in hosts:
        raise ValueError(
            f"This machine cannot run {name!r} code. TENSORGLASS_ISA may be: {', '.join(hosts)}."
        )
    return hosts[name]


def current() -> Host:
    """The best instruction set here, or the one that `TENSORGLASS_ISA` or `targeting` names."""
    return _chosen.get() or _native()


@contextlib.contextmanager
def targeting(host: Host) -> Iterator[None]:
    """Makes code for `host` inside a `with`. Only a member of `runnable()` may also be run."""
    token = _chosen.set(host)
    try:
        yield
    finally:
        _chosen.reset(token)


def cores() -> set[int]:
    """Those that this process may use."""
    return os.sched_getaffinity(0) if hasattr(os, "sched_getaffinity") else set(range(os.cpu_count() or 1))


def available_cores() -> int:
    """How many cores this process may use."""
    return len(cores())


def thread_count(configured: int | None) -> int:
    """As in TensorFlow, a negative number means the caller's thread alone, and 0 leaves the choice to us."""
    return max(1, min(configured or available_cores() // ranks_on_these_cores, available_cores()))
