"""Places a program's temporaries in one arena. Two share memory if they are never needed together.

Elastic sizes cannot be compared with others. So the arena has a part for each unit in which some are counted,
such as the size of the batch, and each part is planned in its own unit.
"""

import bisect
import itertools
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Sequence

from tensorglass.jit.elastic import unit_of
from tensorglass.jit.steps import Call, Finished, Fork, Repeat
from tensorglass.jit.views import Storage

_CACHE_LINE = 64

_Use = tuple[Finished | Fork | None, list[Storage]]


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


def _measure(storage: Storage) -> tuple[int, int]:
    """The room that a storage takes, as a multiple of whole cache lines and its unit."""
    count, unit = unit_of(storage.nbytes)
    if unit < 0:
        raise ValueError("An array cannot have a negative size.")
    return max(1, -(-count // _CACHE_LINE)) * _CACHE_LINE, unit


def _storages_of(step: Finished | Fork) -> list[Storage]:
    return [view.storage for view in (*step.reads, *step.writes)]


def _uses(steps: Sequence[Finished | Fork], outputs: Collection[Storage]) -> Iterator[_Use]:
    """A loop's steps are planned like any others, but what it shares with the rest lasts through it."""
    users = Counter(storage for step in steps for storage in set(_storages_of(step))) + Counter([*outputs])
    for step in steps:
        if isinstance(step, Repeat):
            lasting = [storage for storage in _storages_of(step) if users[storage] > 1]
            yield from [
                (None, lasting),
                *((inner, _storages_of(inner)) for inner in step.steps),
                (None, lasting),
            ]
        else:
            yield step, _storages_of(step)
    yield None, list(outputs)


def plan(steps: Sequence[Finished | Fork], outputs: Collection[Storage]) -> tuple[dict[Storage, int], int]:
    """The offset in bytes of each temporary, and the size of the arena. `outputs` last to the end."""
    uses = list(_uses(steps, outputs))
    last_use = {storage: i for i, (_, storages) in enumerate(uses) for storage in storages}
    parts: dict[int, _Arena] = defaultdict(_Arena, {1: _Arena()})
    places: dict[Storage, tuple[int, int, int]] = {}  # A start, a length and their unit.
    dying: dict[int, list[Storage]] = defaultdict(list)
    for i, (step, storages) in enumerate(uses):
        # Memory that has just been read is in the cache. Any other would have to be fetched to be written.
        for result, operand in step.in_step if isinstance(step, Call) else ():
            if result not in places and not result.is_bound and operand in dying[i]:
                places[result] = places[operand]
                dying[i].remove(operand)
                dying[last_use[result]].append(result)
        for storage in storages:
            if storage not in places and not storage.is_bound and storage.constant is None:
                length, unit = _measure(storage)
                places[storage] = parts[unit].take(length), length, unit
                dying[last_use[storage]].append(storage)
        for storage in dying.pop(i, ()):
            start, length, unit = places[storage]
            parts[unit].release(start, length)
    *starts, size = itertools.accumulate((part.size * unit for unit, part in parts.items()), initial=0)
    bases = dict(zip(parts, starts))
    return {storage: bases[unit] + start * unit for storage, (start, _, unit) in places.items()}, size
