"""Step 6 of a run, in its plainest form: call each node's NumPy kernel, in the schedule's order.

Every edge has a slot in one list of values. Each step of the schedule becomes a function that reads
its inputs from that list and writes its outputs there.
"""

from __future__ import annotations

import functools
import itertools
import operator
import time
from collections.abc import Callable, Container, Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np

from tensorglass.graph import errors
from tensorglass.graph.binding import BoundKernel, bind, dereferenced
from tensorglass.graph.state import Context, Host, check_interrupts
from tensorglass.runtime import sizes
from tensorglass.runtime.nodes import ENTERS, EXITS, MERGES, NEXT_ITERATIONS, SWITCHES, Edge, Node, Subgraph
from tensorglass.runtime.schedule import Loop, Step, all_nodes

DEAD: Any = type("Dead", (), {"__repr__": lambda self: "DEAD"})()  # the value on a branch not taken
CONTROL = -1  # the port on which a node tells its control consumers whether it ran

Values = list[Any]
# Is told when each step began and ended. `description.described` says what the step was.
Stopwatch = Callable[[Any, float, float], None]


class Instruction(NamedTuple):
    step: Step
    run: Callable[[Values], None]
    spent: list[int]  # the slots that nothing reads after this


# Given a loop and its body, makes the function that runs one iteration.
BodyRunner = Callable[[Loop, list[Instruction]], Callable[[Values], None]]


def _interpreted(loop: Loop, body: list[Instruction]) -> Callable[[Values], None]:
    return functools.partial(execute, body)


def kernel_of(node: Node, host: Host) -> BoundKernel:
    """The node's kernel, which is given a variable's array wherever it does not ask for the reference."""
    kernel = bind(node.definition, node.attrs, Context(host, node.name, node.attrs))
    if not any(edge.dtype.is_ref for edge in node.inputs):
        return kernel
    wants_reference = [dtype.is_ref for dtype in node.definition.signature.input_dtypes(node.attrs)]
    if wants_reference == [False]:  # Above all, the read of a variable.
        return lambda value: kernel(dereferenced(value))
    return lambda *values: kernel(
        *[v if kept else dereferenced(v) for v, kept in zip(values, wants_reference)]
    )


class Interpreter:
    """Runs one schedule. Each run has values of its own, so many threads may use it at once."""

    def __init__(
        self,
        subgraph: Subgraph,
        steps: Sequence[Step],
        host: Host,
        body_runner: BodyRunner = _interpreted,
        remembered: Container[Step] = (),
    ) -> None:
        self.subgraph = subgraph
        self.host = host
        self.body_runner, self.remembered = body_runner, remembered
        self.bodies: dict[Loop, list[Instruction]] = {}
        self.slots = {Edge(node, 0): slot for slot, node in enumerate(subgraph.feeds)}
        self.mortal = may_be_dead(steps)
        self.constants: dict[int, np.ndarray] = {}
        self.instructions = self._instructions(steps)
        self.fetch_slots = self._slots_of(subgraph.fetches)
        self._mark_spent_slots()
        self.initial = [self.constants.get(slot) for slot in range(len(self.slots))]

    def run(
        self,
        feeds: Sequence[np.ndarray],
        stopwatch: Stopwatch | None = None,
        instructions: Sequence[Instruction] = (),
    ) -> list[np.ndarray]:
        """The fetched values, each in memory of its own. `instructions` may stand in for this one's own."""
        values = self.start(feeds)
        instructions = instructions or (self.instructions if stopwatch else self._all_merged)
        with np.errstate(all="ignore"):
            execute(instructions, values, stopwatch)
        return self.results(values)

    def merged(self, instructions: Sequence[Instruction]) -> list[Instruction]:
        """The same work, with one look-up for each row of instructions that only do arithmetic on sizes."""
        result = []
        for is_on_sizes, group in itertools.groupby(instructions, self._is_on_sizes):
            row = list(group)
            if is_on_sizes and len(row) > 1:
                nodes = list(all_nodes([step for step, _, _ in row]))
                spent = [slot for _, _, slots in row for slot in slots]
                run = sizes.remembering(functools.partial(execute, row), nodes, self.slots, spent)
                row = [Instruction(nodes[-1], run, spent)]
            result += row
        return result

    @functools.cached_property
    def _all_merged(self) -> list[Instruction]:
        return self.merged(self.instructions)

    def _is_on_sizes(self, instruction: Instruction) -> bool:
        step = instruction.step
        return step in self.remembered and step not in self.mortal and sizes.is_surely_on_sizes(step)

    def results(self, values: Values) -> list[np.ndarray]:
        """Copies of what a run has left in the fetched slots."""
        return [fetched(edge, values[slot]) for edge, slot in zip(self.subgraph.fetches, self.fetch_slots)]

    def start(self, feeds: Sequence[np.ndarray]) -> Values:
        """The slots as a run begins: the feeds first, and the constants in their places."""
        values: Values = self.initial.copy()
        values[: len(feeds)] = feeds
        return values

    def _predicate(self, values: Values, slot: int) -> np.ndarray:
        return dereferenced(values[slot])

    def _slots_of(self, edges: Iterable[Edge]) -> list[int]:
        slots = self.slots
        return [slots.setdefault(edge, len(slots)) for edge in edges]

    def _all_outputs(self, nodes: Iterable[Node]) -> list[int]:
        return self._slots_of(edge for node in nodes for edge in [*node.outputs, Edge(node, CONTROL)])

    def _instructions(self, steps: Sequence[Step]) -> list[Instruction]:
        instructions = []
        for step in steps:
            if isinstance(step, Loop):
                instructions.append(Instruction(step, self._loop(step), []))
            elif step.type == "Const" and step not in self.mortal and not step.definition.is_patched:
                self.constants[self._slots_of(step.outputs)[0]] = step.attrs["value"].array
            else:
                instructions.append(
                    Instruction(step, (self._guarded if step in self.mortal else self._call)(step), [])
                )
        return instructions

    def _call(self, node: Node) -> Callable[[Values], None]:
        """The instruction of a node that always runs."""
        run = self._call_kernel(node)
        return sizes.remembering(run, [node], self.slots) if node in self.remembered else run

    def _call_kernel(self, node: Node) -> Callable[[Values], None]:
        kernel = kernel_of(node, self.host)
        inputs, outputs = self._slots_of(node.inputs), self._slots_of(node.outputs)

        def call(values: Values) -> None:
            for slot, value in zip(outputs, kernel(*[values[slot] for slot in inputs])):
                values[slot] = value

        # Most nodes are of the following kinds, and for small arrays the loops above take as long as NumPy.
        def unary(values: Values) -> None:
            (values[outputs[0]],) = kernel(values[inputs[0]])

        def binary(values: Values) -> None:
            (values[outputs[0]],) = kernel(values[inputs[0]], values[inputs[1]])

        def gathering(values: Values) -> None:
            (values[outputs[0]],) = kernel(*operands(values))

        if len(outputs) != 1 or not inputs:
            return call
        operands = operator.itemgetter(*inputs)
        return {1: unary, 2: binary}.get(len(inputs), gathering)

    def _guarded(self, node: Node) -> Callable[[Values], None]:
        """The instruction of a node that is skipped, and passes DEAD on, when an input is DEAD."""
        outputs = self._all_outputs([node])
        ran = outputs[-1]
        if node.type in MERGES:
            return _merge(node, self._slots_of(node.inputs), outputs)
        call = (
            _switch(node, self._slots_of(node.inputs), outputs[:-1], self._predicate)
            if node.type in SWITCHES
            else self._call(node)
        )
        sources = node.inputs + [Edge(other, CONTROL) for other in node.controls]
        watched = self._slots_of(edge for edge in sources if edge.node in self.mortal)
        # A loop's Exit keeps the one live value that it gets.
        killed = [] if node.type in EXITS else outputs

        def guarded(values: Values) -> None:
            for slot in watched:
                if values[slot] is DEAD:
                    for output in killed:
                        values[output] = DEAD
                    return
            call(values)
            values[ran] = True

        return guarded

    def _loop(self, loop: Loop) -> Callable[[Values], None]:
        self.bodies[loop] = self._instructions(loop.steps)
        iterate = self.body_runner(loop, self.bodies[loop])
        first_only = self._all_outputs(node for node in loop.enters if not node.attrs["is_constant"])
        carried = self._all_outputs(loop.nodes_of(NEXT_ITERATIONS))
        not_yet = carried + self._all_outputs(loop.nodes_of(EXITS))
        host = self.host

        def repeat(values: Values) -> None:
            for slot in not_yet:
                values[slot] = DEAD
            iterate(values)
            for slot in first_only:
                values[slot] = DEAD
            while any(values[slot] is not DEAD for slot in carried):
                check_interrupts(host)
                iterate(values)

        return repeat

    def _mark_spent_slots(self) -> None:
        """Drop each value after its last use, so that memory follows what is live."""
        needed_later = set(self.fetch_slots)
        for step, _, spent in reversed(self.instructions):
            edges = [edge for node in all_nodes([step]) for edge in node.inputs + node.outputs]
            last_uses = {self.slots[edge] for edge in edges if edge in self.slots} - needed_later
            needed_later |= last_uses
            spent += last_uses


def execute(instructions: Sequence[Instruction], values: Values, stopwatch: Stopwatch | None = None) -> None:
    for step, run, spent in instructions:
        try:
            if stopwatch is None:
                run(values)
            else:
                began = time.perf_counter()
                run(values)
                stopwatch(step, began, time.perf_counter())
        except Exception as failure:
            error = errors.as_op_error(failure, step.source if isinstance(step, Node) else None)
            raise error from error.__cause__
        for slot in spent:
            values[slot] = None


def fetched(edge: Edge, value: Any) -> np.ndarray:
    """A copy for the caller, so that it never aliases a variable, a constant or another result."""
    try:
        if value is DEAD:
            raise ValueError(f"{edge} has no value, because it is on a branch that was not taken")
        return np.array(dereferenced(value), order="C")
    except Exception as failure:
        raise errors.as_op_error(failure, edge.node.source) from None


def may_be_dead(steps: Sequence[Step]) -> set[Node]:
    """The nodes downstream of a Switch or inside a loop. All others skip the check."""
    mortal: set[Node] = set()
    for node in all_nodes(steps):
        is_source = node.type in SWITCHES or node.type in ENTERS or node.type in MERGES
        if is_source or (
            mortal and node.type != "ControlTrigger" and not mortal.isdisjoint(node.predecessors())
        ):
            mortal.add(node)
    return mortal


def _switch(
    node: Node, inputs: list[int], outputs: list[int], read: Callable[[Values, int], np.ndarray]
) -> Callable[[Values], None]:
    """Send the data to the output that the predicate selects, and DEAD to the others."""
    data, predicate = inputs
    passed_on = _passed_on(node)

    def switch(values: Values) -> None:
        choice = read(values, predicate)
        errors.require(choice.ndim == 0, "the predicate of a Switch must be a scalar")
        for slot in outputs:
            values[slot] = DEAD
        chosen = int(choice)
        values[outputs[chosen if 0 <= chosen < len(outputs) else -1]] = passed_on(values[data])

    return switch


def _merge(node: Node, inputs: list[int], outputs: list[int]) -> Callable[[Values], None]:
    """Pass on whichever input is live, and its position."""
    output, position, ran = outputs
    choices = [(slot, np.array(index, np.int32)) for index, slot in enumerate(inputs)]
    passed_on = _passed_on(node)

    def merge(values: Values) -> None:
        for slot, index in choices:
            if values[slot] is not DEAD:
                values[output], values[position], values[ran] = passed_on(values[slot]), index, True
                return
        values[output] = values[position] = values[ran] = DEAD

    return merge


def _passed_on(node: Node) -> Callable[[Any], Any]:
    return (lambda value: value) if node.dtypes[0].is_ref else dereferenced
