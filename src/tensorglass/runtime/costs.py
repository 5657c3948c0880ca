"""What compiling costs and what it saves, guessed from counts and sizes.

The figures are nanoseconds on no machine in particular. Only their ratios matter: no clock is read, so a
program changes tier at the same step every time that it is run, and its results repeat.
"""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Sequence

import numpy as np

from tensorglass.runtime import collector, phases
from tensorglass.runtime.interpreter import Instruction, Values
from tensorglass.runtime.nodes import Edge, Node

_MAKING_A_KERNEL = 12_000_000
_STARTING_A_TRACE, _TRACING_A_NODE, _TRACING_IT_AGAIN = 1_000_000, 150_000, 20_000
_SAVED_PER_NODE, _SAVED_PER_ELEMENT = 2_500, 0.6
SAVED_BY_UNROLLING_A_NODE = 700  # Over a loop that Python drives, with its body compiled.
ENTERING_A_STRETCH, FOLLOWING_A_RECIPE, CALLING_BACK = 15_000, 4_000, 12_000

# Before a size is made elastic. With fewer, as with a batch to train and one to test, each gets its own tape.
SIZES_SEEN_FIRST = 4

# How many passes over their arrays NumPy makes for these, where a plain op makes one.
_PASSES_OF_AN_UPDATE, _PASSES_OF_A_WINDOW = 8, 16
_COUNTED_EVERY = 7  # A prime, so as not to fall in step with a program's own cycle.


def kernel_types(nodes: Iterable[Node]) -> set[str]:
    """The types of op that may become machine code. A graph needs about one kernel for each."""
    return {node.type for node in nodes if phases.parity(node) == 1}


def of_compiling(nodes: Collection[Node]) -> int:
    """Compiling some nodes for the first time."""
    return _MAKING_A_KERNEL * len(kernel_types(nodes)) + of_tracing(nodes)


def of_tracing(nodes: Collection[Node]) -> int:
    """Making a tape for one set of shapes, from the nodes that it runs. Those in a loop come many times."""
    different = len(set(nodes))
    return _STARTING_A_TRACE + different * _TRACING_A_NODE + (len(nodes) - different) * _TRACING_IT_AGAIN


def saved(node: Node) -> tuple[float, float]:
    """How much longer a node takes in NumPy than compiled: for each call, and for each element."""
    parity = phases.parity(node)
    if parity != 1:
        return 0 if parity == 0 else _SAVED_PER_NODE, 0
    is_window = "strides" in node.attrs
    passes = _PASSES_OF_AN_UPDATE if node.definition.writes else _PASSES_OF_A_WINDOW if is_window else 1
    return _SAVED_PER_NODE, _SAVED_PER_ELEMENT * passes


class Meter:
    """Adds up, in `lost`, what compiling some instructions would have saved each time that they ran."""

    @collector.paused()
    def __init__(self, instructions: Sequence[Instruction], slots: dict[Edge, int]) -> None:
        self._times, self._earlier, self._latest = 0, 0.0, 0.0
        self._counting = [
            Instruction(step, self._metered(step, run, slots) if isinstance(step, Node) else run, spent)
            for step, run, spent in instructions
        ]

    @property
    def lost(self) -> float:
        return self._earlier + self._latest

    def counting(self) -> Sequence[Instruction]:
        """Instructions that also count, if this time is to be counted. Most are taken to be like the last."""
        self._times, self._earlier = self._times + 1, self.lost
        if self._times > _COUNTED_EVERY and self._times % _COUNTED_EVERY:
            return ()
        self._latest = 0.0
        return self._counting

    def _metered(
        self, node: Node, run: Callable[[Values], None], slots: dict[Edge, int]
    ) -> Callable[[Values], None]:
        edges = node.inputs if node.definition.writes else node.outputs[:1]
        sized = [slots[edge] for edge in edges]
        per_call, per_element = saved(node)

        def metered(values: Values) -> None:
            run(values)
            self._latest += per_call
            for slot in sized:
                if type(values[slot]) is np.ndarray:
                    self._latest += per_element * values[slot].size

        return metered
