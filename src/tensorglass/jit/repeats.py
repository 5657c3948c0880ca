"""Builds a loop within a program: steps that are traced once, and run for an elastic number of turns."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from tensorglass.jit import elastic
from tensorglass.jit.kernel import KernelBuilder, kernel
from tensorglass.jit.ledger import Ledger
from tensorglass.jit.steps import Call, Callback, Repeat, Step
from tensorglass.jit.views import Storage, View

if TYPE_CHECKING:
    import numpy as np

    from tensorglass.jit.program import Program


@kernel
def store_integer(k: KernelBuilder, dtype: np.dtype) -> None:
    out, number = k.output(dtype), k.integer()
    out[0] = number.astype(dtype)


def scalar(program: Program, number: int, dtype: np.dtype) -> View:
    """A number that may depend on the turn, as an array."""
    result = program.empty((), dtype)
    program.call(store_integer(dtype), result, number)
    return result


class OpenLoop:
    """The loop that a program's new steps go into. `turn` counts from 0, and views may move along with it."""

    def __init__(self, program: Program, ledger: Ledger, may_update: bool = False) -> None:
        self.program, self.ledger, self.may_update = program, ledger, may_update
        self.name = ledger.new_turn()
        self.turn: Any = elastic.named(ledger, self.name)
        self.carried: set[Storage] = set()  # What one turn leaves for the next.
        self._varying: set[Storage] = set()
        self._outer_steps, program.steps = program.steps, []
        program.loop = self

    @property
    def count(self) -> Any:
        """The number of turns, or None until the loop's condition has been traced."""
        return self.ledger.turns[self.name]

    def settle_count(self, count: int) -> None:
        self.ledger.turns[self.name] = count

    @contextlib.contextmanager
    def outside(self) -> Iterator[None]:
        """Steps that are added within this come before the loop."""
        program, inner_steps = self.program, self.program.steps
        program.steps, program.loop = self._outer_steps, None
        try:
            yield
        finally:
            program.steps, program.loop = inner_steps, self

    def carry(self, first: View) -> View:
        """An array that starts as a copy, and that each turn may overwrite."""
        with self.outside():
            copy = self.program.copy(first)
        self.carried.add(copy.storage)
        self._varying.add(copy.storage)
        return copy

    def varies(self, view: View) -> bool:
        """Whether a view may show other numbers in another turn, by the steps so far."""
        return view.storage in self._varying or elastic.has_turn(view.offset)

    def is_overwritten(self, view: View) -> bool:
        return view.storage in self._varying

    def note(self, step: Step) -> bool:
        """Takes in a step, and tells whether it has to run in each turn."""
        views = *step.reads, *step.writes
        if any(elastic.has_turn(*view.shape, *view.strides) for view in views):
            raise TypeError("an array changes its shape from turn to turn")
        if not self.may_update and any(view.storage.is_bound for view in step.writes):
            raise TypeError("it updates a variable")  # What was made from the variable would go stale.
        is_counting = isinstance(step, Call) and elastic.has_turn(*step.arguments)
        if is_counting or isinstance(step, Callback) or any(map(self.varies, views)):
            self._varying.update(view.storage for view in step.writes)
            return True
        return False

    def abandon(self) -> None:
        self.program.steps, self.program.loop = self._outer_steps, None

    def close(self) -> None:
        """Ends the loop. What is the same in every turn, such as packing weights, goes before it."""
        steps, known = self.program.steps, -1
        while known < len(self._varying):  # A later step can show that an earlier one's result varies.
            known, repeated = len(self._varying), [step for step in steps if self.note(step)]
        self.abandon()
        inside = set(repeated)
        self.program.steps += [step for step in steps if step not in inside]
        self.program.steps.append(Repeat(self.name, repeated, self.carried))
