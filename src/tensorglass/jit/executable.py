"""A finished program, ready to run: machine code, tapes and a memory plan."""

from __future__ import annotations

import collections
import ctypes
import functools
import time
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple, cast

import numpy as np

from tensorglass.graph.pages import address_of, aligned_empty, lasting_empty
from tensorglass.jit import branches, memory, pool, tape
from tensorglass.jit.elastic import Elastic, at_turn, name_for, resolved
from tensorglass.jit.ledger import Ledger, Solution
from tensorglass.jit.program import Program
from tensorglass.jit.steps import Call, Callback, Finished, Fork, Repeat
from tensorglass.jit.tape import Tape
from tensorglass.jit.views import Storage, View

# A tape ends after about this many operations, so that Python gets to see Ctrl-C and timeouts.
_WORK_PER_TAPE = 4 * 10**9


class KernelFailure(Exception):
    """A kernel met a bad value. The frame still holds what `call` was given."""

    def __init__(self, call: Call) -> None:
        super().__init__(f"The kernel {call.kernel.name} met a bad value.")
        self.call = call


class Turns(NamedTuple):
    """The stages of a loop. After each turn, the slots that depend on it move on."""

    turn: str
    stages: Sequence[Stage]


Stage = Tape | Callback | Turns


class Executable:
    """Never changes, so many threads can run it at once, each with a `Frame` of its own."""

    def __init__(self, program: Program, outputs: Sequence[View], branch_threads: int = 1) -> None:
        kept = dict.fromkeys(view.storage for view in outputs)
        self.threads = program.threads
        is_shared = functools.partial(tape.is_shared, threads=self.threads)
        is_elastic = bool(program.ledger)
        finished = program.finish(kept)
        order = list(branches.forked(finished, is_shared) if branch_threads > 1 else finished)
        self.steps = [step for x in order for step in (x.calls if isinstance(x, Fork) else [x])]
        self.offsets, self.arena_size = memory.plan(order, kept)
        self.slots: dict[Storage, int] = {}
        places = {storage: (tape.ARENA_SLOT, offset) for storage, offset in self.offsets.items()}
        self.flat_steps = [step for x in self.steps for step in (x.steps if isinstance(x, Repeat) else [x])]
        calls = [step for step in self.flat_steps if isinstance(step, Call)]
        for storage in dict.fromkeys(view.storage for call in calls for view in call.reads):
            if storage.constant is not None:
                storage.constant = aligned(storage.constant)
                places[storage] = tape.ZERO_SLOT, address_of(storage.constant)
            elif storage.is_bound:
                self.slots[storage] = tape.FIRST_BOUND_SLOT + len(self.slots)
                places[storage] = self.slots[storage], 0
        self.places = tape.Places(places, tape.FIRST_BOUND_SLOT + len(self.slots))
        self.pools: list[tuple[int, int]] = []  # The slot and the size of each thread pool that is used.
        if any(map(is_shared, calls)):
            self.pools.append((tape.CALL_POOL_SLOT, self.threads))
        if len(order) < len(self.steps):
            self.pools.append((tape.FORK_POOL_SLOT, branch_threads))
        self.stages = list(self._stages(order, _WORK_PER_TAPE))
        self.tables = program.tables
        if program.ledger:
            self._enter_shifts(program.ledger)
        # A ledger that only counts the turns of a loop has the same solution in every run.
        self.solution = program.ledger.solver()() if program.ledger and not is_elastic else None

    def _enter_shifts(self, ledger: Ledger) -> None:
        """Has the ledger work out each elastic offset, and how far it moves in a turn of each loop."""
        self.shifted_slots = np.array([slot for slot, _ in self.places.shifted], np.intp)
        shifts, loops = [x for _, x in self.places.shifted], {}
        for turn, count in ledger.turns.items():
            starts = [at_turn(shift, turn, 0) for shift in shifts]
            moves = [0 if x is start else at_turn(x, turn, 1) - start for x, start in zip(shifts, starts)]
            shifts, loops[turn] = starts, name_for(ledger, (count or 0, *moves))
        self.shifts, self.loops = name_for(ledger, (self.arena_size, *shifts)), loops

    def _stages(self, order: Sequence[Finished | Fork], work_per_tape: int) -> Iterator[Stage]:
        calls: list[Call | Fork] = []
        work = 0
        for step in order:
            if calls and (isinstance(step, Callback | Repeat) or work >= work_per_tape):
                yield Tape(calls, self.places, self.threads)
                calls, work = [], 0
            if isinstance(step, Callback):
                yield step
            elif isinstance(step, Repeat):
                yield Turns(step.turn, list(self._stages(step.steps, _WORK_PER_TAPE)))
            else:
                calls.append(step)
                work += step.work
        if calls:
            yield Tape(calls, self.places, self.threads)

    @functools.cached_property
    def single_steps(self) -> list[Stage]:
        """A stage for each step, for timing them."""
        return list(self._stages(self.steps, 0))


def aligned(array: np.ndarray) -> np.ndarray:
    """A contiguous array that starts on a cache line, copied if it does not and is large enough to matter."""
    if array.nbytes < 256 or address_of(array) % 64 == 0:
        return array
    copy = aligned_empty(array.shape, array.dtype)
    copy[...] = array
    return copy


class Frame:
    """The memory of one run at a time: an arena, and the arrays that stand for the bound storages."""

    def __init__(self, executable: Executable) -> None:
        self.executable = executable
        self.arena: np.ndarray | None = None
        self.bound: dict[Storage, np.ndarray] = {}
        self.solution: Solution = {}
        self._sizes: dict[Elastic, int] = {}  # Those that have been worked out from it.
        self._turns: Solution = {}  # The one that each loop has reached.
        self.arena_size = executable.arena_size
        self._slots = (ctypes.c_int64 * (executable.places.first_shifted + len(executable.places.shifted)))()
        self._slots[tape.SLOTS_SLOT] = ctypes.addressof(self._slots)
        self._words = np.ctypeslib.as_array(self._slots)
        if executable.solution:
            self.resize(executable.solution)

    def resize(self, solution: Solution) -> None:
        """Takes the sizes of the next run, if the program is elastic. That comes before all else."""
        if solution is not self.solution:
            self.solution, (self.arena_size, *shifts) = solution, solution[self.executable.shifts]
            self._shifts, self._sizes = np.array(shifts, np.int64), {}
            for name, storage in self.executable.tables.items():
                self.point(storage, solution[name])

    def use_arena(self, arena: np.ndarray) -> None:
        """Supplies the bytes for temporaries. Between runs they hold nothing of value."""
        if arena.nbytes < self.arena_size:
            raise ValueError("The arena is too small.")
        self.arena, self._slots[tape.ARENA_SLOT] = arena, address_of(arena)

    def bind(self, storage: Storage, array: np.ndarray) -> None:
        """Supplies a bound storage. Machine code will trust its size, so that is checked here."""
        size = storage.size
        if type(size) is Elastic:
            size = self._sizes.get(size) or self._sizes.setdefault(size, size.value_in(self.solution))
        if array.size != size or array.dtype != storage.dtype or not array.flags.c_contiguous:
            raise ValueError(f"Expected {size} contiguous {storage.dtype}, not {array.dtype}{array.shape}.")
        self.point(storage, array)

    def point(self, storage: Storage, array: np.ndarray) -> None:
        """`bind`, for an array that is known to be right."""
        self.bound[storage] = array
        if slot := self.executable.slots.get(storage):
            self._slots[slot] = address_of(array)

    def array(self, view: View) -> np.ndarray:
        """A view's memory in this frame. It is not a copy."""
        if self.solution:
            view = resolved(view, collections.ChainMap(self._turns, self.solution))
        storage = view.storage
        if storage.constant is not None:
            return view.over(storage.constant)
        if storage.is_bound:
            return view.over(self.bound[storage])
        assert self.arena is not None
        return view.over(self.arena, resolved(self.executable.offsets[storage], self.solution))

    def run(self, between_stages: Callable[[], None] | None = None) -> None:
        """Runs the program. Every bound storage must have been supplied."""
        executable = self.executable
        if executable.pools or self.solution:
            self._fill_slots()
        if len(executable.stages) == 1:
            self._run_stage(executable.stages[0], between_stages)
            return
        for stage in executable.stages:
            self._run_stage(stage, between_stages)
            if between_stages:
                between_stages()

    def run_stepwise(self) -> Iterator[tuple[Finished, float, float]]:
        """Runs the program a step at a time. Gives each step once it has run, and when it began and ended."""
        self._fill_slots()
        for step, stage in zip(self.executable.steps, self.executable.single_steps):
            began = time.perf_counter()
            self._run_stage(stage)
            yield step, began, time.perf_counter()

    def run_timed(self) -> list[float]:
        """The seconds that each step takes."""
        return [ended - began for _, began, ended in self.run_stepwise()]

    def _fill_slots(self) -> None:
        """Those that follow from others, and the pools, because a forked child starts its own."""
        executable = self.executable
        for slot, threads in executable.pools:
            self._slots[slot] = pool.address(threads)
        if self.solution:
            shifted = self._words[executable.places.first_shifted :]
            np.add(self._words[executable.shifted_slots], self._shifts, shifted)

    def _run_stage(self, stage: Stage, between_turns: Callable[[], None] | None = None) -> None:
        if isinstance(stage, Tape):
            if failed := stage.play(stage.address, self._slots):
                raise KernelFailure(cast(Call, stage.steps[failed - 1]))  # Nothing in a fork can fail.
        elif isinstance(stage, Callback):
            stage.function(*map(self.array, stage.reads), *map(self.array, stage.writes))
        else:
            self._go_round(stage, between_turns)

    def _go_round(self, loop: Turns, between_turns: Callable[[], None] | None) -> None:
        numbers = np.array(self.solution[self.executable.loops[loop.turn]], np.int64)
        shifted, moves = self._words[self.executable.places.first_shifted :], numbers[1:]
        for self._turns[loop.turn] in range(numbers[0]):
            for stage in loop.stages:
                self._run_stage(stage)
            shifted += moves
            if between_turns:
                between_turns()


class Compiled:
    """`build(program, *views)` made into a function of NumPy arrays, for tests and experiments.

    It is compiled for the shapes and dtypes of `examples`. Those at the positions in `constants` are built
    in.
    """

    def __init__(
        self,
        build: Callable[..., object],
        *examples: np.ndarray,
        constants: Sequence[int] = (),
        threads: int = 1,
    ) -> None:
        program = Program(threads)
        self._inputs = [
            program.constant(x) if i in constants else program.bound(x.shape, x.dtype)
            for i, x in enumerate(examples)
        ]
        results = build(program, *self._inputs)
        if not isinstance(results, View | list | tuple):
            raise NotImplementedError("The function declined these inputs.")
        self._is_single = isinstance(results, View)
        self._outputs: Sequence[View] = [results] if isinstance(results, View) else results
        self.frame = Frame(Executable(program, self._outputs))
        self.frame.use_arena(lasting_empty(self.frame.executable.arena_size))

    def __call__(self, *arrays: np.ndarray) -> np.ndarray | list[np.ndarray]:
        for view, array in zip(self._inputs, arrays, strict=True):
            if view.storage.is_bound:
                self.frame.bind(view.storage, np.asarray(array, order="C"))
        self.frame.run()
        results = [self.frame.array(view).copy() for view in self._outputs]
        return results[0] if self._is_single else results
