"""Has a `RowStep` work out the rows of an operand as it needs them, if nothing else reads that matrix.

    before: shares = weights * vectors;  sums = segment_sum(shares, ids);  update(table[rows], sums)
    after:  for each of the rows: update(table[row], sum of weights[i] * vectors[i] for its ids)

An embedding's gradient is such a chain. Each link would write a matrix with a row for every id in the batch.
"""

from __future__ import annotations

import dataclasses
from collections.abc import Collection, Sequence
from typing import TYPE_CHECKING, Any, cast

from tensorglass.jit.elastic import is_same, typical
from tensorglass.jit.indexing.operands import Computed, Operand, Rows, Summed
from tensorglass.jit.steps import RowStep, Step, Sweep, count_readers, gather_in
from tensorglass.jit.views import Storage, View, whole

if TYPE_CHECKING:
    from tensorglass.jit.program import Program

_FEWEST_BYTES = 32 << 10  # A smaller matrix stays in the nearest cache, and the plain kernels are shared.
_FEWEST_COLUMNS = 8  # A sweep joins shorter rows, to fill its vectors.
_MOST_ARRAYS = 24  # That the inlined steps read. Each takes up registers.


def _as_rows(walk: View, turns: int, width: int) -> Rows | None:
    """A sweep's walk as a row for each turn, if it moves on after each row or after each run of them."""
    matrix, repeats = walk.reshaped((turns, width)), 1
    if matrix is None and turns % walk.shape[0] == 0:
        repeats = turns // walk.shape[0]
        runs = walk.reshaped((walk.shape[0], repeats, width))
        matrix = runs.sliced(slice(None), 0) if runs and runs.strides[1] == 0 else None
    return Rows(matrix, None, repeats) if matrix and matrix.strides[1] in (0, 1) else None


def _is_full(rows: Rows) -> bool:
    """Whether it takes as much memory as the matrix that is made from it."""
    return rows.repeats == 1 and all(stride != 0 for stride in rows.matrix.strides)


class _Inliner:
    """Goes through the steps in order."""

    def __init__(self, steps: Sequence[Step], outputs: Collection[Storage]) -> None:
        self.readers = count_readers(steps, outputs)
        self.last_writes: dict[Storage, tuple[int, Step]] = {}  # Each with the step's position.
        self.inlined: list[Step] = []  # In the step at hand.
        self.origins: list[Any] = []  # Of all that were inlined.

    def take(self, position: int, step: Step) -> Step:
        """The step, or one that does the same with fewer matrices."""
        writer = gather_in(step) or step
        self.last_writes |= {view.storage: (position, writer) for view in step.writes}
        if not isinstance(step, RowStep) or typical(step.target.matrix.shape[1]) < _FEWEST_COLUMNS:
            return step
        self.inlined = []
        operands = [step.target, *(self._operand(cast(Rows, x)) for x in step.operands[1:])]
        if self.inlined:
            origins = tuple(origin for inner in reversed(self.inlined) for origin in inner.origins)
            step = dataclasses.replace(step, operands=operands, origins=origins + step.origins)
            self.origins += origins
            self.last_writes |= {view.storage: (position, step) for view in step.writes}
        return step

    def _maker(self, rows: Rows) -> Step | None:
        """The step that made a matrix for these rows alone, if all that it read is still as it was."""
        matrix, storage = rows.matrix, rows.matrix.storage
        is_whole = matrix == whole(storage, matrix.shape) and is_same(matrix.size, storage.size)
        is_private = self.readers[storage] == 1 and not storage.is_bound and storage in self.last_writes
        if not is_whole or not is_private or rows != Rows(matrix) or typical(storage.nbytes) < _FEWEST_BYTES:
            return None
        position, step = self.last_writes[storage]
        inputs = {view.storage for view in step.reads} - {storage}
        return step if all(self.last_writes.get(x, (-1,))[0] < position for x in inputs) else None

    def _operand(self, rows: Rows) -> Operand:
        step = self._maker(rows)
        if not step or sum(len(x.reads) for x in (*self.inlined, step)) > _MOST_ARRAYS:
            return rows
        if isinstance(step, RowStep) and step.kind != "update" and step.target.matrix == rows.matrix:
            self.inlined.append(step)
            ids, source = step.target.indices, step.operands[1]
            return Summed(source, ids) if ids else source
        if isinstance(step, Sweep) and not step.reduction and [*step.writes] == [rows.matrix.coalesced()]:
            operands = [x for walk in step.reads if (x := _as_rows(walk, *rows.matrix.shape))]
            is_in_place = any(walk.storage is rows.matrix.storage for walk in step.reads)
            if len(operands) == len(step.reads) and sum(map(_is_full, operands)) <= 1 and not is_in_place:
                self.inlined.append(step)
                return Computed(step.formula, tuple(map(self._operand, operands)))
        return rows


def inlined(program: Program, steps: Sequence[Step], outputs: Collection[Storage]) -> Sequence[Step]:
    """The same work. The steps that made the matrices are left for dead."""
    if not any(isinstance(step, RowStep) for step in steps):
        return steps
    inliner = _Inliner(steps, outputs)
    steps = [inliner.take(position, step) for position, step in enumerate(steps)]
    if inliner.origins:
        program.rewritten["inline_rows"] = inliner.origins
    return steps
