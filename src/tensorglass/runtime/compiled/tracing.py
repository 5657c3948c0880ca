"""Traces as long a stretch of instructions as it can, from a given place in a run."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from tensorglass.graph import errors
from tensorglass.graph.state import Host
from tensorglass.runtime.compiled import rolling
from tensorglass.runtime.compiled.lower import Lowering
from tensorglass.runtime.compiled.trace import Container, Hopeless, Stuck, Trace
from tensorglass.runtime.interpreter import DEAD, Instruction, Interpreter, Values
from tensorglass.runtime.nodes import Edge, Node, Subgraph
from tensorglass.runtime.schedule import Loop, Step, all_nodes

# A loop that unrolls to more than this is driven from Python instead, with its body compiled.
_MAX_UNROLLED_NODES = 150_000
_MAX_UNROLLED_STEPS = 40_000
# Unrolling is what turns the indices of these ops into constants. A loop without them gains little from it.
_INDEXING_OPS = ("TensorArray", "Stack", "Slice", "StridedSlice")
_MAX_WITHOUT_INDEXING = 5_000


class Tracer(Interpreter):
    """An interpreter whose instructions work on a `Trace`. It inherits branches and loops."""

    def __init__(self, subgraph: Subgraph, steps: Sequence[Step], host: Host) -> None:
        self.hopeless: set[Step] = set()  # The nodes on which tracing always gets stuck.
        super().__init__(subgraph, steps, host, _unrolled)
        self.steady = self._steady_slots(steps)

    def _steady_slots(self, steps: Sequence[Step]) -> set[int]:
        """Those that hold one of the graph's constants unless they are DEAD, as in a loop or a branch."""
        steady: set[Node] = set()
        for node in all_nodes(steps):
            is_handed_on = node.type in ("Identity", "Enter", "Switch") and node.inputs[0].node in steady
            if (node.type == "Const" or is_handed_on) and not node.definition.is_patched:
                steady.add(node)
        return {self.slots[edge] for node in steady for edge in node.outputs}

    def _call(self, node: Node) -> Callable[[Any], None]:
        lowering = Lowering(node, self.host)
        if lowering.is_hopeless:
            self.hopeless.add(node)
        inputs, outputs = self._slots_of(node.inputs), self._slots_of(node.outputs)

        def call(trace: Trace) -> None:
            trace.update(zip(outputs, lowering.trace(trace, [trace[slot] for slot in inputs])))

        return call

    def _loop(self, loop: Loop) -> Callable[[Any], None]:
        unroll = super()._loop(loop)

        def run(trace: Any) -> None:
            entering = (trace[self.slots[Edge(enter, 0)]] for enter in loop.enters)
            if trace.rolls and not trace.program.loop and all(value is not DEAD for value in entering):
                rolling.roll(trace, loop, self.bodies[loop], self.slots)
            else:
                unroll(trace)

        return run

    def _predicate(self, values: Any, slot: int) -> np.ndarray:
        return values.speculation.predicate(slot) if values.speculation else values.known(values[slot])


class _TooLong(Stuck):
    def __init__(self) -> None:
        super().__init__("it goes round too many times to unroll")


def _unrolled(loop: Loop, body: list[Instruction]) -> Callable[[Any], None]:
    has_indexing = any(node.type.startswith(_INDEXING_OPS) for node in all_nodes(loop.steps))
    is_too_long = False  # Finding that out is slow, so it is done only once.

    def iterate(trace: Trace) -> None:
        nonlocal is_too_long
        is_outermost, length = not trace.loop_depth, len(trace.log)
        start = trace.loop_starts.setdefault(loop, length)
        try:
            if length > _MAX_UNROLLED_NODES or len(trace.program.steps) > _MAX_UNROLLED_STEPS:
                raise _TooLong
            if is_outermost and (
                is_too_long or (not has_indexing and length - start > _MAX_WITHOUT_INDEXING)
            ):
                raise _TooLong
            trace.loop_depth += 1
            for instruction in body:
                instruction.run(trace)  # type: ignore[arg-type]
            trace.loop_depth -= 1
        except _TooLong:
            is_too_long |= is_outermost
            raise

    return iterate


class Traced(NamedTuple):
    """A trace, the position at which it stopped, and why it stopped there."""

    trace: Trace
    stop: int
    reason: str = ""
    is_hopeless: bool = False


def _reason(failure: Exception) -> str:
    if isinstance(failure, errors.FailedPreconditionError):
        return "its variable is empty, or of a type that only NumPy handles"
    return str(failure) if isinstance(failure, Stuck) else f"{type(failure).__name__}: {failure}"


def _gives_strings(node: Node) -> bool:
    return any(dtype.kind == "s" for dtype in node.dtypes)


def trace_from(trace: Trace, instructions: Sequence[Instruction], start: int) -> Traced:
    """Traces until an instruction fails, and takes back what that one had done."""
    for position in range(start, len(instructions)):
        step, run, spent = instructions[position]
        slots = trace.copy() if isinstance(step, Loop) else None
        marks = [(record, len(record)) for record in (trace.program.steps, trace.draws, trace.log)]
        try:
            with np.errstate(all="ignore"):
                run(trace)  # type: ignore[arg-type]
        except Exception as failure:  # The interpreter will meet it too, if it is the program's fault.
            for record, length in marks:
                del record[length:]
            if slots is not None:
                trace.clear()
                trace.update(slots)
            is_hopeless = isinstance(step, Node) and (isinstance(failure, Hopeless) or _gives_strings(step))
            return Traced(trace, position, _reason(failure), is_hopeless)
        for slot in spent:
            trace.pop(slot, None)
    return Traced(trace, len(instructions))


def containers_in(values: Values) -> list[Container]:
    """The traced TensorArrays and stacks among some values. They cannot leave the stretch."""
    handles = [x.item() for x in values if type(x) is np.ndarray and x.dtype.hasobject and not x.ndim]
    return [item for item in handles if isinstance(item, Container)]
