"""Has kernels that are busy with arithmetic fetch what the next few steps will need from memory.

A product keeps the core busy and leaves memory idle, and the update that follows it does the opposite. So a
product is told of some cold arrays that later steps read, and asks for a line of them now and then.
"""

from __future__ import annotations

import dataclasses
from collections.abc import Sequence

import numpy as np

from tensorglass.jit.elastic import is_fixed, typical
from tensorglass.jit.kernel import KernelBuilder
from tensorglass.jit.steps import Call, Finished
from tensorglass.jit.values import Pointer, Value
from tensorglass.jit.views import Storage, View

_MOST_ARRAYS = 3  # For one call.
_FEWEST_BYTES, _MOST_BYTES = 8 << 10, 512 << 10
_BYTES_THAT_STAY = 1 << 20  # An array is cold once this much has been touched since.

# The last arguments of such a kernel, until `plan` fills them in: how many of its spare bytes to let pass,
# and then the address and the size of each array.
NOTHING = (0, *(0, 0) * _MOST_ARRAYS)


def take_arguments(k: KernelBuilder) -> tuple[Value, list[list[Value]]]:
    """Within such a kernel: the delay, and the arrays."""
    return k.integer(), [k.integers(2) for _ in range(_MOST_ARRAYS)]


class Wanted:
    """A place in some arrays to fetch, as if they lay end to end. Each is an address and a size."""

    def __init__(self, k: KernelBuilder, arrays: Sequence[Sequence[Value]], start: Value | int = 0) -> None:
        self.k, self._arrays, self._position = k, arrays, k.variable(start)

    def take(self, size: Value, otherwise: Pointer, is_spare: Value) -> Pointer:
        """Where a tile should fetch `size` bytes: in the arrays, if it is spare and any are left."""
        k, address = self.k, otherwise.address()
        position = k.select(is_spare, self._position.value, -1)
        self._position.value += k.select(is_spare, size, 0)
        for start, length in self._arrays:
            address = k.select(
                position.astype(np.uint64) < length.astype(np.uint64), start + position, address
            )
            position -= length
        return k.pointer_at(address, otherwise.dtype)


@dataclasses.dataclass
class _Fetcher:
    call: Call
    end: int  # By the clock of `plan`.
    sizes: dict[Storage, int] = dataclasses.field(default_factory=dict)

    def take(self, storage: Storage) -> bool:
        """Takes on an array, if it has room for much of it."""
        room = min(self.call.spare, _MOST_BYTES) - sum(self.sizes.values())
        if len(self.sizes) < _MOST_ARRAYS and 2 * room >= min(storage.nbytes, _MOST_BYTES):
            self.sizes[storage] = min(storage.nbytes, room)
        return storage in self.sizes

    def fill_in(self) -> None:
        """It fetches as late as it can, so that its own work does not push the arrays out again."""
        arguments: list[View | int] = [max(0, self.call.spare * 7 // 8 - sum(self.sizes.values()))]
        for storage, size in self.sizes.items():
            arguments += View(storage, (), ()), size
        self.call.arguments = [*self.call.arguments[: -len(NOTHING)], *arguments, *NOTHING[len(arguments) :]]


def _is_worth_fetching(view: View) -> bool:
    storage = view.storage
    return (
        view.is_fixed
        and is_fixed(storage.size)
        and storage.nbytes >= _FEWEST_BYTES
        and 2 * view.size > storage.size
    )


def _hand_over(storage: Storage, now: int, fetchers: Sequence[_Fetcher]) -> None:
    for fetcher in reversed(fetchers):
        if now - fetcher.end >= _BYTES_THAT_STAY or fetcher.take(storage):
            return


def plan(steps: Sequence[Finished]) -> None:
    """Gives each cold array to the latest call before its use that can take it."""
    clock = 0  # In bytes touched.
    last_touched: dict[Storage, int] = {}
    fetchers: list[_Fetcher] = []
    for step in steps:
        if isinstance(step, Call):
            written = {view.storage for view in step.writes if not view.storage.is_bound}
            for storage in dict.fromkeys(view.storage for view in step.reads if _is_worth_fetching(view)):
                last = last_touched.get(storage, -_BYTES_THAT_STAY)
                if storage not in written and clock - last >= _BYTES_THAT_STAY:
                    _hand_over(storage, clock, fetchers)
        sizes = {
            x.storage: min(typical(x.size), typical(x.storage.size)) for x in (*step.reads, *step.writes)
        }
        clock += sum(size * storage.dtype.itemsize for storage, size in sizes.items())
        last_touched |= dict.fromkeys(sizes, clock)
        if isinstance(step, Call) and step.spare:
            fetchers.append(_Fetcher(step, clock))
    for fetcher in fetchers:
        fetcher.fill_in()
