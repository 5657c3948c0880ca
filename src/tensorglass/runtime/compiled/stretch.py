"""A compiled stretch: how values get from a run's slots into machine code, and its results back."""

from __future__ import annotations

import contextlib
import weakref
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np

from tensorglass.graph import errors
from tensorglass.graph.binding import boxed
from tensorglass.graph.pages import HUGE_PAGE, aligned_empty, lasting_empty
from tensorglass.graph.state import Cell, Host, check_interrupts
from tensorglass.jit.elastic import is_same, most, name_for
from tensorglass.jit.executable import Executable, Frame, KernelFailure
from tensorglass.jit.steps import Call, Finished
from tensorglass.jit.views import Shape, Storage, View
from tensorglass.ops.random.philox import Position
from tensorglass.runtime.compiled.trace import Opaque, SizeTensor, Trace, cell_in
from tensorglass.runtime.interpreter import Values, kernel_of

# Is told of each step once it has run, with the frame and when the step began and ended.
Watch = Callable[[Frame, Finished, float, float], None]

# Copying this many bytes is quicker than binding an array.
_SMALL = 8192

# No arena is in use between stretches, so all the stretches of a session share them: one for each busy
# thread.
_arenas: weakref.WeakKeyDictionary[Host, list[np.ndarray]] = weakref.WeakKeyDictionary()


class Workspace:
    """A frame, with its variables bound for good and a fixed place for each small input and output."""

    def __init__(self, stretch: Stretch) -> None:
        self.frame = Frame(stretch.executable)
        for storage, array in stretch.variables.items():
            self.frame.bind(storage, array)
        self.inputs = [
            (slot, self._staging(view)) for slot, view in stretch.inputs if stretch.is_staged(view)
        ]
        self.outputs = [self._staging(view) for view in stretch.outputs if stretch.is_staged(view)]
        self._positions = [(stream, self._staging(view)) for stream, _, view in stretch.draws]
        self.counts: Sequence[int] = ()  # The blocks that each draw takes in this run.
        self.has_own_arena = most(stretch.executable.arena_size) <= 8 * _SMALL
        if self.has_own_arena:
            self.frame.use_arena(aligned_empty(stretch.executable.arena_size))

    def _staging(self, view: View) -> np.ndarray:
        array = aligned_empty(view.shape, view.dtype)
        self.frame.bind(view.storage, array)
        return array

    def reserve_draws(self) -> list[Position]:
        """Tells each random op where in its stream to start."""
        starts = [stream.reserve(blocks) for (stream, _), blocks in zip(self._positions, self.counts)]
        for (_, words), (key, counter) in zip(self._positions, starts):
            words[0], (words[2], words[1]) = key, divmod(counter, 2**64)
        return starts

    def return_draws(self, starts: Sequence[Position]) -> None:
        """Undoes `reserve_draws`."""
        for (stream, _), start, blocks in reversed(list(zip(self._positions, starts, self.counts))):
            stream.give_back(start, blocks)


class Stretch:
    """Machine code for the instructions that a trace went through. `wanted` are the slots read after them."""

    def __init__(self, trace: Trace, wanted: Iterable[int], branch_threads: int) -> None:
        self.host = trace.host
        self._cells = {shadow: cell for cell, shadow in trace.shadows.items()}
        self.variables: dict[Storage, np.ndarray] = {
            trace.view(shadow).storage: cell.read()
            for shadow, cell in self._cells.items()
            if shadow.value is not None
        }
        self.locks = sorted((self._cells[shadow].lock for shadow in trace.locked), key=id)
        self.draws, self.log, self._explanations = trace.draws, trace.log, trace.explanations
        self.rolled = trace.rolled
        self.fixed: dict[int, Any] = {}  # Slots that get the same value at every run.
        self.moved: dict[int, int] = {}  # Slots that get what another slot held.
        computed = self._sort_results(trace, wanted)
        self.outputs = sorted(dict.fromkeys(computed.values()), key=lambda view: not self.is_staged(view))
        numbers = {view: number for number, view in enumerate(self.outputs)}
        self.computed = {slot: numbers[view] for slot, view in computed.items()}  # Slots that get an output.
        self.executable = Executable(trace.program, self.outputs, branch_threads)
        self.elided, self.rewritten = trace.program.elided, trace.program.rewritten
        used = {view.storage for step in self.executable.steps for view in step.reads} - set(self.variables)
        self.inputs = [(slot, x) for slot, x in trace.inputs.items() if type(x) is View and x.storage in used]
        self._large_inputs = [(slot, view) for slot, view in self.inputs if not self.is_staged(view)]
        self._large_outputs = [view for view in self.outputs if not self.is_staged(view)]
        self._arenas = _arenas.setdefault(self.host, [])
        self._idle: list[Workspace] = []
        # What a run needs to know of sizes. If they are elastic, it finds the same in its solution.
        self._sizes = tuple(x.shape for x in self._large_outputs), tuple(count for _, count, _ in self.draws)
        self._sizes_name = name_for(trace.givens.ledger, self._sizes) if trace.givens else ""
        self._solve = trace.givens and trace.givens.solve

    def is_staged(self, view: View) -> bool:
        """Whether an input or an output is copied to or from a fixed place, rather than bound at each run."""
        return view.is_fixed and view.storage.nbytes <= _SMALL

    def _sort_results(self, trace: Trace, wanted: Iterable[int]) -> dict[int, View]:
        sources = {value: slot for slot, value in trace.inputs.items() if type(value) is View}
        owned: dict[View, View] = {}
        computed = {}
        for slot in wanted:
            value = trace.simplified(trace[slot])
            if shadow := cell_in(value):
                self.fixed[slot] = self._cells[shadow] if value is shadow else boxed(self._cells[shadow])
            elif type(value) is Opaque:
                self.moved[slot] = value.slot
            elif type(value) is SizeTensor:
                computed[slot] = _in_own_memory(trace, trace.view(value))
            elif type(value) is not View:
                self.fixed[slot] = value
            elif value.storage in self.variables and value.is_fixed:
                array = self.variables[value.storage]
                self.fixed[slot] = array if value == trace.variables[value.storage] else value.over(array)
            elif value in sources:
                self.moved[slot] = sources[value]
            else:
                computed[slot] = owned[value] = owned.get(value) or _in_own_memory(trace, value)
        return computed

    def run(self, values: Values, watch: Watch | None = None) -> list[np.ndarray]:
        """Gives a new array for each of `outputs`."""
        try:
            workspace = self._idle.pop()
        except IndexError:
            workspace = Workspace(self)
        for slot, staging in workspace.inputs:
            staging[...] = values[slot]
        shapes, workspace.counts = self._sizes
        if self._solve and (solution := self._solve(values)):
            workspace.frame.resize(solution)
            shapes, workspace.counts = solution[self._sizes_name]
        if workspace.has_own_arena and not (self._large_inputs or self._large_outputs or self.locks):
            self._play(workspace, values, watch)
            results = [staging.copy() for staging in workspace.outputs]
        else:
            large = self._run_with_large_arrays(workspace, values, shapes, watch)
            results = [staging.copy() for staging in workspace.outputs] + large
        self._idle.append(workspace)
        return results

    def _run_with_large_arrays(
        self, workspace: Workspace, values: Values, shapes: Sequence[Shape], watch: Watch | None
    ) -> list[np.ndarray]:
        frame, arena = workspace.frame, None
        try:
            results = [aligned_empty(shape, x.storage.dtype) for shape, x in zip(shapes, self._large_outputs)]
            if not workspace.has_own_arena:
                frame.use_arena(arena := self._borrow_arena(frame.arena_size))
        except (MemoryError, ValueError) as failure:
            raise errors.ResourceExhaustedError.because(
                f"there is not enough memory for this run: {failure}"
            ) from None
        for view, array in zip(self._large_outputs, results):
            frame.bind(view.storage, array)
        for slot, view in self._large_inputs:
            frame.bind(view.storage, np.ascontiguousarray(values[slot]))
        if self.locks:
            with contextlib.ExitStack() as held:
                for lock in self.locks:
                    held.enter_context(lock)
                self._play(workspace, values, watch)
        else:
            self._play(workspace, values, watch)
        for view in self._large_outputs:
            del frame.bound[view.storage]
        for _, view in self._large_inputs:
            del frame.bound[view.storage]
        if arena is not None:
            frame.arena = None
            self._arenas.append(arena)
        return results

    def _borrow_arena(self, size: int) -> np.ndarray:
        with contextlib.suppress(IndexError):
            if (arena := self._arenas.pop()).size >= size:
                return arena
            del arena
        return lasting_empty(size if size < HUGE_PAGE // 4 else size + -size % HUGE_PAGE)

    def _play(self, workspace: Workspace, values: Values, watch: Watch | None) -> None:
        frame = workspace.frame
        if self.draws:
            workspace.reserve_draws()
        try:
            if watch is None:
                frame.run(self._check_interrupts)
                return
            for timed in frame.run_stepwise():
                watch(frame, *timed)
                self._check_interrupts()
        except KernelFailure as failure:
            raise self._reference_error(frame, failure.call) from None

    def _check_interrupts(self) -> None:
        check_interrupts(self.host)

    def _reference_error(self, frame: Frame, call: Call) -> Exception:
        """What the op's NumPy kernel raises for the inputs that its machine code refused."""
        node, operands = self._explanations[call]
        kept = iter(call.reads[len(call.reads) - sum(type(value) is View for value in operands) :])
        inputs: list[Any] = [frame.array(next(kept)).copy() if type(x) is View else x for x in operands]
        for i, dtype in enumerate(node.definition.signature.input_dtypes(node.attrs)):
            if dtype.is_ref or dtype.kind == "h":
                cell = Cell(node.inputs[i].node.name)
                cell.value = inputs[i]
                inputs[i] = cell if dtype.is_ref else boxed(cell)
        try:
            kernel_of(node, self.host)(*inputs)
        except Exception as failure:
            return errors.as_op_error(failure, node.source)
        return errors.InternalError(
            None, node.source, "the compiled kernel refused what its reference accepts"
        )


def _in_own_memory(trace: Trace, view: View) -> View:
    """A result in a storage that is bound to a new array at each run, so that it outlives the arena."""
    storage = view.storage
    if (
        storage.is_bound
        or storage.constant is not None
        or not view.is_contiguous
        or not is_same(view.size, storage.size)
    ):
        view = trace.program.copy(view)
    view.storage.is_bound = True
    return view
