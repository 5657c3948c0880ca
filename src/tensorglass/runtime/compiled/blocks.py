"""Runs the whole schedule, or a loop's body, as compiled and interpreted stretches."""

from __future__ import annotations

import functools
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from tensorglass.jit.steps import Finished
from tensorglass.runtime import collector
from tensorglass.runtime.compiled import checking, listing, tracing
from tensorglass.runtime.compiled.changing import Changes
from tensorglass.runtime.compiled.layout import Layout
from tensorglass.runtime.compiled.sites import Site
from tensorglass.runtime.compiled.stretch import Stretch
from tensorglass.runtime.compiled.variants import Probe, Variant, gain_of, variant_from
from tensorglass.runtime.description import StepDescription, described
from tensorglass.runtime.interpreter import Instruction, Stopwatch, Values, execute
from tensorglass.runtime.nodes import Node
from tensorglass.runtime.schedule import Loop

if TYPE_CHECKING:
    from tensorglass.runtime.compiled.compiler import Compiler

_LOOKS_EVERY = 7  # A prime, so as not to fall in step with a program's own cycle.
_GAIN_OVER_ELASTIC = 1 / 32  # Of a tape for one set of shapes, as a share of its gain over the interpreter.
_RUNS_AMID_CHANGE, TURNS_AMID_CHANGE = 8, 128  # The patience of a new site, once shapes are known to change.


class Block:
    """The sites of one list of instructions. `loop` is None for the outermost."""

    def __init__(self, compiler: Compiler, loop: Loop | None, instructions: list[Instruction]) -> None:
        self.compiler, self.loop, self.instructions = compiler, loop, instructions
        self.layout = Layout(loop, instructions, compiler.interpreter)
        self.sites: dict[int, Site] = {}
        self._spans: dict[tuple[int, int], list[Instruction]] = {}
        self._runs, self._is_looking = 0, True
        self._is_fruitless = False  # Whether all of the sites are.
        tracer = compiler.tracer
        self._traceable = tracer.instructions if loop is None else tracer.bodies[loop]
        # The variant that interprets as far as tracing would be hopeless, for each position at which it is.
        self._hopeless: dict[int, Variant] = {}
        for position, (step, _, _) in reversed(list(enumerate(instructions))):
            if step in tracer.hopeless:
                self._give_up_on(position, "it has no compiled form")

    def _give_up_on(self, position: int, reason: str) -> None:
        following = self._hopeless.get(position + 1)
        variant = self._hopeless[position] = Variant(
            following.stop if following else position + 1, None, reason
        )
        while (position := position - 1) in self._hopeless:
            self._hopeless[position] = variant

    def begin_run(self) -> bool:
        """Whether this run may meet machine code. Where tracing has never paid, most do not even look."""
        self._runs += 1
        self._is_looking = self.compiler.is_eager or self._runs % _LOOKS_EVERY == 0
        return self._is_looking or not self._is_fruitless

    def variant_at(self, position: int, values: Values) -> Variant:
        """How to go on from `position` in this run. This is where compiling happens."""
        if variant := self._hopeless.get(position):
            return variant
        if not (site := self.sites.get(position)):
            with self.compiler.lock:
                self._open_site(position, values)
            return self.variant_at(position, values)
        if variant := (None if self._is_looking else site.fruitless) or site.exact.find(values):
            return variant
        elastic = site.elastic.find(values)
        if elastic and (self.compiler.is_eager or elastic.hits % _LOOKS_EVERY):
            return elastic
        with self.compiler.lock:
            return site.exact.find(values) or self._after_a_miss(site, position, values, elastic)

    def _open_site(self, position: int, values: Values) -> None:
        """While shapes keep changing, a site waits to see how. One that is hopeless need not."""
        site = Site(self.layout.live_slots(position))
        if self.compiler.has_changing_shapes and not position >= self.layout.first_update > 0:
            site.wait(values, TURNS_AMID_CHANGE if self.loop else _RUNS_AMID_CHANGE)
            if isinstance(self.instructions[position].step, Node):
                trace = self.compiler.new_trace(values, site, Changes(set(), {}))
                traced = tracing.trace_from(trace, [self._traceable[position]], 0)
                if traced.is_hopeless:
                    return self._give_up_on(position, traced.reason)
        self.sites.setdefault(position, site)

    def _after_a_miss(self, site: Site, position: int, values: Values, elastic: Variant | None) -> Variant:
        if elastic:
            # Only with fixed shapes can a loop of changing length be unrolled, and that gains much.
            would_unroll = position == 0 and elastic.stop <= self.layout.last_loop
            weight = _LOOKS_EVERY * (1 if would_unroll else _GAIN_OVER_ELASTIC)
            is_due = site.is_worth_compiling(values, False, weight)
            return self._compile(site, position, values) if is_due else elastic
        if changes := site.changes_if_worthwhile(values, self.compiler.is_eager):
            try:
                return self._compile(site, position, values, changes)
            except Exception:  # As in tracing, but this time in a kernel that is planned after fusion.
                site.give_up_on_elastic()
        if site.is_worth_compiling(values, self.compiler.is_eager):
            return self._compile(site, position, values)
        # Stopping where a trace would lets the sites beyond watch the same runs.
        stop = site.latest.stop if site.latest else self.layout.likely_stop(position, list(self.sites))
        # No tape fits, but the variables keep their shapes. So their updates can have one to themselves.
        has_updates = position < self.layout.first_update < stop and not site.may_soon_be_elastic
        return Variant(self.layout.first_update if has_updates else stop, None)

    def run_variant(
        self, position: int, variant: Variant, values: Values, stopwatch: Stopwatch | None
    ) -> None:
        """Takes a run from `position` to where the variant stops."""
        stretch = variant.stretch
        if stretch is None:
            span = (
                self.instructions[position : variant.stop]
                if stopwatch
                else self._merged(position, variant.stop)
            )
            execute(span, values, stopwatch)
            return
        if self.compiler.is_checking:
            results = checking.run_both(self, position, variant.stop, stretch, values)
        else:
            results = stretch.run(values, functools.partial(_report, stopwatch) if stopwatch else None)
        moved = [(slot, values[source]) for slot, source in stretch.moved.items()]
        for slot, value in (*moved, *stretch.fixed.items()):
            values[slot] = value
        for slot, number in stretch.computed.items():
            values[slot] = results[number]
        for slot in variant.spent:
            values[slot] = None

    def _merged(self, start: int, stop: int) -> list[Instruction]:
        if (start, stop) not in self._spans:
            self._spans[start, stop] = self.compiler.interpreter.merged(self.instructions[start:stop])
        return self._spans[start, stop]

    @collector.paused()
    def _compile(self, site: Site, start: int, values: Values, changes: Changes | None = None) -> Variant:
        limit = self.layout.fence_after(start)
        while True:
            trace, stop, reason, is_hopeless = self._longest_trace(site, start, limit, values, changes)
            wanted = [slot for slot in trace if self.layout.last_reads.get(slot, -1) >= stop]
            escaping = tracing.containers_in([trace[slot] for slot in wanted])
            if not escaping:
                break
            # Something beyond this stretch needs these, so they have to be real objects after all.
            trace.real_containers.update(container.creator for container in escaping)
        if is_hopeless and stop == start:
            self._give_up_on(start, reason)
            self.sites.pop(start, None)
            return self._hopeless[start]
        is_worthwhile = self.compiler.is_eager or stop - start == len(self.instructions) or gain_of(trace) > 0
        stretch = (
            Stretch(trace, wanted, self.compiler.branch_threads) if stop > start and is_worthwhile else None
        )
        if not is_worthwhile:
            trace.answers.clear()  # The interpreter is right whatever they are.
        stop = max(stop, start + 1)
        spent = [
            slot
            for _, _, slots in self.instructions[start:stop]
            for slot in slots
            if values[slot] is not None
        ]
        updates = (
            self.instructions[self.layout.first_update : stop] if start < self.layout.first_update else []
        )
        variant = variant_from(trace, stop, stretch, reason, spent, {step for step, _, _ in updates})
        (site.add_elastic if changes else site.add)(Probe.of(trace), values, variant)
        self.compiler.has_changing_shapes |= bool(changes) and not self.compiler.is_eager
        self._is_fruitless = all(other.fruitless for other in list(self.sites.values()))
        return variant

    def _longest_trace(
        self, site: Site, start: int, limit: int | None, values: Values, changes: Changes | None
    ) -> tracing.Traced:
        """An elastic trace rolls its loops. Failing that, it may still be able to unroll them."""
        instructions, attempts = self._traceable[:limit], []
        for rolls in (True, False) if changes and start <= self.layout.last_loop else (False,):
            trace = self.compiler.new_trace(values, site, changes)
            trace.rolls = rolls
            attempts.append(tracing.trace_from(trace, instructions, start))
            if attempts[-1].stop == len(instructions):
                break
        return max(attempts, key=lambda attempt: attempt.stop)

    def describe(self, path: Sequence[Variant]) -> Iterator[StepDescription]:
        """The steps of a run that went by these variants."""
        position, why = 0, ""
        for variant in path:
            if variant.stretch:
                yield from map(listing.describe_step, variant.stretch.executable.flat_steps)
            else:
                why = why or variant.reason
                for step, _, _ in self.instructions[position : variant.stop]:
                    yield described(step, why)
                    why = ""
            position, why = variant.stop, variant.reason if variant.stretch else ""


def _report(stopwatch: Stopwatch, _: object, step: Finished, began: float, ended: float) -> None:
    stopwatch(listing.describe_step(step), began, ended)
