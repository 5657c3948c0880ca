"""The thread pool: Python threads that live in one native loop, and so never hold the GIL.

A job is one kernel call, cut into chunks. Each chunk has a ticket, and whichever thread takes the ticket does
the chunk. Threads begin with their own tickets, so the same core tends to meet the same data, and then take
what others have left. The caller works too and waits only for chunks that were taken: a worker that is
asleep, slow or lost in a `fork` delays nothing. An idle worker spins briefly, then sleeps in a `read` of a
pipe.
"""

import ctypes
import functools
import os
import threading

import numpy as np

from tensorglass.jit import host, machine
from tensorglass.jit.builder import Builder
from tensorglass.jit.values import INT32, INT64, Operand, Pointer, Value

CHUNKS_PER_THREAD = 4
_SPINS_BEFORE_SLEEP = 1 << 14
_SPINS_BEFORE_YIELD = 1 << 10

# The pool's shared words. Those that different threads write lie on different cache lines.
_LINE = 16
_BUSY, _THREADS, _WAKE_READ, _WAKE_WRITE = range(4)
_EPOCH, _KERNEL, _ARGUMENTS, _ITEMS = range(_LINE, _LINE + 4)
_SLEEPERS = 2 * _LINE
_FINISHED, _STATUS = 3 * _LINE, 3 * _LINE + 1
_TICKETS = 4 * _LINE


def _atomic(k: Builder, operation: str, word: Pointer, operand: Operand) -> Value:
    """Changes a shared word, and gives what it held."""
    return k.assign(f"atomicrmw {operation} {word}, {k.matched(operand)[0]} acq_rel", INT64)


def _read(k: Builder, word: Pointer) -> Value:
    return k.assign(f"load atomic i64, {word} acquire, align 8", INT64)


def _publish(k: Builder, word: Pointer, value: Operand) -> None:
    k.emit(f"store atomic {k.matched(value)[0]}, {word} release, align 8")


def _pause(k: Builder) -> None:
    if k.host.is_x86:
        k.call_void("llvm.x86.sse2.pause")
    else:
        k.call_void("llvm.aarch64.isb", "i32 15")


def _ticket(pool: Pointer, chunk: Value) -> Pointer:
    return pool + (_TICKETS + chunk // CHUNKS_PER_THREAD * _LINE + chunk % CHUNKS_PER_THREAD)


def call_kernel(k: Builder, address: Value, arguments: Pointer, *begin_end_thread: int | Value) -> Value:
    """Writes a call by the convention of `kernel.py`."""
    rest = ", ".join(str(k.index(value)) for value in begin_end_thread)
    return k.assign(f"call i64 {k.pointer_at(address, INT64).name}({arguments}, {rest})", INT64)


def flush_denormals(k: Builder) -> Value:
    """Makes this thread treat denormal numbers as zero, which is far faster. Gives the former mode."""
    if k.host.is_x86:
        word = k.local_array(INT32, 1)
        k.call_void("llvm.x86.sse.stmxcsr", word)
        mode, flags = word[0], 0x8040
    else:
        mode, flags = k.call("llvm.aarch64.get.fpcr", INT64), 1 << 24
    set_float_mode(k, mode | flags)
    return mode


def set_float_mode(k: Builder, mode: Value) -> None:
    """Restores what `flush_denormals` gave."""
    if k.host.is_x86:
        word = k.local_array(INT32, 1)
        word[0] = mode
        k.call_void("llvm.x86.sse.ldmxcsr", word)
    else:
        k.call_void("llvm.aarch64.set.fpcr", mode)


def _take_chunks(k: Builder, pool: Pointer, threads: Value, thread: Value) -> None:
    chunks, done = threads * CHUNKS_PER_THREAD, k.variable(0)
    for turn in k.range(chunks):
        # A thief starts from the far end of another thread's chunks.
        own = thread * CHUNKS_PER_THREAD
        chunk = k.select(
            turn < CHUNKS_PER_THREAD, own + turn, (own + chunks + CHUNKS_PER_THREAD - 1 - turn) % chunks
        )
        ticket = _ticket(pool, chunk)
        with k.when(_read(k, ticket) != 0), k.when(_atomic(k, "xchg", ticket, 0) != 0):
            # The job cannot end while we hold a ticket, so only now is it safe to read.
            begin, end = (pool[_ITEMS] * edge // chunks for edge in (chunk, chunk + 1))
            with k.when(begin < end):
                status = call_kernel(
                    k, pool[_KERNEL], k.pointer_at(pool[_ARGUMENTS], INT64), begin, end, thread
                )
                with k.when(status != 0, rarely=True):
                    _atomic(k, "or", pool + _STATUS, status)
            done.value += 1
    with k.when(done.value > 0):
        _atomic(k, "add", pool + _FINISHED, done.value)


def try_to_claim(k: Builder, pool: Pointer) -> Value:
    """Whether the pool was free. It serves one job at a time, and a caller that finds it busy works alone."""
    return _atomic(k, "xchg", pool + _BUSY, 1) == 0


def share(k: Builder, pool: Pointer, address: Value, arguments: Pointer, items: Value) -> Value:
    """Writes the caller's side of a job on a claimed pool. Gives the kernel's status."""
    threads = pool[_THREADS]
    pool[_KERNEL], pool[_ARGUMENTS], pool[_ITEMS] = address, arguments.address(), items
    pool[_FINISHED], pool[_STATUS] = 0, 0
    for chunk in k.range(threads * CHUNKS_PER_THREAD):
        _publish(k, _ticket(pool, chunk), 1)
    _publish(k, pool + _EPOCH, pool[_EPOCH] + 1)
    with k.when(_read(k, pool + _SLEEPERS) > 0, rarely=True):
        k.call("write", INT64, pool[_WAKE_WRITE].astype(INT32), pool, _atomic(k, "xchg", pool + _SLEEPERS, 0))
    _take_chunks(k, pool, threads, k.constant(0))
    spins = k.variable(0)
    with k.loop() as waiting:
        waiting.leave_if(_read(k, pool + _FINISHED) == threads * CHUNKS_PER_THREAD)
        _pause(k)
        spins.value += 1
        with k.when(spins.value > _SPINS_BEFORE_YIELD, rarely=True):
            k.call("sched_yield", INT32)
    status = pool[_STATUS]
    _publish(k, pool + _BUSY, 0)
    return status


def worker_source(target: host.Host) -> str:
    """The IR of the loop that a worker never leaves."""
    k = Builder(target)
    pool, thread = Pointer(k, "%pool", INT64), Value(k, "%thread", INT64)
    flush_denormals(k)
    threads, seen, idle = pool[_THREADS], k.variable(0), k.variable(_SPINS_BEFORE_SLEEP)
    with k.loop():
        epoch = _read(k, pool + _EPOCH)
        with k.when(epoch != seen.value):
            seen.value, idle.value = epoch, 0
            _take_chunks(k, pool, threads, thread)
        _pause(k)
        idle.value += 1
        with k.when(idle.value > _SPINS_BEFORE_SLEEP, rarely=True):
            _atomic(k, "add", pool + _SLEEPERS, 1)
            k.call("read", INT64, pool[_WAKE_READ].astype(INT32), k.local_array(np.uint8, 1), "i64 1")
            idle.value = 0
    return k.source("ptr %pool, i64 %thread")


@functools.cache
def address(threads: int) -> int:
    """The pool that has `threads - 1` workers, started on first use. Its memory is never freed."""
    size = _TICKETS + threads * _LINE
    allocate = ctypes.CFUNCTYPE(ctypes.c_void_p, ctypes.c_size_t, ctypes.c_size_t)(
        ("calloc", ctypes.CDLL(None))
    )
    start = -(-allocate(size + _LINE, 8) // 128) * 128
    words = (ctypes.c_int64 * size).from_address(start)
    words[_THREADS], (words[_WAKE_READ], words[_WAKE_WRITE]) = threads, os.pipe()
    target = host.current()
    work = ctypes.CFUNCTYPE(None, ctypes.c_void_p, ctypes.c_int64)(
        machine.load(worker_source(target), target)
    )
    for thread in range(1, threads):
        threading.Thread(target=work, args=(start, thread), name=f"tensorglass-{thread}", daemon=True).start()
    return start


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=address.cache_clear)
