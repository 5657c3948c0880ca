"""The tape: a list of kernel calls, laid out in memory so that one native call runs them all.

Calling a kernel from Python costs about as much as a small NumPy op. From the tape it costs a few dozen
instructions. Each argument on the tape is a slot number and an offset, and means `slots[slot] + offset`. The
tape never changes. A run brings its own slots, which say where its feeds, variables and temporaries are. An
elastic offset is not on the tape: it has a slot of its own, in which each run adds it to the usual slot.
"""

import ctypes
import functools
import struct
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from tensorglass.graph.pages import address_of
from tensorglass.jit import host, machine, pool
from tensorglass.jit.builder import Builder
from tensorglass.jit.elastic import Elastic, typical
from tensorglass.jit.kernel import REAL, Kernel, KernelBuilder, kernel
from tensorglass.jit.steps import Call, Fork
from tensorglass.jit.values import INT64, Pointer
from tensorglass.jit.views import Storage, View

# Slot 0 holds 0, for plain numbers and fixed addresses. The next hold the addresses of the slots themselves,
# of the thread pools for one call and for a fork, and of the arena. The rest are the caller's arrays.
ZERO_SLOT, SLOTS_SLOT, CALL_POOL_SLOT, FORK_POOL_SLOT, ARENA_SLOT, FIRST_BOUND_SLOT = range(6)
MAX_ARGUMENTS = 512

# Below this much work, handing chunks to other cores takes longer than it saves.
_WORK_WORTH_SHARING = 150_000

# An entry starts with these words. A kernel address of 0 ends the tape, and a pool of 0 means none.
_KERNEL, _ITEMS_SLOT, _ITEMS, _POOL_SLOT, _ARGUMENT_COUNT, _HEADER = range(6)


class Places:
    """Turns what kernels are given into slots and offsets."""

    def __init__(self, storages: dict[Storage, tuple[int, int]], slots: int) -> None:
        self.storages = storages  # The slot, and the offset in bytes, of each.
        self.first_shifted = slots
        self.shifted: dict[tuple[int, Elastic], int] = {}  # The slot that holds each slot plus an offset.

    def of_view(self, view: View) -> tuple[int, int]:
        slot, offset = self.storages[view.storage]
        return self.of_number(offset + view.offset * view.storage.dtype.itemsize, slot)

    def of_number(self, number: Any, slot: int = ZERO_SLOT) -> tuple[int, int]:
        if type(number) is Elastic:
            return self.shifted.setdefault((slot, number), self.first_shifted + len(self.shifted)), 0
        return slot, int(number)


def player_source(target: host.Host) -> str:
    """The IR of the loop that plays a tape. It returns 0, or the number (from 1) of the call that failed."""
    k = Builder(target)
    tape, slots = Pointer(k, "%tape", INT64), Pointer(k, "%slots", INT64)
    arguments = k.local_array(INT64, MAX_ARGUMENTS)
    mode = pool.flush_denormals(k)
    position, number, status = k.variable(0), k.variable(0), k.variable(0)
    with k.loop() as playing:
        entry = tape + position.value
        playing.leave_if(entry[_KERNEL] == 0)
        count, items = entry[_ARGUMENT_COUNT], slots[entry[_ITEMS_SLOT]] + entry[_ITEMS]
        for i in k.range(count):
            arguments[i] = slots[entry[_HEADER + 2 * i]] + entry[_HEADER + 2 * i + 1]
        is_alone = k.variable(k.constant(True, bool))
        threads = k.pointer_at(slots[entry[_POOL_SLOT]], INT64)
        with k.when(threads.address() != 0), k.when(pool.try_to_claim(k, threads)):
            status.value = pool.share(k, threads, entry[_KERNEL], arguments, items)
            is_alone.value = False
        with k.when(is_alone.value):
            status.value = pool.call_kernel(k, entry[_KERNEL], arguments, 0, items, 0)
        number.value += 1
        playing.leave_if(status.value != 0)
        position.value += _HEADER + 2 * count
    pool.set_float_mode(k, mode)
    k.leave(k.select(status.value != 0, number.value, 0))
    return k.source("ptr %tape, ptr %slots")


@kernel
def play_branches(k: KernelBuilder) -> None:
    """An item is one branch of a fork, which has a tape of its own."""
    player, tapes, slots = k.input(INT64), k.input(INT64), k.input(INT64)
    for branch in k.items():
        k.assign(f"call i64 {player.name}({k.pointer_at(tapes[branch], INT64)}, {slots})", INT64)


@functools.cache
def _player_address(target: host.Host) -> int:
    return machine.load(player_source(target), target)


@functools.cache
def _player(target: host.Host) -> Callable[..., int]:
    # A call through CFUNCTYPE releases the GIL. Leaving the argument types out saves their conversion.
    player = ctypes.CFUNCTYPE(ctypes.c_int)(_player_address(target))
    player.argtypes = None  # type: ignore[assignment]
    return player


def is_shared(call: Call, threads: int) -> bool:
    """Whether a call is handed to the thread pool."""
    return threads > 1 and typical(call.items) > 1 and call.work >= _WORK_WORTH_SHARING


class Tape:
    """Encoded calls and forks. `play(tape.address, slots)` runs them."""

    def __init__(self, steps: Sequence[Call | Fork], places: Places, threads: int) -> None:
        self.steps = steps
        self._kept: list[object] = []  # What the words point to.
        words: list[int] = []
        for step in steps:
            words += self._fork(step, places) if isinstance(step, Fork) else _call(step, places, threads)
        self._words = np.array([*words, 0], np.int64)
        self.address = ctypes.c_void_p(address_of(self._words))
        self.play = _player(host.current())

    def _fork(self, fork: Fork, places: Places) -> list[int]:
        tapes = [Tape(branch, places, 1) for branch in fork.branches]
        addresses = np.array([tape.address.value for tape in tapes], np.int64)
        self._kept += tapes, addresses
        arguments = (
            ZERO_SLOT,
            _player_address(host.current()),
            ZERO_SLOT,
            address_of(addresses),
            SLOTS_SLOT,
            0,
        )
        return [
            play_branches().address,
            ZERO_SLOT,
            len(tapes),
            FORK_POOL_SLOT,
            len(arguments) // 2,
            *arguments,
        ]


def _call(call: Call, places: Places, threads: int) -> list[int]:
    pool_slot = CALL_POOL_SLOT if is_shared(call, threads) else ZERO_SLOT
    words = [call.kernel.address, *places.of_number(call.items), pool_slot, len(call.arguments)]
    for role, argument in zip(call.kernel.signature, call.arguments):
        if isinstance(argument, View):
            words += places.of_view(argument)
        elif isinstance(argument, Kernel):
            words += ZERO_SLOT, argument.address
        elif role == REAL:
            words += ZERO_SLOT, *struct.unpack("q", struct.pack("d", argument))
        else:
            words += places.of_number(argument)
    return words
