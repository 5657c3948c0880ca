"""Step 6 of a run: the choice between the interpreter and compiled code.

A plan starts in the interpreter, which costs nothing to set up, and moves to compiled code once it has shown
that this will pay. The choice depends on counts and sizes (`costs.py`), never on the clock.
"""

from __future__ import annotations

import collections
import functools
import math
import os
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

import numpy as np

from tensorglass.graph.state import Host
from tensorglass.runtime import costs, sizes
from tensorglass.runtime.description import StepDescription, described
from tensorglass.runtime.interpreter import Instruction, Interpreter, Stopwatch, Values, execute
from tensorglass.runtime.nodes import Subgraph
from tensorglass.runtime.rewrite import Rewrite
from tensorglass.runtime.schedule import Loop, Step, all_nodes

if TYPE_CHECKING:
    from tensorglass.runtime.compiled.compiler import Compiler

MODES = ("auto", "off", "always", "check")

# A plan that has been run a few times is likely to be run many more. So it is compiled as soon as the time
# lost by interpreting it is this share of what compiling will take.
_SHARE_LOST_FIRST = 1 / 8
_MOST_RUNS_INTERPRETED = 100
_FEW_NODES, _RUNS_INTERPRETED_IF_FEW = 32, 2  # Compiling these is over before anyone could notice.
_FEW_COUNTS = 8


# The C library hands large freed blocks back to the system, and then every NumPy temporary starts with page
# faults. Freeing one block of this size, never touched, teaches glibc to keep smaller ones for reuse.
np.empty(31 * 2**20, np.uint8)


def jit_mode() -> str:
    """What TENSORGLASS_JIT asks for."""
    mode = os.environ.get("TENSORGLASS_JIT") or "auto"
    if mode not in MODES:
        raise ValueError(f"TENSORGLASS_JIT is {mode!r}, but must be one of: {', '.join(MODES)}")
    return mode


class Executor:
    """Runs one schedule, in whichever tier it has reached."""

    def __init__(self, subgraph: Subgraph, steps: Sequence[Step], host: Host) -> None:
        self.mode = jit_mode()
        self.subgraph, self.steps = subgraph, steps
        remembered = () if self.mode == "off" else sizes.arithmetic_on_sizes(all_nodes(steps))
        self.interpreter = Interpreter(subgraph, steps, host, self._loop_body, remembered)
        self._runs, self._is_compiled = 0, False
        self._meters: dict[Loop | None, costs.Meter] = {}
        self._runs_by_shapes: collections.Counter[tuple] = collections.Counter()  # Of the feeds.
        # Takes the feeds and perhaps a stopwatch, and gives the fetched values, each in memory of its own.
        self.run: Callable[..., list[np.ndarray]] = self._run_and_count

    @functools.cached_property
    def compiler(self) -> Compiler | None:
        """The compiled tier, or None if it is off, has nothing to do or makes no code for this machine."""
        if self.mode == "off" or (self.mode == "auto" and self._has_nothing_to_gain()):
            return None
        from tensorglass.jit import host as machine

        if not machine.runnable():
            return None
        from tensorglass.runtime.compiled.compiler import Compiler

        return Compiler(self.interpreter, self.steps, self.mode)

    def describe(self) -> list[StepDescription]:
        """The steps that the latest run executed; before any run, the schedule."""
        if self._is_compiled and self.compiler:
            return self.compiler.describe()[0]
        return [described(instruction.step) for instruction in self.interpreter.instructions]

    def rewrites(self) -> list[Rewrite]:
        """What compiling the latest run rewrote."""
        return self.compiler.describe()[1] if self._is_compiled and self.compiler else []

    def compile_now(self) -> None:
        """Makes the next run a compiled one, unless the compiler is turned off."""
        self.run, self._is_compiled = (self.compiler or self.interpreter).run, True
        self._meters.pop(None, None)

    def _run_and_count(self, feeds: list[np.ndarray], stopwatch: Stopwatch | None = None) -> list[np.ndarray]:
        shapes = tuple([feed.shape for feed in feeds])
        self._runs_by_shapes[shapes] += 1
        if self.mode != "auto" or (self._runs and self._is_worth_compiling() and not self._may_be_elastic()):
            if 2 * self._runs_by_shapes[shapes] <= self._runs + 1 and self.compiler:
                earlier = [other for other in self._runs_by_shapes if other != shapes]
                self.compiler.expect_changing_shapes(feeds, earlier, self._patience())
            self.compile_now()
            return self.run(feeds, stopwatch)
        self._runs += 1
        meter = self._meter(None, self.interpreter.instructions)
        return self.interpreter.run(feeds, stopwatch, meter.counting())

    def _has_nothing_to_gain(self) -> bool:
        """A few comparisons of counters, as in the condition of a loop, are quicker than entering a tape."""
        is_counting = len(self.steps) <= _FEW_COUNTS and all(map(sizes.is_surely_on_sizes, self.steps))
        return is_counting or not costs.kernel_types(all_nodes(self.steps))

    def _is_worth_compiling(self) -> bool:
        cost, most_runs = self._terms
        lost = sum(meter.lost for meter in list(self._meters.values()))
        return self._runs >= most_runs or lost >= cost * _SHARE_LOST_FIRST

    def _may_be_elastic(self) -> bool:
        """No shapes have come twice so far. A run or two more will show which sizes change."""
        return self._runs < len(self._runs_by_shapes) < costs.SIZES_SEEN_FIRST

    def _patience(self) -> int:
        """How often one set of shapes must come to earn a tape by itself. Loops are compiled without one."""
        cost, _ = self._terms
        lost_per_run = self._meter(None, self.interpreter.instructions).lost / self._runs
        return min(math.ceil(cost * _SHARE_LOST_FIRST / max(lost_per_run, 1)), _MOST_RUNS_INTERPRETED)

    @functools.cached_property
    def _terms(self) -> tuple[int, int]:
        """What compiling would cost, and after how many runs it is done in any case."""
        nodes = list(all_nodes(self.steps))
        most_runs = _RUNS_INTERPRETED_IF_FEW if len(nodes) <= _FEW_NODES else _MOST_RUNS_INTERPRETED
        return costs.of_compiling(nodes), most_runs

    def _meter(self, loop: Loop | None, instructions: list[Instruction]) -> costs.Meter:
        if loop not in self._meters:
            self._meters[loop] = costs.Meter(instructions, self.interpreter.slots)
        return self._meters[loop]

    def _loop_body(self, loop: Loop, instructions: list[Instruction]) -> Callable[[Values], None]:
        """What runs one iteration of a loop that the interpreter drives.

        In a long loop the body is compiled without waiting for the plan. That is no bet on later runs, so it
        happens only when all of its cost has been lost.
        """
        if self.mode == "off":
            return functools.partial(execute, instructions)
        cost = costs.of_compiling(list(all_nodes(loop.steps)))

        def iterate(values: Values) -> None:
            meter = self._meter(loop, instructions)
            if (self._is_compiled or meter.lost >= cost) and self.compiler:
                self.compiler.body_of(loop, instructions).run(values)
            else:
                execute(meter.counting() or instructions, values)

        return iterate
