"""Turns LLVM IR into machine code, and loads that into this process."""

import functools
import hashlib
import os
import threading
from typing import Any

from tensorglass.jit import cache
from tensorglass.jit.host import Host

# Stands for the function's name in IR text, until the text's hash gives it one.
ENTRY = "@kernel("

_lock = threading.Lock()
if hasattr(os, "register_at_fork"):  # A child must not inherit LLVM in the middle of a compile.
    os.register_at_fork(before=_lock.acquire, after_in_parent=_lock.release, after_in_child=_lock.release)
_addresses: dict[str, int] = {}


@functools.cache
def _llvm() -> Any:
    from llvmlite import binding

    binding.initialize_all_targets()
    binding.initialize_all_asmprinters()
    return binding


def _new_target_machine(host: Host) -> Any:
    target = _llvm().Target.from_triple(host.triple)
    # Code and its constants are loaded side by side, so they can address each other by short offsets.
    return target.create_target_machine(host.cpu, host.features, opt=2, reloc="pic", codemodel="small")


_target_machine = functools.cache(_new_target_machine)


@functools.cache
def _pass_builder(host: Host) -> Any:
    return _llvm().create_pass_builder(_target_machine(host), _llvm().create_pipeline_tuning_options())


@functools.cache
def _loader(host: Host) -> Any:
    """It is never freed, and llvmlite frees nothing at exit, when a worker may still be inside its code."""
    return _llvm().create_mcjit_compiler(_llvm().parse_assembly(""), _new_target_machine(host))


def _module(source: str, host: Host) -> Any:
    """Parses IR. It is vector code already, so the one pass that it needs moves variables into registers."""
    module = _llvm().parse_assembly(source)
    module.triple = host.triple
    module.verify()
    passes = _llvm().create_new_module_pass_manager()
    passes.add_sroa_pass()
    passes.run(module, _pass_builder(host))
    return module


def assembly(source: str, host: Host) -> str:
    """The assembly text of `source`, for any host."""
    with _lock, _module(source, host) as module:
        return _target_machine(host).emit_assembly(module)


def load(source: str, host: Host) -> int:
    """The address of the function in `source`: loaded already, read from the disk cache, or compiled now."""
    identity = f"{_llvm().llvm_version_info} {host}\n{source}"
    name = "kernel_" + hashlib.sha256(identity.encode()).hexdigest()[:32]
    with _lock:
        if name not in _addresses:
            code = cache.read(name)
            if code is None:
                with _module(source.replace(ENTRY, f"@{name}("), host) as module:
                    code = _target_machine(host).emit_object(module)
                cache.write(name, code)
            loader = _loader(host)
            loader.add_object_file(_llvm().ObjectFileRef.from_data(code))
            loader.finalize_object()
            _addresses[name] = loader.get_function_address(name)
        return _addresses[name]
