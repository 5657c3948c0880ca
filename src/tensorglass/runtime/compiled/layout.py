"""What the order of a block's instructions says about where its stretches should start and end."""

from __future__ import annotations

import bisect
import functools
from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from tensorglass.runtime import phases
from tensorglass.runtime.interpreter import CONTROL, Instruction, Interpreter
from tensorglass.runtime.nodes import EXITS, NEXT_ITERATIONS, Edge, Node
from tensorglass.runtime.schedule import Loop, all_nodes


class Layout:
    """`loop` is None for the outermost block."""

    def __init__(
        self, loop: Loop | None, instructions: Sequence[Instruction], interpreter: Interpreter
    ) -> None:
        self.loop, self.instructions, self._interpreter = loop, instructions, interpreter

    def fence_after(self, start: int) -> int | None:
        """The next position that no stretch crosses."""
        return min((position for position in self._fences if position > start), default=None)

    def likely_stop(self, start: int, other_starts: Iterable[int]) -> int:
        """Where a trace from `start` would probably end."""
        following = self._edges_of_phases[bisect.bisect(self._edges_of_phases, start)]
        return min([following, *(other for other in other_starts if other > start)])

    def live_slots(self, position: int) -> list[int]:
        """Those that have been given a value before `position`, and are read there or later."""
        slots, made, last_read = self._lives
        return slots[(made < position) & (position <= last_read)].tolist()

    @functools.cached_property
    def _lives(self) -> np.ndarray:
        """The slots that are read, and the positions at which each is made and last read."""
        slots, made = self._interpreter.slots, {}
        for position, (step, _, _) in enumerate(self.instructions):
            for node in all_nodes([step]):
                if node.type not in NEXT_ITERATIONS or node is not step:  # Those are for the next turn.
                    made.update({slots.get(edge): position for edge in node.outputs})
        reads = [item for item in self.last_reads.items() if item[0] not in self._interpreter.constants]
        return np.array([(slot, made.get(slot, -1), last) for slot, last in reads], int).reshape(-1, 3).T

    @functools.cached_property
    def first_update(self) -> int:
        """Where the final updates of variables start. The schedule puts them as late as it can.

        An update that work of a changing shape waits for, such as a batch norm's average, is not among them.
        """
        first = 0
        for position, (step, _, _) in reversed(list(enumerate(self.instructions))):
            if isinstance(step, Loop) or (first and not step.definition.writes and _may_change_shape(step)):
                break
            first = position if step.definition.writes else first
        return first

    @functools.cached_property
    def _edges_of_phases(self) -> list[int]:
        """The positions of the steps that Python must run, of those just after them, and the end."""
        stops = [
            position
            for position, (step, _, _) in enumerate(self.instructions)
            if phases.parity(step) == 0 and (self.loop or not phases.uses_a_container(step))
        ]
        return sorted({*stops, *(position + 1 for position in stops), len(self.instructions)})

    @functools.cached_property
    def last_loop(self) -> int:
        return max(
            (i for i, (step, _, _) in enumerate(self.instructions) if isinstance(step, Loop)), default=-1
        )

    @functools.cached_property
    def _fences(self) -> list[int]:
        """Positions that no stretch crosses. They set apart the updates that see no shape decided by data."""
        unsteady: set[Node] = set()
        for position, (step, _, _) in enumerate(self.instructions):
            for node in all_nodes([step]):
                if node.type in phases.SHAPED_BY_DATA or any(edge.node in unsteady for edge in node.inputs):
                    unsteady.add(node)
                    if node.definition.writes:
                        return [self.first_update, position] if position > self.first_update else []
        return [self.first_update] if unsteady else []

    @functools.cached_property
    def last_reads(self) -> dict[int, int]:
        """For each slot, the last position that reads it. The end counts for those read after the block."""
        slots = self._interpreter.slots
        positions = {}
        for position, (step, _, _) in enumerate(self.instructions):
            for node in all_nodes([step]):
                for edge in (*node.inputs, *(Edge(other, CONTROL) for other in node.controls)):
                    positions[edge] = position
        positions.update(dict.fromkeys(self._results(), len(self.instructions)))
        return {slots[edge]: position for edge, position in positions.items() if edge in slots}

    def _results(self) -> Iterator[Edge]:
        if self.loop is None:
            yield from self._interpreter.subgraph.fetches
        for node in self.loop.nodes_of(NEXT_ITERATIONS | EXITS) if self.loop else ():
            yield from (*node.outputs, Edge(node, CONTROL))


def _may_change_shape(node: Node) -> bool:
    return any(edge.dims and None in edge.dims for edge in node.inputs)
