"""The compiled tier of one plan."""

from __future__ import annotations

import functools
import threading
from collections.abc import Callable, Iterable, Sequence

import numpy as np

from tensorglass.jit import host
from tensorglass.jit.views import Shape, View
from tensorglass.runtime.compiled import listing
from tensorglass.runtime.compiled.blocks import Block
from tensorglass.runtime.compiled.bodies import Body
from tensorglass.runtime.compiled.changing import Changes, Givens
from tensorglass.runtime.compiled.checking import Recorder
from tensorglass.runtime.compiled.sites import Site
from tensorglass.runtime.compiled.stretch import Stretch
from tensorglass.runtime.compiled.trace import Trace
from tensorglass.runtime.compiled.tracing import Tracer
from tensorglass.runtime.compiled.variants import Variant, Variants
from tensorglass.runtime.description import StepDescription
from tensorglass.runtime.interpreter import Instruction, Interpreter, Stopwatch, Values, fetched
from tensorglass.runtime.nodes import Node
from tensorglass.runtime.rewrite import Rewrite
from tensorglass.runtime.schedule import Loop, Step


class Compiler:
    """Compiles stretches of an interpreter's instructions as runs reach them, and runs them in its place."""

    def __init__(self, interpreter: Interpreter, steps: Sequence[Step], mode: str) -> None:
        self.interpreter, self.steps = interpreter, steps
        config = getattr(interpreter.host, "config", None)
        self.threads = host.thread_count(config and config.intra_op_parallelism_threads)
        self.branch_threads = host.thread_count(config and config.inter_op_parallelism_threads)
        self.is_eager, self.is_checking = mode != "auto", mode == "check"
        self.lock = threading.RLock()
        self.tracer = Tracer(interpreter.subgraph, steps, interpreter.host)
        self.top = Block(self, None, interpreter.instructions)
        self.bodies: dict[Loop, Body] = {}
        self.last_path: Sequence[Variant] = ()  # The variants that the latest run went by.
        self.has_changing_shapes = False
        self._real_containers: set[Node] = set()
        self._real_containers_if_elastic: set[Node] = set()
        self._constant_views: dict[int, tuple[np.ndarray, View]] = {}
        self._whole: Variants | None = None  # The first site's, once one of those has been the whole plan.

    @functools.cached_property
    def recorder(self) -> Recorder:
        return Recorder(self.interpreter.subgraph, self.steps, self.interpreter.host)

    def new_trace(self, values: Values, site: Site, changes: Changes | None = None) -> Trace:
        """A trace that starts from a run's present values."""
        givens = Givens(changes) if changes else None
        trace = Trace(values, self.interpreter.constants, self.interpreter.host, self.threads, givens)
        trace.real_containers = self._real_containers_if_elastic if changes else self._real_containers
        trace.recipe_book, trace.steady = site.recipe_book, self.tracer.steady
        trace.lasting_views = self._constant_views
        return trace

    def expect_changing_shapes(
        self, feeds: list[np.ndarray], earlier: Iterable[Sequence[Shape]], patience: int
    ) -> None:
        """Puts off a tape for one set of shapes until the feeds have had those `patience` times.

        `earlier` has the shapes of the feeds in the runs so far.
        """
        self.has_changing_shapes = True
        site = Site(range(len(feeds)))
        site.wait(feeds, patience)
        site.recall([np.broadcast_to(np.nan, shape) for shape in shapes] for shapes in earlier)
        self.top.sites.setdefault(0, site)

    def body_of(self, loop: Loop, instructions: list[Instruction]) -> Body:
        """The body of a loop that was not unrolled."""
        if loop not in self.bodies:
            self.bodies[loop] = Body(self, loop, instructions)
        return self.bodies[loop]

    def run(self, feeds: list[np.ndarray], stopwatch: Stopwatch | None = None) -> list[np.ndarray]:
        """The fetched values, each in memory of its own."""
        # The feeds are the first slots, and a stretch that is the whole plan reads no others.
        if self._whole and stopwatch is None and (variant := self._whole.find(feeds)) and variant.shortcut:
            self.last_path = (variant,)
            return variant.shortcut(feeds)
        interpreter, top = self.interpreter, self.top
        if not top.begin_run():
            return interpreter.run(feeds, stopwatch)
        values = interpreter.start(feeds)
        position, end, path = 0, len(top.instructions), []
        with np.errstate(all="ignore"):
            while position < end:
                variant = top.variant_at(position, values)
                top.run_variant(position, variant, values, stopwatch)
                if variant.stretch and variant.stop - position == end and not self.is_checking:
                    self._whole, variant.shortcut = top.sites[0].exact, self._shortcut(variant.stretch)
                position = variant.stop
                path.append(variant)
        self.last_path = path
        return self._fetched(values, path[-1].stretch if path else None)

    def describe(self) -> tuple[list[StepDescription], list[Rewrite]]:
        """The steps of the latest run, and what compiling them did to the graph."""
        stretches = [variant.stretch for variant in self.last_path if variant.stretch]
        return list(self.top.describe(self.last_path)), listing.rewrites_in(stretches)

    def _fetched(self, values: Values, last: Stretch | None) -> list[np.ndarray]:
        """What the last stretch has just made needs no copy, the first time that it is fetched."""
        if last is None:
            return self.interpreter.results(values)
        fresh = last.computed
        results, given = [], set()
        for edge, slot in zip(self.interpreter.subgraph.fetches, self.interpreter.fetch_slots):
            results.append(
                values[slot] if slot in fresh and fresh[slot] not in given else fetched(edge, values[slot])
            )
            given.add(fresh.get(slot))
        return results

    def _shortcut(self, stretch: Stretch) -> Callable[[Values], list[np.ndarray]] | None:
        """Runs a stretch that is the whole plan, with no list of slots, if the fetches are its outputs."""
        numbers = [stretch.computed.get(slot, -1) for slot in self.interpreter.fetch_slots]
        if numbers == list(range(len(stretch.outputs))):
            return stretch.run
        if -1 in numbers or len(set(numbers)) < len(numbers):
            return None
        return lambda feeds: [*map(stretch.run(feeds).__getitem__, numbers)]
