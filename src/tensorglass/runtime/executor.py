"""Step 6 of a run: the choice between the interpreter and compiled code.

A plan starts in the interpreter, which costs nothing to set up, and moves to compiled code once it has shown
that it will be run again. The choice depends on counts alone, never on the clock, so results repeat.
"""

from __future__ import annotations

import functools
import os
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

import numpy as np

from tensorglass.graph.state import Host
from tensorglass.runtime.description import StepDescription, described
from tensorglass.runtime.interpreter import Instruction, Interpreter, Stopwatch, Values, execute
from tensorglass.runtime.nodes import Subgraph
from tensorglass.runtime.rewrite import Rewrite
from tensorglass.runtime.schedule import Loop, Step

if TYPE_CHECKING:
    from tensorglass.runtime.compiled.compiler import Compiler

MODES = ("auto", "off", "always", "check")

# In "auto" mode: how often a plan, and the body of a loop within an interpreted run, go round before
# compiling.
_RUNS_INTERPRETED = 2
_ITERATIONS_INTERPRETED = 1000


# The C library hands large freed blocks back to the system, and then every NumPy temporary starts with page
# faults. Freeing one block of this size, which is never touched, teaches glibc to keep smaller ones for reuse.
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
        self.interpreter = Interpreter(self.subgraph, self.steps, host, self._loop_body)
        self._runs, self._is_compiled = 0, False
        # Takes the feeds and perhaps a stopwatch, and gives the fetched values, each in memory of its own.
        self.run: Callable[..., list[np.ndarray]] = self._run_and_count

    @functools.cached_property
    def compiler(self) -> Compiler | None:
        """The compiled tier, or None if it is turned off or makes no code for this machine."""
        if self.mode == "off":
            return None
        from tensorglass.jit import host as machine

        if not machine.runnable():
            return None
        from tensorglass.runtime.compiled.compiler import Compiler

        config = getattr(self.interpreter.host, "config", None)
        cores = machine.available_cores()
        threads = config.intra_op_parallelism_threads if config is not None else 0
        return Compiler(
            self.interpreter, self.steps, self.mode, min(threads, cores) if threads > 0 else cores
        )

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

    def _run_and_count(self, feeds: list[np.ndarray], stopwatch: Stopwatch | None = None) -> list[np.ndarray]:
        self._runs += 1
        if self.mode == "auto" and self._runs <= _RUNS_INTERPRETED:
            return self.interpreter.run(feeds, stopwatch)
        self.compile_now()
        return self.run(feeds, stopwatch)

    def _loop_body(self, loop: Loop, instructions: list[Instruction]) -> Callable[[Values], None]:
        """What runs one iteration of a loop that the interpreter drives."""
        remaining = _ITERATIONS_INTERPRETED if self.mode == "auto" else 0

        def iterate(values: Values) -> None:
            nonlocal remaining
            remaining -= 1
            if (remaining < 0 or self._is_compiled) and self.compiler:
                self.compiler.body_of(loop, instructions).run(values)
            else:
                execute(instructions, values)

        return iterate
