"""Runs the turns of a loop that the interpreter drives: many at once by a `Repeater`, or one in stretches."""

from __future__ import annotations

from typing import TYPE_CHECKING, cast

from tensorglass.runtime import collector
from tensorglass.runtime.compiled import repeating
from tensorglass.runtime.compiled.blocks import TURNS_AMID_CHANGE, Block
from tensorglass.runtime.compiled.changing import Changes
from tensorglass.runtime.compiled.repeating import Repeater
from tensorglass.runtime.compiled.sites import Site
from tensorglass.runtime.compiled.trace import Stuck
from tensorglass.runtime.compiled.variants import Probe, variant_from
from tensorglass.runtime.interpreter import DEAD, Instruction, Values, execute
from tensorglass.runtime.schedule import Loop

if TYPE_CHECKING:
    from tensorglass.runtime.compiled.compiler import Compiler

_ATTEMPTS = 3  # To make a repeater. One may fail, or be of no use, because its example was an odd turn.


class Body(Block):
    """The body of a loop that was not unrolled."""

    loop: Loop

    def __init__(self, compiler: Compiler, loop: Loop, instructions: list[Instruction]) -> None:
        super().__init__(compiler, loop, instructions)
        self._carried = repeating.carried_slots(loop, compiler.interpreter.slots)
        self._watched = [
            *self.layout.live_slots(0),
            *repeating.peeked_slots(loop, compiler.interpreter.slots),
        ]
        self.repeaters = Site(self._watched)
        may_repeat = self._carried and not self._hopeless and not compiler.is_checking
        self._attempts_left = _ATTEMPTS if may_repeat else 0

    def run(self, values: Values) -> None:
        """Runs at least one turn."""
        if self._attempts_left and self._is_going(values):
            if variant := self.repeaters.exact.find(values) or self.repeaters.elastic.find(values):
                self._repeat(cast(Repeater, variant.stretch), values)
            elif self._compile_repeater(values):
                return
        if not self.begin_run():
            execute(self.instructions, values)
            return
        position = 0
        while position < len(self.instructions):
            variant = self.variant_at(position, values)
            self.run_variant(position, variant, values, None)
            position = variant.stop

    def _is_going(self, values: Values) -> bool:
        """Whether a turn has run, and another is due."""
        return values[self._carried[0]] is not DEAD

    def _repeat(self, repeater: Repeater, values: Values) -> None:
        repeater.repeat(values)
        if not repeater.credit and self._attempts_left > 1:
            self.repeaters, self._attempts_left = Site(self._watched), self._attempts_left - 1

    def _compile_repeater(self, values: Values) -> bool:
        """If it is time to compile one, interprets a turn as its example. Tells whether it did."""
        site, is_eager = self.repeaters, self.compiler.is_eager
        with self.compiler.lock:
            if self.compiler.has_changing_shapes and site.is_new:
                site.wait(values, TURNS_AMID_CHANGE)
            changes = site.changes_if_worthwhile(values, is_eager)
            if not changes and not site.is_worth_compiling(values, is_eager):
                return False
        execute(self.instructions, values)
        if self._is_going(values):
            with self.compiler.lock, collector.paused():
                self._trace_repeater(site, values, changes)
        return True

    def _trace_repeater(self, site: Site, values: Values, changes: Changes | None) -> None:
        compiler = self.compiler
        trace = compiler.new_trace(values, site, changes)
        try:
            repeater = Repeater(
                trace, self.loop, self._traceable, compiler.interpreter.slots, compiler.branch_threads
            )
        except Exception as failure:
            if changes:  # Kernels that cannot take an elastic size raise what they will.
                site.give_up_on_elastic()
            elif not isinstance(failure, Stuck):
                raise
            self._attempts_left = max(self._attempts_left - 1, 0)
        else:
            variant = variant_from(trace, len(self.instructions), repeater)
            (site.add_elastic if changes else site.add)(Probe.of(trace), values, variant)
