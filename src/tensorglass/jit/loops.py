"""Turns a group of sweeps into a call of a loop nest: joins their formulas, and chooses rows and items."""

from __future__ import annotations

import collections
import dataclasses
import functools
import itertools
import math
from collections.abc import Callable
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from tensorglass.expr.formula import Term
from tensorglass.jit import nest, transposing
from tensorglass.jit.elastic import factors_first, most, typical
from tensorglass.jit.groups import Group, is_along_rows
from tensorglass.jit.steps import Reduction
from tensorglass.jit.views import Storage, View, whole

if TYPE_CHECKING:
    from tensorglass.jit.program import Program

# These sizes depend on nothing but shapes, so sums add up in one order whatever the number of threads.
_FLAT_ROW = 1024  # A flat array is cut into rows of this length.
_JOINED_ROW = 256  # Short rows are joined until they are about this long.
_ITEM_SIZE = 2048  # The fewest elements in an item.
_SMALL_SUM = 16384  # A sum by columns of up to this many elements is one item, and needs no second step.
_WORTH_SPECIALISING = 1024  # Fewer elements than this are left to the more general kernels, which are shared.
_WORTH_TWO_STREAMS = 1 << 21  # This many elements outgrow a core's own caches.
_FEW_TERMS = 16  # With more, computing takes longer than waiting for memory.
_FEWEST_ROWS_SUMMED, _MOST_ROWS_SUMMED = 16, 256  # One after another, in an item.


class Write(NamedTuple):
    """The term at `position` goes to `walk`, or is accumulated there."""

    walk: View
    position: int
    reduction: Reduction | None


class Body:
    """A group's formulas as one. What one sweep writes and another reads is handed over as a term."""

    def __init__(self, group: Group, is_private: Callable[[Storage], bool]) -> None:
        self.group = group
        self.loads: list[View] = []
        self._positions: dict[tuple, int] = {}
        held: dict[View, int] = {}
        writes: dict[View, Write] = {}
        sweeps = [sweep for _, sweep in sorted(group.sweeps, key=lambda numbered: numbered[0])]
        for sweep in sweeps:
            reads = iter(sweep.reads)
            moved: list[int] = []
            for op, dtype, operands, detail in sweep.formula.terms:
                if op != "input":
                    moved.append(self._add(op, dtype, tuple([moved[i] for i in operands]), detail))
                    continue
                walk = next(reads)
                if walk not in held:
                    held[walk] = self._add(op, dtype, (), len(self.loads))
                    self.loads.append(walk)
                moved.append(held[walk])
            for walk, result in zip(sweep.writes, sweep.formula.results):
                position, reduction = moved[result], sweep.reduction
                if reduction and is_along_rows(reduction):
                    position, reduction = self._add("reduce", walk.dtype, (position,), reduction.op), None
                held[walk] = position
                writes[walk] = Write(walk, position, reduction)
        self.terms = tuple(itertools.starmap(Term, self._positions))
        self.writes = [
            write
            for write in writes.values()
            if write.walk.storage not in group.recomputed and not is_private(write.walk.storage)
        ]
        self.origins = tuple(dict.fromkeys(origin for sweep in sweeps for origin in sweep.origins))

    def in_step(self) -> list[tuple[Storage, Storage]]:
        """Pairs of a result and an operand that is read, element by element, just before that is written."""
        if self.group.reduces_rows:  # Its rows are read in several passes.
            return []
        uses = collections.Counter(walk.storage for walk in (*self.loads, *(x.walk for x in self.writes)))

        def is_plain(walk: View) -> bool:
            return uses[walk.storage] == 1 and walk == whole(walk.storage, [walk.storage.size])

        results = [walk for walk, _, reduction in self.writes if not reduction and is_plain(walk)]
        pairs = itertools.product(results, filter(is_plain, self.loads))
        return [
            (result.storage, operand.storage) for result, operand in pairs if result.dtype == operand.dtype
        ]

    def walk_both_halves(self) -> None:
        """Has light work on long, flat arrays go along their two halves side by side.

        With twice the streams, the processor fetches more ahead, and reads memory up to a sixth faster.
        """
        group = self.group
        is_flat = not group.cuts and group.block is None and not group.reduces_rows
        is_long = typical(group.size) >= _WORTH_TWO_STREAMS and group.size % 2 == 0
        if not is_flat or not is_long or len(self.terms) > _FEW_TERMS:
            return
        half, terms, loads = group.size // 2, len(self.terms), len(self.loads)
        self.group = dataclasses.replace(group, size=half)
        self.terms += tuple(
            Term(op, dtype, tuple(i + terms for i in operands), detail + loads if op == "input" else detail)
            for op, dtype, operands, detail in self.terms
        )
        self.loads = [walk.part(0, i * half, half) for i in (0, 1) for walk in self.loads]
        self.writes = [
            Write(walk.part(0, i * half, half), position + i * terms, None)
            for i in (0, 1)
            for walk, position, _ in self.writes
        ]

    def _add(self, *term: object) -> int:
        return self._positions.setdefault(term, len(self._positions))


def _row_length(group: Group) -> int:
    """Rows that are very long cannot be shared among threads, and short ones leave vector lanes empty."""
    columns = group.columns
    if not group.can_join_rows:
        return columns
    if not group.cuts:
        return int(min(most(group.size), _FLAT_ROW if group.block is None else _JOINED_ROW))
    if most(columns) >= _JOINED_ROW // 2:
        return columns
    whole_vectors = math.lcm(columns, 16)
    joined = whole_vectors * max(1, _JOINED_ROW // whole_vectors)
    return joined if typical(group.size) >= 4 * joined else columns


def _walk_kind(view: View, group: Group) -> str:
    if view.strides[-1] == 0 and (view.shape[-1] != 1 or group.size == 1):
        return nest.PER_ROW if any(stride != 0 for stride in view.strides) else nest.UNIFORM
    return nest.DENSE if view.strides[-1] == 1 else nest.STRIDED


def _small_stride(view: View) -> int:
    stride = view.strides[-1]
    return stride if stride in nest.SMALL_STRIDES and typical(view.size) >= _WORTH_SPECIALISING else 0


class _Layout:
    """The axes of a group's loop nest, and each walk restated on them."""

    def __init__(self, program: Program, group: Group) -> None:
        self.program, self.group = program, group
        self.columns = _row_length(group)
        self.rows = -(-group.size // self.columns)
        if self.columns == group.columns and group.cuts:
            edges = [group.size, *sorted(group.cuts, key=factors_first, reverse=True), 1]
            self.shape = tuple(outer // inner for outer, inner in itertools.pairwise(edges))
        else:
            self.shape = (self.rows, self.columns)
        self.block = group.block or self._rows_in_an_item()
        self.items = -(-self.rows // self.block)
        is_narrow = most(self.columns) <= program.host.lanes(np.float32)
        is_specialised = is_narrow and typical(group.size) >= _WORTH_SPECIALISING
        self.row_lanes = max(4, 1 << (self.columns - 1).bit_length()) if is_specialised else 0

    def _rows_in_an_item(self) -> int:
        block, rows = -(-_ITEM_SIZE // typical(self.columns)), typical(self.rows)
        if self.group.block is None:
            return block
        block = min(max(block, _FEWEST_ROWS_SUMMED, rows // 16), _MOST_ROWS_SUMMED)
        is_small = rows <= _MOST_ROWS_SUMMED and typical(self.group.size) <= _SMALL_SUM
        return self.rows if is_small or rows <= block else block

    def restate(self, walk: View) -> View:
        if self.columns == self.group.columns:
            view = walk.reshaped(self.shape)
            assert view is not None, "The group's cuts include those of every walk."
            return view
        if walk.ndim == 1:
            (stride,) = walk.strides
            return View(walk.storage, self.shape, (self.columns * stride, stride), walk.offset)
        repeats = self.program.contiguous(walk.part(0, 0, self.columns // self.group.columns))
        return View(repeats.storage, self.shape, (0, 1), repeats.offset)


def _arguments(view: View, kind: str) -> list[View | int]:
    if kind == nest.UNIFORM:
        return [view]
    return [view, *(view.strides if kind == nest.STRIDED else view.strides[:-1])]


@functools.lru_cache(maxsize=4096)
def _saved_terms(description: nest.Nest) -> list[int]:
    return nest.Passes(description).saved


def _is_transposition(program: Program, body: Body, layout: _Layout) -> bool:
    """Hands a plain copy to the kernel that transposes in registers, if that can do it."""
    if len(body.terms) > 1 or len(body.loads) != 1 or len(body.writes) != 1 or body.writes[0].reduction:
        return False
    is_exact = layout.columns == body.group.columns
    return is_exact and transposing.copy(
        program, layout.restate(body.writes[0].walk), layout.restate(body.loads[0])
    )


def _along_rows(program: Program, view: View) -> View:
    """A large transposed array, turned round first: that is quicker than gathering its elements."""
    is_transposed = 1 in view.strides[:-1] and view.strides[-1] != 1 and 0 not in view.strides
    if not is_transposed or typical(view.size) < _ITEM_SIZE:
        return view
    turned = program.empty(view.shape, view.dtype)
    return turned if transposing.copy(program, turned, view) else view


def emit(program: Program, body: Body) -> None:
    """Adds the call that runs a group, then the steps that finish its sums by columns."""
    in_step = body.in_step()
    body.walk_both_halves()
    group, layout = body.group, _Layout(program, body.group)
    if _is_transposition(program, body, layout):
        return
    arguments: list[View | int] = [group.size, layout.columns, layout.rows, layout.block, *layout.shape[1:-1]]
    loads, stores, unfinished = [], [], []
    for walk in body.loads:
        view = _along_rows(program, layout.restate(walk))
        kind = _walk_kind(view, group)
        is_overwritten = group.reduces_rows and walk.storage in group.writes
        loads.append(nest.Load(walk.dtype, kind, is_overwritten, _small_stride(view)))
        arguments += _arguments(view, kind)
    for walk, position, reduction in body.writes:
        if reduction is None:
            view = layout.restate(walk)
            kind = _walk_kind(view, group)
            stores.append(nest.Store(position, kind, None, _small_stride(view)))
            arguments += _arguments(view, kind)
            continue
        stores.append(nest.Store(position, nest.DENSE, reduction.op))
        result = View(walk.storage, (reduction.blocks, reduction.kept), (reduction.kept, 1), walk.offset)
        partial = result
        if layout.items * layout.columns != result.size:
            partial = program.empty(
                (layout.items * layout.columns // reduction.kept, reduction.kept), walk.dtype
            )
            unfinished.append((reduction.op, partial, result))
        arguments += partial, layout.columns
    description = nest.Nest(body.terms, tuple(loads), tuple(stores), len(layout.shape) - 1, layout.row_lanes)
    if group.reduces_rows:
        for position in _saved_terms(description):
            scratch = program.scratch(layout.columns, body.terms[position].dtype)
            arguments += scratch, scratch.strides[0]
    # An operation here is one lane of one instruction, and memory traffic counts for a few.
    work = group.size * (group.cost + 4 * (len(loads) + len(stores)))
    program.call(nest.fused_loop(description), *arguments, items=layout.items, work=work, in_step=in_step)
    for op, partial, result in unfinished:
        program.reduce_into(result, Reduction(op, 1, *partial.shape), partial)
