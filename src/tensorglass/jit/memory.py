"""Places a program's temporaries in one arena. Two share memory if they are never needed together."""

import bisect
from collections import defaultdict
from collections.abc import Collection, Sequence

from tensorglass.jit.steps import Call, Callback, Fork
from tensorglass.jit.views import Storage

_CACHE_LINE = 64


class _Arena:
    """Hands out ranges of addresses, reusing the smallest hole that fits."""

    def __init__(self) -> None:
        self.size = 0
        self._holes: list[tuple[int, int]] = []  # The start and end of each, in order.

    def take(self, size: int) -> int:
        fitting = [(end - start, i) for i, (start, end) in enumerate(self._holes) if end - start >= size]
        if fitting:
            _, i = min(fitting)
            start, end = self._holes[i]
            self._holes[i : i + 1] = [(start + size, end)] if start + size < end else []
            return start
        start = self._holes.pop()[0] if self._holes and self._holes[-1][1] == self.size else self.size
        self.size = start + size
        return start

    def release(self, start: int, size: int) -> None:
        end, i = start + size, bisect.bisect(self._holes, (start, start))
        if i < len(self._holes) and self._holes[i][0] == end:
            end = self._holes.pop(i)[1]
        if i > 0 and self._holes[i - 1][1] == start:
            i -= 1
            start = self._holes.pop(i)[0]
        self._holes.insert(i, (start, end))


def _padded(storage: Storage) -> int:
    return max(1, -(-storage.nbytes // _CACHE_LINE)) * _CACHE_LINE


def plan(
    steps: Sequence[Call | Callback | Fork], outputs: Collection[Storage]
) -> tuple[dict[Storage, int], int]:
    """The offset in bytes of each temporary, and the size of the arena. `outputs` last to the end."""
    uses = [[view.storage for view in (*step.reads, *step.writes)] for step in steps] + [list(outputs)]
    last_use = {storage: i for i, storages in enumerate(uses) for storage in storages}
    arena, offsets = _Arena(), {}
    dying: dict[int, list[Storage]] = defaultdict(list)
    for i, storages in enumerate(uses):
        for storage in storages:
            if storage not in offsets and not storage.is_bound and storage.constant is None:
                offsets[storage] = arena.take(_padded(storage))
                dying[last_use[storage]].append(storage)
        for storage in dying.pop(i, ()):
            arena.release(offsets[storage], _padded(storage))
    return offsets, arena.size
