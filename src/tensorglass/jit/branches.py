"""Finds the calls that can run side by side, because they lie on independent branches of the graph.

A large call keeps every thread busy by itself. Between two of those, the other calls are linked into chains,
and chains that wait for the same number of earlier chains form a `Fork`.
"""

from __future__ import annotations

import dataclasses
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence

from tensorglass.jit.elastic import typical
from tensorglass.jit.steps import Call, Finished, Fork
from tensorglass.jit.views import Storage

# No memory is reused within a fork, so calls are reordered only within windows of these sizes.
_MOST_CALLS, _MOST_BYTES = 512, 64 * 2**20

# The least work that other threads must take over. Their results start in another core's cache.
_WORK_WORTH_FORKING = 1_000_000


@dataclasses.dataclass(eq=False)
class _Chain:
    level: int
    calls: list[Call]


def forked(steps: Sequence[Finished], is_shared: Callable[[Call], bool]) -> Iterator[Finished | Fork]:
    """The same steps, some of them gathered into forks. Those that may raise keep their places."""
    window: list[Call] = []
    size = 0
    for step in steps:
        if not isinstance(step, Call) or step.kernel.can_fail or is_shared(step):
            yield from (*_arranged(window), step)
            window, size = [], 0
            continue
        window.append(step)
        size += sum(typical(view.storage.nbytes) for view in step.writes if not view.storage.is_bound)
        if len(window) == _MOST_CALLS or size > _MOST_BYTES:
            yield from _arranged(window)
            window, size = [], 0
    yield from _arranged(window)


def _arranged(calls: list[Call]) -> Sequence[Call | Fork]:
    if _work(calls) < 2 * _WORK_WORTH_FORKING:
        return calls
    levels: dict[int, list[list[Call]]] = defaultdict(list)
    for chain in _chains(calls):
        levels[chain.level].append(chain.calls)
    arranged: list[Call | Fork] = []
    for _, branches in sorted(levels.items()):
        works = [_work(branch) for branch in branches]
        is_worthwhile = sum(works) - max(works) >= _WORK_WORTH_FORKING
        arranged += [Fork(branches)] if is_worthwhile else [call for branch in branches for call in branch]
    return arranged if any(isinstance(step, Fork) for step in arranged) else calls


def _work(calls: Sequence[Call]) -> int:
    return sum(call.work for call in calls)


def _chains(calls: Sequence[Call]) -> list[_Chain]:
    """A chain goes on for as long as its last call has one child, which has no other parent."""
    parents = _parents(calls)
    children = [0] * len(calls)
    for parent in (parent for some in parents for parent in some):
        children[parent] += 1
    chain_of: list[_Chain] = []
    for call, some in zip(calls, parents):
        if len(some) == 1 and children[some[0]] == 1:
            chain_of.append(chain_of[some[0]])
        else:
            chain_of.append(_Chain(max((chain_of[parent].level + 1 for parent in some), default=0), []))
        chain_of[-1].calls.append(call)
    return list(dict.fromkeys(chain_of))


def _parents(calls: Sequence[Call]) -> list[list[int]]:
    """For each call, the positions of those that it must follow, less those that others of them imply."""
    last_writer: dict[Storage, int] = {}
    readers: dict[Storage, list[int]] = defaultdict(list)
    parents: list[list[int]] = []
    ancestors: list[int] = []  # Each is a set of positions, as bits.
    for position, call in enumerate(calls):
        earlier = {last_writer[view.storage] for view in call.reads if view.storage in last_writer}
        for view in call.writes:
            earlier.update(readers.pop(view.storage, ()))
            last_writer[view.storage] = position
        for view in call.reads:
            readers[view.storage].append(position)
        parents.append([])
        ancestors.append(0)
        for other in sorted(earlier, reverse=True):
            if not ancestors[-1] >> other & 1:
                parents[-1].append(other)
                ancestors[-1] |= ancestors[other] | 1 << other
    return parents
