"""A program: the steps that compute some arrays, for known or elastic shapes. Building one runs nothing."""

from __future__ import annotations

import functools
import itertools
import math
from collections.abc import Callable, Collection, Hashable, Sequence
from typing import Any, TypeVar

import numpy as np
from numpy.typing import DTypeLike

from tensorglass.expr import lowering, tracer
from tensorglass.expr.formula import DTYPES, Formula
from tensorglass.graph import dims
from tensorglass.jit import epilogue, finishing, host, nest, snapshots, tape
from tensorglass.jit.elastic import Elastic, Table, deferred, typical
from tensorglass.jit.groups import Group
from tensorglass.jit.kernel import INPUT, OUTPUT, Kernel
from tensorglass.jit.ledger import Ledger
from tensorglass.jit.repeats import OpenLoop
from tensorglass.jit.steps import (
    Call,
    Callback,
    Divisible,
    Finished,
    Producer,
    Reduction,
    Step,
    Sweep,
    Way,
)
from tensorglass.jit.views import Shape, Storage, View, whole

_Result = TypeVar("_Result")
_array, _arange = deferred(np.array), deferred(lambda count, dtype: np.arange(count, dtype=dtype))


@functools.cache
def _copy_formula(dtype: np.dtype) -> Formula:
    return tracer.trace(lambda x: x, [dtype])


def _memory_order(views: Sequence[View]) -> list[int] | None:
    """The order of axes in which these arrays lie in memory, if they agree on one that is not the usual."""
    orders = set()
    for view in views:
        axes = [axis for axis, size in enumerate(view.shape) if size != 1]
        if len(axes) > 1 and all(view.strides[axis] != 0 for axis in axes):
            order = sorted(axes, key=lambda axis: -abs(typical(view.strides[axis])))
            if order == axes:
                return None
            orders.add((*(axis for axis in range(view.ndim) if axis not in axes), *order))
    return list(orders.pop()) if len(orders) == 1 else None


def broadcast_shape(*shapes: Shape) -> Shape:
    """What `np.broadcast_shapes` gives, for elastic sizes too."""
    return functools.reduce(lambda first, second: dims.broadcast(first, second) or (), shapes, ())


def _inverse(order: Sequence[int]) -> list[int]:
    return sorted(range(len(order)), key=order.__getitem__)


class Program:
    """Collects steps. The views that its methods give may have any strides: see `contiguous`."""

    def __init__(self, threads: int = 1, ledger: Ledger | None = None) -> None:
        self.host = host.current()
        self.threads = threads
        self.steps: list[Step] = []
        self.origins: tuple[Any, ...] = ()  # What the next steps are for, such as a node of the graph.
        self._shared: dict[Hashable, Any] = {}
        self.snapshots: dict[Storage, Storage] = {}  # Each copy of a variable, and its source.
        self.elided: dict[Storage, Storage] = {}  # The snapshots that finishing found needless.
        self.rewritten: dict[str, list[Any]] = {}  # The origins of the steps that finishing rewrote, by rule.
        self.ledger = ledger  # That of its sizes, if any are elastic.
        self.loop: OpenLoop | None = None
        self.tables: dict[str, Storage] = {}  # The arrays that the ledger makes, by their names there.

    # Arrays.

    def empty(self, shape: Sequence[int], dtype: DTypeLike) -> View:
        """A contiguous temporary. It takes up memory only from its first use to its last."""
        return whole(Storage(math.prod(shape), np.dtype(dtype)), shape)

    def scratch(self, size: int, dtype: DTypeLike) -> View:
        """At least `size` elements for each thread, in whole cache lines: use row `k.thread`."""
        return self.empty((self.threads, -(-size // 64) * 64), dtype)

    def bound(self, shape: Sequence[int], dtype: DTypeLike) -> View:
        """A contiguous array that the caller supplies for each run."""
        return whole(Storage(math.prod(shape), np.dtype(dtype), is_bound=True), shape)

    def constant(self, value: Any, dtype: DTypeLike | None = None) -> View:
        """An array that is known now, such as packed weights. It must not be changed afterwards.

        An elastic size, or a `deferred` function's table, is known only just before each run.
        """
        value = _array(value, dtype) if type(value) is Elastic else value
        if type(value) is Table:
            return self.table(value, ())
        array = np.asarray(value, dtype, order="C")
        key = (array.dtype, array.tobytes()) if array.size <= 16 and array.dtype in DTYPES else None
        storage = self._shared.get(key) or Storage(array.size, array.dtype, array)
        if key:
            self._shared[key] = storage
        return whole(storage, array.shape)

    def table(self, value: Table | np.ndarray, shape: Sequence[int]) -> View:
        """The array that a `deferred` function gives. If only a kernel reads it, any shape will do."""
        if isinstance(value, np.ndarray):
            return self.reshape(self.constant(value), shape)
        if value.name not in self.tables:
            self.tables[value.name] = self.bound(shape, value.example.dtype).storage
        return whole(self.tables[value.name], shape)

    def sizes(self, sizes: np.ndarray, dtype: np.dtype) -> View:
        """The numbers in an array of objects, of which some are elastic."""
        return self.table(_array(tuple(sizes.flat), dtype), sizes.shape)

    def counting(self, count: int, dtype: DTypeLike) -> View:
        """The numbers from 0 up to `count`."""
        return self.table(_arange(count, np.dtype(dtype)), [count])

    def shared(self, key: Hashable, inputs: Sequence[View], make: Callable[[], _Result]) -> _Result:
        """`make()`, or what it gave for the same key and inputs if those have not been written since.

        This is how the steps of an unrolled loop share one packed copy of their weights. A constant that is
        made from one other constant stays with that one, so the programs for other shapes share it too.
        """
        key = (key, *inputs, *(view.storage.version for view in inputs))
        source = inputs[0].storage
        if source.derived and key in source.derived:
            return source.derived[key]
        if key not in self._shared:
            made = self._shared[key] = make()
            if len(inputs) == 1 and isinstance(made, View) and made.storage.constant is not None:
                source.derived = (source.derived or {}) | {key: made}
        return self._shared[key]

    # Steps.

    def add(self, step: Step) -> None:
        """Appends a step."""
        step.origins = self.origins
        if self.elided:
            snapshots.redirect(step, self.elided)
        if self.loop:
            self.loop.note(step)
        for view in step.writes:
            view.storage.version += 1
        self.steps.append(step)

    def restart(self, steps: list[Step]) -> None:
        """Goes on from other steps. What was shared so far may be gone from those, or come later."""
        self.steps, self._shared = steps, {}

    def finish(self, outputs: Collection[Storage]) -> list[Finished]:
        """The calls to make, for `outputs` and the bound arrays."""
        return finishing.finish(self, outputs)

    def call(
        self,
        kernel: Kernel,
        *arguments: View | Kernel | int | float,
        items: int = 1,
        work: int = 0,
        in_step: Sequence[tuple[Storage, Storage]] = (),
        spare: int = 0,
    ) -> None:
        """Calls a kernel. A view is passed as the address of its first element, a kernel as that of its code.

        `work` is about how many arithmetic operations all items take: it decides whether threads share them.
        """
        roles = kernel.signature
        if [isinstance(argument, View) for argument in arguments] != [
            role in (INPUT, OUTPUT) for role in roles
        ]:
            raise TypeError(f"{kernel.name} takes {roles}, not {arguments}.")
        if len(arguments) > tape.MAX_ARGUMENTS:
            raise TypeError(f"{kernel.name} has more than {tape.MAX_ARGUMENTS} arguments.")
        views = [argument for argument in arguments if isinstance(argument, View)]
        writes = [view for view, role in zip(arguments, roles) if role == OUTPUT and isinstance(view, View)]
        if items != 0:
            self.add(
                Call(kernel, arguments, items, typical(work), views, writes, in_step=in_step, spare=spare)
            )

    def produce(
        self,
        shape: Sequence[int],
        dtype: DTypeLike,
        reads: Sequence[View],
        emit: Callable[[View, epilogue.Epilogue], None],
    ) -> View:
        """The result of a kernel that can take an epilogue. `emit(out, epilogue)` is called after fusion.

        `out` is contiguous and overlaps nothing that is read. `reads` lists every earlier array that `emit`
        uses.
        """
        result = self.empty(shape, dtype)
        if result.size:
            self.add(Producer(emit, reads, [result]))
        return result

    def divisible(self, plan: Callable[..., View], operands: Sequence[View], *ways: Way) -> View:
        """`plan(*operands)`, which could take a large batch in parts, in these ways (`microbatch/`)."""
        first, result = len(self.steps), plan(*operands)
        added = self.steps[first:]
        is_new = any(view.storage is result.storage for step in added for view in step.writes)
        if is_new and not self.ledger and 0 not in result.coalesced().strides:
            self.steps[first:] = [Divisible(plan, operands, result, ways, added)]
        return result

    def callback(self, function: Callable[..., None], reads: Sequence[View], writes: Sequence[View]) -> None:
        """Calls `function(*reads, *writes)` in Python, with NumPy arrays that it must not keep."""
        self.add(Callback(function, reads, writes))

    # Element-wise work.

    def map(self, function: Callable[..., Any], *operands: View) -> Any:
        """Applies an element-wise NumPy function, with broadcasting. Gives a view, or a list of several.

        The function may update operands in place, by `x[...] = ...`.
        """
        results = self.evaluate(lowering.lower(tracer.trace(function, [x.dtype for x in operands])), operands)
        return results[0] if len(results) == 1 else results

    def evaluate(self, formula: Formula, operands: Sequence[View]) -> list[View]:
        """Applies a lowered formula, and gives its results."""
        shape = broadcast_shape(*(operand.shape for operand in operands))
        reads = [operands[i].broadcast_to(shape) for i in formula.inputs_read]
        if formula.updates:
            return self._update(formula, operands, reads, shape)
        # Along an axis where nothing varies, one element is computed and the result is a broadcast view.
        needed = tuple(
            size if any(x.strides[axis] != 0 for x in reads) else int(size > 0)
            for axis, size in enumerate(shape)
        )
        if needed != shape:
            reads = [view._replace(shape=needed) for view in reads]
        order = _memory_order(reads)
        if order:
            reads, needed = [view.transpose(order) for view in reads], tuple(needed[axis] for axis in order)
        results = [self.empty(needed, formula.terms[i].dtype) for i in formula.results]
        self._sweep(formula, reads, results)
        return [(view.transpose(_inverse(order)) if order else view).broadcast_to(shape) for view in results]

    def _update(
        self, formula: Formula, operands: Sequence[View], reads: list[View], shape: tuple[int, ...]
    ) -> list[View]:
        targets = {position: operands[number] for number, position in formula.updates}
        updated = [operands[number] for number, _ in formula.updates]
        if any(view.shape != shape for view in updated):
            raise ValueError(f"Cannot update {updated} with values of shape {shape}.")
        fresh = {i: self.empty(shape, formula.terms[i].dtype) for i in formula.results if i not in targets}
        stored = _with_results(formula, (*(position for _, position in formula.updates), *fresh))
        self._sweep(stored, [self._apart_from(view, updated) for view in reads], [*updated, *fresh.values()])
        return [(targets | fresh)[position] for position in formula.results]

    def _apart_from(self, source: View, targets: Sequence[View]) -> View:
        """`source`, copied if writing the targets could change an element of it before that is read."""
        overlaps = any(x.storage is source.storage and x.coalesced() != source.coalesced() for x in targets)
        return self.copy(source) if overlaps else source

    def _sweep(self, formula: Formula, reads: Sequence[View], writes: Sequence[View]) -> None:
        if writes and (size := writes[0].size):
            self.add(Sweep(formula, size, [x.coalesced() for x in reads], [x.coalesced() for x in writes]))

    # Copies.

    def assign(self, target: View, source: View) -> None:
        """`target[...] = source`, with broadcasting."""
        if source.dtype != target.dtype:
            raise TypeError(f"Cannot assign {source} to {target}.")
        source = self._apart_from(source.broadcast_to(target.shape), [target])
        self._sweep(_copy_formula(source.dtype), [source], [target])

    def assign_together(self, targets: Sequence[View], sources: Sequence[View]) -> None:
        """Assigns each source to its target, all at once: `a, b = b, a` works."""
        overwritten = {target.storage for target in targets}
        sources = [self.copy(source) if source.storage in overwritten else source for source in sources]
        for target, source in zip(targets, sources):
            self.assign(target, source)

    def cast(self, source: View, dtype: DTypeLike) -> View:
        """The same numbers in another dtype."""
        return source if source.dtype == dtype else self.map(lambda x: x.astype(dtype), source)

    def copy(self, source: View) -> View:
        """A contiguous copy."""
        target = self.empty(source.shape, source.dtype)
        self.assign(target, source)
        return target

    def snapshot(self, variable: View) -> View:
        """All of a bound array as it is now. It is really copied only if it is read after a later write."""
        copy = self.shared("snapshot", [variable], lambda: self.copy(variable))
        self.snapshots[copy.storage] = variable.storage
        return copy

    def full(self, shape: Sequence[int], value: Any, dtype: DTypeLike) -> View:
        """A new contiguous array filled with one value, for a kernel to accumulate into."""
        return self.copy(self.constant(value, dtype).broadcast_to(shape))

    def contiguous(self, view: View) -> View:
        """`view` in row-major order, copied only if it is not. Do not write to the result."""
        if view.is_contiguous:
            return whole(view.storage, view.shape)._replace(offset=view.offset)
        known = view.constant
        return self.shared(
            "contiguous", [view], lambda: self.copy(view) if known is None else self.constant(known)
        )

    def reshape(self, view: View, shape: Sequence[int]) -> View:
        """The same elements in another shape, copied only if strides cannot express it."""
        return view.reshaped(shape) or self.reshape(self.contiguous(view), shape)

    def assemble(self, shape: Sequence[int], dtype: DTypeLike) -> View:
        """A temporary that will be assigned in pieces which do not overlap, and is read only after that."""
        result = self.empty(shape, dtype)
        result.storage.is_assembled = True
        return result

    def concatenate(self, pieces: Sequence[View], axis: int) -> View:
        """Joins arrays whose shapes agree except along `axis`."""
        edges = [0, *itertools.accumulate(piece.shape[axis] for piece in pieces)]
        shape = pieces[0].shape
        result = self.assemble((*shape[:axis], edges[-1], *shape[axis + 1 :]), pieces[0].dtype)
        for piece, start in zip(pieces, edges):
            self.assign(result.part(axis, start, piece.shape[axis]), piece)
        return result

    def pad(self, view: View, margins: Sequence[Sequence[int]], value: View | float = 0) -> View:
        """Surrounds an array with a value. `margins` has a (before, after) for each axis."""
        filler = value if isinstance(value, View) else self.constant(value, view.dtype)
        result = self.assemble([size + sum(margin) for size, margin in zip(view.shape, margins)], view.dtype)
        inside = result
        for axis, (size, (before, after)) in enumerate(zip(view.shape, margins)):
            for margin in inside.part(axis, 0, before), inside.part(axis, before + size, after):
                if margin.size != 0:  # An elastic one may still be empty. A fill has no need to ask.
                    source = filler.broadcast_to(margin.shape).coalesced()
                    self.add(Sweep(_copy_formula(view.dtype), margin.size, [source], [margin.coalesced()]))
            inside = inside.part(axis, before, size)
        self.assign(inside, view)
        return result

    # Reductions.

    def reduce(self, ufunc: np.ufunc, view: View, axes: Collection[int], keepdims: bool = False) -> View:
        """Reduces over `axes` (not negative) by np.add, np.multiply, np.maximum or np.minimum."""
        kept = [axis for axis in range(view.ndim) if keepdims or axis not in axes]
        ways: list[Way] = [(axis, kept.index(axis)) for axis in kept if axis not in axes]
        ways += [(axis, None) for axis in axes if ufunc is np.add]
        return self.divisible(lambda x: self._reduce(ufunc, x, axes, keepdims), [view], *ways)

    def _reduce(self, ufunc: np.ufunc, view: View, axes: Collection[int], keepdims: bool) -> View:
        shape = [1 if axis in axes else size for axis, size in enumerate(view.shape)]
        if not view.size:
            result = self.constant(nest.identity(ufunc.__name__, view.dtype), view.dtype).broadcast_to(shape)
        elif order := _memory_order([view]):
            moved = [order.index(axis) for axis in axes]
            result = self._reduce(ufunc, view.transpose(order), moved, True).transpose(_inverse(order))
        else:
            result = self._reduce_runs(ufunc.__name__, view, axes)
        return self.reshape(result, [size for axis, size in enumerate(shape) if keepdims or axis not in axes])

    def _reduce_runs(self, op: str, view: View, axes: Collection[int]) -> View:
        """Reduces each run of neighbouring axes in turn, from the outside in."""
        real_axes = [axis for axis, size in enumerate(view.shape) if size != 1]
        for is_reduced, run in itertools.groupby(real_axes, axes.__contains__):
            if is_reduced:
                first, *_, last = [*run] * 2
                parts = view.shape[:first], view.shape[first : last + 1], view.shape[last + 1 :]
                result = self.empty((*parts[0], *[1] * len(parts[1]), *parts[2]), view.dtype)
                self.reduce_into(result, Reduction(op, *map(math.prod, parts)), view)
                view = result
        return view

    def reduce_into(self, result: View, reduction: Reduction, source: View) -> None:
        """Adds the sweep of one reduction, whose result is contiguous."""
        _, blocks, length, kept = reduction
        target = View(result.storage, (blocks, length, kept), (kept, 0, 1), result.offset).coalesced()
        sweep = Sweep(_copy_formula(source.dtype), source.size, [source.coalesced()], [target], reduction)
        if not Group.of(0, sweep).has_loop_nest():
            sweep.reads = [self.copy(source).coalesced()]
        self.add(sweep)


@functools.lru_cache(maxsize=4096)
def _with_results(formula: Formula, results: tuple[int, ...]) -> Formula:
    return Formula.of(formula.terms, results)
