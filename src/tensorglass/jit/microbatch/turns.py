"""Chooses how many parts a batch is cut into, and writes the loop that takes them in turn."""

from __future__ import annotations

import dataclasses
import os
from collections.abc import Callable, Collection, Sequence
from typing import TYPE_CHECKING

import numpy as np

from tensorglass.jit.indexing.operands import Rows
from tensorglass.jit.ledger import Ledger
from tensorglass.jit.microbatch.cuts import Cut
from tensorglass.jit.microbatch.division import Division, arrays, bytes_of, is_heavy
from tensorglass.jit.repeats import OpenLoop
from tensorglass.jit.steps import Divisible, RowStep, Step, Sweep, gather_in
from tensorglass.jit.views import Storage, View

if TYPE_CHECKING:
    from tensorglass.jit.program import Program

# What a part's arrays should take up. It goes by the machine and not by the threads in use, so that those
# make no difference to the results.
_PART_BYTES = (2 << 20) * (os.cpu_count() or 1)
_FEWEST_PARTS = 3  # A batch that makes fewer is mostly in the cache as it is.

# Each turn goes through all the weights and their gradients again. A part's arrays must outweigh those, and
# in each product it must have rows enough to cover the wait for them.
_TIMES_THE_WEIGHTS = 3
_SHARE_OF_THE_WEIGHTS_READ = 1 / 4


def divided(program: Program, steps: Sequence[Step], outputs: Collection[Storage]) -> Sequence[Step]:
    """The same work with a loop over the parts of the batch, if that should be faster."""
    if not any(map(is_heavy, steps)) or _peak_bytes(steps, _is_temporary) < _FEWEST_PARTS * _PART_BYTES:
        return steps
    division = Division(steps, outputs)
    count = _count_of_parts(division)
    if count == 1 or not division.is_sound():
        return steps
    program.rewritten["split_batch"] = [origin for step in division.within for origin in step.origins]
    program.restart(division.before)
    _Writer(program, division, count).write()
    return [*program.steps, *division.after]


def _count_of_parts(division: Division) -> int:
    uses = [
        (view, cut)
        for step in filter(is_heavy, division.within)
        for view, cut in zip(arrays(step), division.cuts[step])
        if cut or not gather_in(step)  # A turn reads only its own rows of a table.
    ]
    parted, weights = [view for view, cut in uses if cut], [view for view, cut in uses if not cut]
    lasting = {*division.totals, *(x.storage for x in weights if x.storage not in division.sums)}
    part_bytes = max(_PART_BYTES, _TIMES_THE_WEIGHTS * sum(storage.nbytes for storage in lasting))
    least_read = max(1, int(_SHARE_OF_THE_WEIGHTS_READ * sum(map(bytes_of, weights))))
    peak = _peak_bytes(division.within, division.is_local)
    most = min(peak // part_bytes, sum(map(bytes_of, parted)) // least_read)
    counts = [*range(most, _FEWEST_PARTS - 1, -1), most + 1] if most >= _FEWEST_PARTS else []
    return next((count for count in counts if division.length % count == 0), 1)


def _is_temporary(storage: Storage) -> bool:
    return not storage.is_bound and storage.constant is None


def _peak_bytes(steps: Sequence[Step], counts: Callable[[Storage], bool]) -> int:
    """The most that some storages take up during a heavy step. Between those, many are fused away."""
    last_uses = {view.storage: step for step in steps for view in arrays(step)}
    live: set[Storage] = set()
    size = peak = 0
    for step in steps:
        used = {view.storage for view in arrays(step) if counts(view.storage)}
        size += sum(storage.nbytes for storage in used - live)
        live |= used
        peak = max(peak, size) if is_heavy(step) else peak
        size -= sum(storage.nbytes for storage in used if last_uses[storage] is step)
    return peak


class _Writer:
    def __init__(self, program: Program, division: Division, count: int) -> None:
        self.program, self.division, self.count = program, division, count
        program.ledger = Ledger()
        self.loop = OpenLoop(program, program.ledger, may_update=True)
        self.loop.settle_count(count)
        self.own: dict[Storage, Storage] = {}  # What a turn has in place of a local storage or a sum.

    def write(self) -> None:
        program, division, totals = self.program, self.division, []
        for step in division.within:
            program.origins = step.origins
            if isinstance(step, Divisible):
                self._plan_anew(step)
            elif isinstance(step, Sweep):
                self._shorten(step)
            if (result := arrays(step)[-1]).storage in division.totals:
                total = self.loop.carry(program.constant(0, result.dtype).broadcast_to(result.shape))
                program.assign(total, program.map(np.add, total, self._in_a_turn(result, None)))
                totals.append((step.origins, result, total))
        self.loop.close()
        for program.origins, result, total in totals:
            program.assign(result, total)

    def _in_a_turn(self, view: View, cut: Cut | None) -> View:
        """What a turn uses in place of a view."""
        storage = view.storage
        if storage in self.division.sums:
            return view._replace(storage=self._own(storage, storage.size))
        if cut and self.division.is_local(storage):
            return cut.part_alone(self._own(storage, storage.size // self.count), self.count)
        return cut.part(self.loop.turn, self.count) if cut else view

    def _own(self, storage: Storage, size: int) -> Storage:
        if storage not in self.own:
            self.own[storage] = Storage(size, storage.dtype)
            self.own[storage].is_assembled = storage.is_assembled
        return self.own[storage]

    def _shorten(self, sweep: Sweep) -> None:
        walks = [self._in_a_turn(*use).coalesced() for use in zip(arrays(sweep), self.division.cuts[sweep])]
        reads, writes = walks[: len(sweep.reads)], walks[len(sweep.reads) :]
        self.program.add(dataclasses.replace(sweep, size=writes[0].size, reads=reads, writes=writes))

    def _plan_anew(self, step: Divisible) -> None:
        """A smaller batch may call for another tile or method, and even give its result in another order."""
        program, (*cuts, result_cut) = self.program, self.division.cuts[step]
        operands = [
            program.reshape(self._in_a_turn(view, cut), cut.shape_of_part(self.count) if cut else view.shape)
            for view, cut in zip(step.operands, cuts)
        ]
        result, target = step.plan(*operands), self._in_a_turn(step.result, result_cut)
        is_alike = result[1:] == target[1:] and result.storage.size == target.storage.size
        if is_alike and step.result.storage in self.own:
            self.own[step.result.storage] = result.storage
        elif not _write_there(program, result, target):
            program.assign(target, program.reshape(result, target.shape))


def _write_there(program: Program, result: View, target: View) -> bool:
    """A gather or a reduction cannot be fused with a copy. If one just made `result`, redirects it."""
    last, storage = program.steps[-1], result.storage
    is_whole = result.is_contiguous and result.size == storage.size and storage.version == 1
    if not is_whole or not target.is_contiguous or [view.storage for view in last.writes] != [storage]:
        return False
    moved = last.writes[0]._replace(storage=target.storage, offset=target.offset)
    if isinstance(last, RowStep):
        last = dataclasses.replace(last, operands=[Rows(moved), *last.operands[1:]])
    elif isinstance(last, Sweep) and last.reduction:
        last = dataclasses.replace(last, writes=[moved])
    else:
        return False
    program.steps.pop()
    program.add(last)
    return True
