"""A group is a set of sweeps that will share one loop nest. This file decides which sweeps can.

Sweeps are compared by how they walk memory, not by their shapes, so reshapes do not get in the way. A walk
has a *cut* wherever its stride pattern breaks: a bias broadcast over [100, 20] has a cut at 20. The loop nest
has an axis between each two cuts, and its innermost axis, the row, is as long as the smallest cut.
"""

from __future__ import annotations

import dataclasses
import itertools
import operator
from dataclasses import dataclass

from tensorglass.expr import lowering
from tensorglass.jit.elastic import factors_first, is_same, typical
from tensorglass.jit.steps import Reduction, Sweep
from tensorglass.jit.views import Storage, View

# Limits that keep a nest within the registers, and quick to compile.
_MAX_TERMS = 300
_MAX_ARRAYS = 40
_MAX_CUTS = 4

# What a round trip through memory costs for each vector, in the units of `lowering.cost`.
_MEMORY_COST = 8
_MAX_RECOMPUTED = 3
_LANES = 16

# A full reduction of up to this many elements is one row. A longer one is accumulated by columns.
_LONGEST_SINGLE_ROW = 4096


def is_along_rows(reduction: Reduction) -> bool:
    """Whether a reduction folds each row to a scalar, rather than accumulating rows column by column."""
    return reduction.kept == 1 and (reduction.blocks != 1 or typical(reduction.length) <= _LONGEST_SINGLE_ROW)


def _cuts(walk: View) -> set[int]:
    return set(itertools.accumulate(walk.shape[:0:-1], operator.mul))


def _is_flat_or_periodic(walk: View) -> bool:
    return walk.ndim < 2 or (walk.ndim == 2 and walk.strides[0] == 0)


def _joined(first: dict[Storage, frozenset], second: dict[Storage, frozenset]) -> dict[Storage, frozenset]:
    return (
        first
        | second
        | {storage: first[storage] | second[storage] for storage in first.keys() & second.keys()}
    )


@dataclass(slots=True)
class Group:
    """Sweeps in program order, each with its position in the program, and a summary of what they demand."""

    sweeps: list[tuple[int, Sweep]]
    size: int
    cuts: frozenset[int]
    row: int | None  # The row length that a reduction insists on.
    block: int | None  # The rows for each item that a reduction insists on; 0 if any number will do.
    reduces_rows: bool
    is_periodic: bool  # Every walk is flat or repeats one row, so rows can be joined into longer ones.
    reads: dict[Storage, frozenset[View]]
    writes: dict[Storage, frozenset[View | None]]  # None stands for a write that is complete only at the end.
    terms: int
    cost: int
    recomputed: frozenset[Storage] = (
        frozenset()
    )  # What other groups write, and this one works out for itself.

    @staticmethod
    def of(position: int, sweep: Sweep) -> Group:
        """The group of one sweep."""
        reduction, row, block = sweep.reduction, None, None
        reduces_rows = reduction is not None and is_along_rows(reduction)
        walks = [*sweep.reads, *sweep.writes]
        if reduction and reduces_rows:
            row = reduction.length
        elif reduction:
            row = reduction.kept if reduction.kept != 1 else None
            block = reduction.length if reduction.blocks != 1 else 0
        reads: dict[Storage, frozenset[View]] = {}
        writes: dict[Storage, frozenset[View | None]] = {}
        for walk in sweep.reads:
            reads[walk.storage] = reads.get(walk.storage, frozenset()) | {walk}
        for walk in sweep.writes:
            writes[walk.storage] = writes.get(walk.storage, frozenset()) | {walk if block is None else None}
        cuts = frozenset().union(*(_cuts(walk) for walk in walks if len(walk.shape) > 1))
        is_periodic = not reduces_rows and all(map(_is_flat_or_periodic, walks))
        formula = sweep.formula
        terms, cost = len(formula.terms) - len(formula.inputs_read), lowering.cost(formula)
        return Group(
            [(position, sweep)],
            sweep.size,
            cuts,
            row,
            block,
            reduces_rows,
            is_periodic,
            reads,
            writes,
            terms,
            cost,
        )

    @property
    def columns(self) -> int:
        """The length of a row."""
        return min(self.cuts, key=factors_first, default=self.size)

    @property
    def can_join_rows(self) -> bool:
        return self.is_periodic and len(self.cuts) <= 1

    def _time(self) -> float:
        """The cost for each element, counting the lanes that short rows leave empty."""
        columns = typical(self.size if self.can_join_rows else self.columns)
        return (self.cost + 1) * (-(-columns // _LANES) * _LANES) / columns

    def _repeated_along(self, columns: int) -> Group | None:
        """This group as work that is done once for each row of a larger one."""
        # It will run on scalars, which is worth it only if it is little beside the row's own work.
        if self.row or self.block is not None or self.cost > 24 + typical(columns) // 8:
            return None

        def stretch(walk: View) -> View:
            return View(walk.storage, (*walk.shape, columns), (*walk.strides, 0), walk.offset).coalesced()

        groups = []
        for position, sweep in self.sweeps:
            reads, writes = [*map(stretch, sweep.reads)], [*map(stretch, sweep.writes)]
            groups.append(
                Group.of(
                    position, dataclasses.replace(sweep, size=self.size * columns, reads=reads, writes=writes)
                )
            )
        stretched = groups[0]
        for group in groups[1:]:
            stretched = stretched._union(group)
        stretched.row, stretched.is_periodic, stretched.cost = columns, False, 0
        return stretched

    def _union(self, other: Group) -> Group:
        return Group(
            self.sweeps + other.sweeps,
            self.size,
            self.cuts | other.cuts,
            self.row or other.row,
            other.block if self.block is None else self.block,
            self.reduces_rows or other.reduces_rows,
            self.is_periodic and other.is_periodic,
            _joined(self.reads, other.reads),
            _joined(self.writes, other.writes),
            self.terms + other.terms,
            self.cost + other.cost,
        )

    def _conflicts_with(self, other: Group) -> bool:
        """Whether `other` touches what this group writes, other than at the same point of the same walk."""
        for storage in self.writes.keys() & other.reads.keys() | self.writes.keys() & other.writes.keys():
            written = self.writes[storage]
            touched: frozenset[View | None] = other.reads.get(storage, frozenset())
            if not storage.is_assembled:
                touched |= other.writes.get(storage, frozenset())
            if touched and (None in written or len(written | touched) > 1):
                return True
        return False

    def has_loop_nest(self) -> bool:
        """Whether one nest of loops, of bearable size, can follow all the walks."""
        cuts = sorted(self.cuts, key=factors_first)
        if len(cuts) > _MAX_CUTS or any(
            outer % inner != 0 for inner, outer in itertools.pairwise([*cuts, self.size])
        ):
            return False
        arrays = sum(len(self.reads[storage]) for storage in self.reads.keys() - self.writes.keys())
        return self.row in (None, self.columns) and self.terms <= _MAX_TERMS and arrays <= _MAX_ARRAYS

    def recompute(self, position: int, sweep: Sweep) -> bool:
        """Works out a cheap sweep's result again rather than load it, if that needs no other array."""
        (result, *others), cost = sweep.writes, lowering.cost(sweep.formula)
        if others or sweep.reduction or cost > _MAX_RECOMPUTED or self.reads[result.storage] != {result}:
            return False
        for walk in sweep.reads:
            is_scalar = walk.storage.constant is not None and not any(walk.strides)
            is_steady = walk.storage.version <= (0 if walk.storage.is_bound else 1)
            if not is_scalar and not (is_steady and walk in self.reads.get(walk.storage, ())):
                return False
        self.sweeps.append((position, sweep))
        self.recomputed |= {result.storage}
        self.cost += cost
        return True

    def fused_with(self, other: Group) -> Group | None:
        """One group that does the work of both, or None if that would be wrong or slower."""
        large, small = (self, other) if typical(self.size) >= typical(other.size) else (other, self)
        if not is_same(small.size, large.size):
            is_per_row = (
                large.row is not None and large.reduces_rows and is_same(small.size * large.row, large.size)
            )
            stretched = small._repeated_along(large.columns) if is_per_row else None
            if stretched is None:
                return None
            small = stretched
        if any(
            None not in pair and pair[0] != pair[1]
            for pair in ((large.row, small.row), (large.block, small.block))
        ):
            return None
        if large._conflicts_with(small) or small._conflicts_with(large):
            return None
        fused = large._union(small)
        if not fused.has_loop_nest():
            return None
        return fused if fused._time() <= large._time() + small._time() + _MEMORY_COST else None
