"""Turns LLVM IR into PTX, the assembly language that NVIDIA's driver compiles for any of its GPUs."""

from __future__ import annotations

import functools
import os
import sys
import threading
from pathlib import Path
from typing import Any

from tensorglass.jit.gpu import INSTALL
from tensorglass.jit.gpu.sweep import NVPTX

_lock = threading.Lock()


def toolkit_file(name: str) -> Path | None:
    """A file of NVIDIA's compiler, from its wheel or from an installed CUDA toolkit."""
    wheels = [Path(folder, "nvidia", "cuda_nvcc") for folder in sys.path]
    toolkit = Path(os.environ.get("CUDA_PATH") or "/usr/local/cuda")
    return next((folder / name for folder in [*wheels, toolkit] if (folder / name).is_file()), None)


@functools.cache
def _libdevice() -> bytes:
    """`tan`, `pow` and the rest of the C library for GPUs, as LLVM bitcode."""
    path = toolkit_file("nvvm/libdevice/libdevice.10.bc")
    if path is None:
        raise FileNotFoundError(f"this GPU kernel calls NVIDIA's libdevice, which comes with: {INSTALL}")
    return path.read_bytes()


@functools.cache
def _target() -> tuple[Any, Any]:
    from llvmlite import binding

    binding.initialize_all_targets()
    binding.initialize_all_asmprinters()
    return binding, binding.Target.from_triple(NVPTX.triple).create_target_machine(NVPTX.cpu, NVPTX.features)


@functools.lru_cache(maxsize=4096)
def assemble(source: str) -> str:
    """The PTX for the IR of a kernel, with the library functions that it calls built in."""
    llvm, machine = _target()
    with _lock:
        context = llvm.create_context()
        modules = [llvm.parse_assembly(source, context)]
        if "@__nv_" in source:
            modules.append(llvm.parse_bitcode(_libdevice(), context))
        for module in modules:
            module.triple, module.data_layout = NVPTX.triple, str(machine.target_data)
        with modules[0] as kernel:
            names = {function.name for function in kernel.functions if not function.is_declaration}
            for library in modules[1:]:
                kernel.link_in(library)
            kernel.verify()
            _optimise(kernel, names)
            return machine.emit_assembly(kernel)


def _optimise(module: Any, kernels: set[str]) -> None:
    llvm, machine = _target()
    for function in module.functions:
        if function.name not in kernels and not function.is_declaration:
            function.linkage = "internal"  # so that those which the kernel does not call are dropped
    builder = llvm.create_pass_builder(machine, llvm.create_pipeline_tuning_options(speed_level=2))
    pruning = llvm.create_new_module_pass_manager()
    pruning.add_global_dead_code_eliminate_pass()
    pruning.run(module, builder)
    builder.getModulePassManager().run(module, builder)
