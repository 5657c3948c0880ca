"""Goes round a loop that could not be unrolled, with one tape for each turn and little else in between.

The body is traced as if the condition held (`speculation.py`). The tape starts by testing that, and ends by
putting the new values of the loop's variables in place of the old, so it can simply be played again. When a
test fails nothing has changed yet, and the interpreter runs that turn. So it does the last, which leaves.
"""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from tensorglass.graph import errors
from tensorglass.jit.executable import Frame, KernelFailure
from tensorglass.jit.views import View
from tensorglass.runtime.compiled.speculation import Speculation
from tensorglass.runtime.compiled.stretch import Stretch, Watch, Workspace
from tensorglass.runtime.compiled.trace import Stuck, Trace
from tensorglass.runtime.compiled.tracing import trace_from
from tensorglass.runtime.interpreter import CONTROL, Instruction, Values
from tensorglass.runtime.nodes import NEXT_ITERATIONS, Edge
from tensorglass.runtime.schedule import Loop

# After this many, the variables' locks are let go and the guards are looked at again.
_TURNS_AT_A_TIME = 4096

# Starting costs about what a turn saves. A tape that has used up its credit is tried only now and then.
_MOST_CREDIT, _TRIED_EVERY = 32, 13


def carried_slots(loop: Loop, slots: dict[Edge, int]) -> list[int]:
    """The slots in which one turn leaves something for the next."""
    return [slots[Edge(node, port)] for node in loop.nodes_of(NEXT_ITERATIONS) for port in (0, CONTROL)]


def peeked_slots(loop: Loop, slots: dict[Edge, int]) -> list[int]:
    """Those that get what a container holds."""
    return [slots[Edge(node, 0)] for node in loop.nodes_of(frozenset(["StackPopV2", "TensorArrayReadV3"]))]


class Repeater(Stretch):
    """A whole loop body, traced from a run that has just interpreted a turn. Raises `Stuck`."""

    def __init__(
        self,
        trace: Trace,
        loop: Loop,
        body: Sequence[Instruction],
        slots: dict[Edge, int],
        branch_threads: int,
    ) -> None:
        before = {slot: trace.changing(slot) for slot in carried_slots(loop, slots)}
        trace.speculation = speculation = Speculation(trace, slots)
        if (traced := trace_from(trace, body, 0)).stop < len(body):
            raise Stuck(traced.reason)
        if trace.answers and trace.has_updated_variables:
            raise Stuck("something must be worked out again for each turn")
        self._tests, self._peeks, self._commits = speculation.tests, speculation.peeks, speculation.commits
        self._updated = {slot: old for slot, old in before.items() if not _is_same(trace[slot], old)}
        self._peeked = {x.slot: trace.inputs[x.slot] for x in self._peeks if not x.is_steady}
        wanted = [slot for commit in self._commits for slot in commit.slots]
        _carry_over(trace, self._updated, wanted)
        super().__init__(trace, wanted, branch_threads)
        self._rebound = [(slot, view.storage) for slot, view in self.inputs if slot in self._peeked]
        self.credit, self._chances = _MOST_CREDIT, 0

    def is_staged(self, view: View) -> bool:
        return view not in (*self._updated.values(), *self._peeked.values()) and super().is_staged(view)

    def repeat(self, values: Values) -> None:
        """Takes a run on by any number of whole turns."""
        self._chances += 1
        if self.credit > 0 or self._chances % _TRIED_EVERY == 0:
            for slot in self._updated:
                values[slot] = np.array(values[slot], order="C")  # Something else may hold the old array.
            self.run(values)

    def _play(self, workspace: Workspace, values: Values, watch: Watch | None) -> None:
        turns = 0
        while turns < _TURNS_AT_A_TIME and self._take_turn(workspace, values):
            turns += 1
            self._check_interrupts()
        self.credit = min(max(self.credit + turns - 1, 0), _MOST_CREDIT)

    def _take_turn(self, workspace: Workspace, values: Values) -> bool:
        frame = workspace.frame
        if self._peeks and not self._peek(frame, values):
            return False
        starts = workspace.reserve_draws() if self.draws else ()
        try:
            frame.run(self._check_interrupts)
        except KernelFailure as failure:
            if failure.call not in self._tests:
                raise self._reference_error(frame, failure.call) from None
            workspace.return_draws(starts)
            return False
        if self._commits:
            self._commit(frame, values)
        return True

    def _peek(self, frame: Frame, values: Values) -> bool:
        """Whether the containers hold arrays like those of the last turn."""
        for slot, look, is_steady in self._peeks:
            new, old = look(values), values[slot]
            if type(new) is not np.ndarray or new.shape != old.shape or new.dtype != old.dtype:
                return False
            if is_steady and new.tobytes() != old.tobytes():
                return False
            values[slot] = new
        for slot, storage in self._rebound:
            frame.point(storage, np.ascontiguousarray(values[slot]))
        return True

    def _commit(self, frame: Frame, values: Values) -> None:
        given = self.fixed | {slot: values[source] for slot, source in self.moved.items()}
        outputs = [frame.bound[view.storage].copy() for view in self.outputs]
        given |= {slot: outputs[number] for slot, number in self.computed.items()}
        for node, kernel, handle_slot, slots in self._commits:
            try:
                kernel(values[handle_slot].item(), *map(given.__getitem__, slots))
            except Exception as failure:
                raise errors.as_op_error(failure, node.source) from None


def _is_same(new: object, old: object) -> bool:
    return new is old or (type(new) is type(old) is View and new == old)


def _carry_over(trace: Trace, olds: dict[int, View], wanted: Sequence[int]) -> None:
    """Overwrites each old value with the new one. The `wanted` slots keep what they have."""
    news = [trace.view(trace[slot]) for slot in olds]
    for old, new in zip(olds.values(), news):
        is_alike = type(old) is View and (old.shape, old.dtype) == (new.shape, new.dtype)
        if not is_alike or old.storage in trace.variables or new.storage in trace.variables:
            raise Stuck("a value changes its shape, or is a variable's own memory")
    overwritten = {old.storage for old in olds.values()}
    for slot in wanted:
        if type(trace[slot]) is View and trace[slot].storage in overwritten:
            trace[slot] = trace.program.copy(trace[slot])
    trace.program.assign_together([*olds.values()], news)
