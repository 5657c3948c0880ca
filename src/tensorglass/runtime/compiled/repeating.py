"""Goes round a loop that could not be unrolled, with one tape for each iteration and nothing else in between.

The body is traced as if the condition held. The tape starts by testing that, and ends by putting the new
values of the loop's variables in place of the old, so it can simply be played again. When the test fails
nothing has changed yet, and the interpreter runs that last iteration, which leaves the loop.
"""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from tensorglass.jit.executable import Frame, KernelFailure
from tensorglass.jit.steps import Callback
from tensorglass.jit.views import View
from tensorglass.runtime.compiled.rules.checks import fail_unless
from tensorglass.runtime.compiled.stretch import Stretch, Watch
from tensorglass.runtime.compiled.trace import Stuck, Trace
from tensorglass.runtime.compiled.tracing import trace_from
from tensorglass.runtime.interpreter import CONTROL, Instruction, Values
from tensorglass.runtime.nodes import NEXT_ITERATIONS, Edge, Node
from tensorglass.runtime.schedule import Loop

# After this many, the variables' locks are let go and the guards are looked at again.
_ITERATIONS_AT_A_TIME = 4096


def carried_slots(loop: Loop, slots: dict[Edge, int]) -> list[int]:
    """The slots in which one iteration leaves something for the next."""
    return [slots[Edge(node, port)] for node in loop.nodes_of(NEXT_ITERATIONS) for port in (0, CONTROL)]


class Repeater(Stretch):
    """A whole loop body, traced from a run that is between two iterations. Raises `Stuck`."""

    def __init__(
        self,
        trace: Trace,
        loop: Loop,
        body: Sequence[Instruction],
        slots: dict[Edge, int],
        branch_threads: int,
    ) -> None:
        before = {slot: trace.changing(slot) for slot in carried_slots(loop, slots)}
        self._trace_body(trace, body, slots)
        self._updated = {slot: old for slot, old in before.items() if not _is_same(trace[slot], old)}
        _carry_over(trace, self._updated)
        super().__init__(trace, (), branch_threads)

    def _trace_body(self, trace: Trace, body: Sequence[Instruction], slots: dict[Edge, int]) -> None:
        tests = [
            (i, x.step) for i, x in enumerate(body) if isinstance(x.step, Node) and x.step.type == "LoopCond"
        ]
        if len(tests) != 1:
            raise Stuck("it has no single condition")
        ((position, condition),) = tests
        _trace_all(trace, body[: position + 1], 0)
        if _changes_variables(trace) or any(isinstance(step, Callback) for step in trace.program.steps):
            raise Stuck("its condition may have an effect")
        slot = slots[Edge(condition, 0)]
        if type(trace[slot]) not in (View, np.ndarray) or trace[slot].ndim:
            raise Stuck("its condition is not a scalar")
        trace.program.call(fail_unless(), trace.view(trace[slot]))
        self._test, trace[slot] = trace.program.steps[-1], np.array(True)
        _trace_all(trace, body, position + 1)
        if trace.draws or (trace.answers and _changes_variables(trace)):
            raise Stuck("something must be worked out again for each iteration")

    def is_staged(self, view: View) -> bool:
        return view not in self._updated.values() and super().is_staged(view)

    def repeat(self, values: Values) -> None:
        """Takes a run on by any number of whole iterations."""
        for slot in self._updated:
            values[slot] = np.array(values[slot], order="C")  # Something else may hold the old array.
        self.run(values)

    def _play(self, frame: Frame, watch: Watch | None) -> None:
        try:
            for _ in range(_ITERATIONS_AT_A_TIME):
                frame.run(self._check_interrupts)
                self._check_interrupts()
        except KernelFailure as failure:
            if failure.call is not self._test:
                raise self._reference_error(frame, failure.call) from None


def _trace_all(trace: Trace, instructions: Sequence[Instruction], start: int) -> None:
    traced = trace_from(trace, instructions, start)
    if traced.stop < len(instructions):
        raise Stuck(traced.reason)


def _changes_variables(trace: Trace) -> bool:
    return any(storage.version for storage in trace.variables)


def _is_same(new: object, old: object) -> bool:
    return new is old or (type(new) is type(old) is View and new == old)


def _carry_over(trace: Trace, olds: dict[int, View]) -> None:
    """Overwrites each old value with the new one."""
    news = [trace.view(trace[slot]) for slot in olds]
    for old, new in zip(olds.values(), news):
        is_alike = type(old) is View and (old.shape, old.dtype) == (new.shape, new.dtype)
        if not is_alike or old.storage in trace.variables or new.storage in trace.variables:
            raise Stuck("a value changes its shape, or is a variable's own memory")
    trace.program.assign_together([*olds.values()], news)
