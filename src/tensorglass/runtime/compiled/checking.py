"""TENSORGLASS_JIT=check: runs each stretch both ways, and names the first step whose result is wrong."""

from __future__ import annotations

from collections import defaultdict, deque
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np

from tensorglass.graph import errors
from tensorglass.graph.state import Context
from tensorglass.jit.executable import Frame
from tensorglass.jit.steps import Finished
from tensorglass.jit.views import View
from tensorglass.ops.random import sampling
from tensorglass.runtime.compiled.stretch import Stretch
from tensorglass.runtime.interpreter import Interpreter, Values, execute
from tensorglass.runtime.nodes import Node

if TYPE_CHECKING:
    from tensorglass.runtime.compiled.blocks import Block

# The largest difference allowed, as a share of the array's largest value, by the width of its floats.
_TOLERANCE = {4: 1e-3, 8: 1e-9}


class Recorder(Interpreter):
    """An interpreter that keeps a copy of every node's outputs, in a list after the run's slots."""

    def _call(self, node: Node) -> Callable[[Values], None]:
        call, outputs = super()._call(node), self._slots_of(node.outputs)

        def recorded(values: Values) -> None:
            call(values)
            arrays = [values[slot] for slot in outputs]
            values[-1].append((node, [x.copy() if type(x) is np.ndarray else None for x in arrays]))

        return recorded


def _difference(got: np.ndarray, want: np.ndarray) -> str | None:
    if got.shape != want.shape:
        return f"has shape {got.shape}, not {want.shape}"
    if want.dtype.kind == "f":
        largest = np.abs(want, where=np.isfinite(want), out=np.zeros_like(want)).max(initial=0)
        # The floor is for results that are nothing but rounding error, such as a sum that cancels.
        allowed = _TOLERANCE[want.itemsize] * max(float(largest), 1e-3)
        wrong = ~np.isclose(got, want, rtol=0, atol=allowed, equal_nan=True)
    else:
        wrong = got != want
    if not wrong.any():
        return None
    index = tuple(np.argwhere(wrong)[0].tolist())
    return (
        f"differs in {wrong.sum()} of {wrong.size} elements: at {index} it is {got[index]}, not {want[index]}"
    )


def _compare(got: np.ndarray, want: np.ndarray, what: str, node: Node, step: Finished | None) -> None:
    if difference := _difference(got, want):
        names = ", ".join(origin.name for origin in step.origins) if step else node.name
        message = f"the compiled step for [{names}] disagrees with NumPy. {what} {difference}"
        raise errors.InternalError(None, node.source, f"TENSORGLASS_JIT=check: {message}")


def _reference(block: Block, start: int, stop: int, stretch: Stretch, values: Values) -> tuple[Any, Any]:
    """Every node's outputs and every variable's final value, by NumPy. The session's state is put back."""
    recorder = block.compiler.recorder
    instructions = recorder.instructions if block.loop is None else recorder.bodies[block.loop]
    variables = {storage: array.copy() for storage, array in stretch.variables.items()}
    drawing = [
        Context(stretch.host, node.name, node.attrs) for node, _, _ in stretch.log if "seed2" in node.attrs
    ]
    streams = {stream: stream.position for stream in map(sampling.stream_of, drawing)}
    outputs: list[tuple[Node, list[np.ndarray | None]]] = []
    execute(instructions[start:stop], [*values, outputs])
    updated = {storage: array.copy() for storage, array in stretch.variables.items()}
    for storage, array in stretch.variables.items():
        array[...] = variables[storage]
    for stream, position in streams.items():
        stream.position = position
    return outputs, updated


def run_both(block: Block, start: int, stop: int, stretch: Stretch, values: Values) -> list[np.ndarray]:
    """The compiled stretch's results. Each array that it stores is compared as soon as it is complete."""
    outputs, updated = _reference(block, start, stop, stretch, values)
    last_writers = {view.storage: step for step in stretch.executable.steps for view in step.writes}
    due: dict[Any, list[tuple[str, Node, View, np.ndarray]]] = defaultdict(list)
    # Of a loop that was traced once, only what leaves it can be compared.
    traced = [(node, results) for node, _, results in stretch.log if node not in stretch.rolled]
    expected: dict[Node, deque] = defaultdict(deque)
    for node, arrays in outputs:
        expected[node].append(arrays)
    for node, results in traced:
        wanted = expected[node].popleft()
        for port, (result, want) in enumerate(zip(results, wanted)):
            if type(result) is View and result.storage in last_writers and result.storage not in updated:
                due[last_writers[result.storage]].append((f"{node.name}:{port}", node, result, want))

    def compare_step(frame: Frame, step: Finished, *_: float) -> None:
        for name, node, view, want in due[step]:
            _compare(frame.array(view), want, name, node, step)
        for storage in {view.storage for view in step.writes} & updated.keys():
            if last_writers[storage] is step:
                _compare(stretch.variables[storage], updated[storage], "A variable", step.origins[-1], step)

    return stretch.run(values, compare_step)
