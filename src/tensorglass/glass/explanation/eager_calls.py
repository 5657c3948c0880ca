"""`explain` in eager mode: for each op that runs, the calls from the user's line down to its kernel."""

from __future__ import annotations

import dataclasses
import inspect
import itertools
import traceback
from collections.abc import Sequence
from typing import Any, Self

from tensorglass.glass.answer import printable
from tensorglass.glass.chains.answers import current_kernel
from tensorglass.glass.chains.definitions import definition_of
from tensorglass.glass.chains.names import PACKAGE
from tensorglass.graph import eager
from tensorglass.graph.registry import OpDef
from tensorglass.graph.tensor import Tensor


@dataclasses.dataclass
class Call:
    """An op at one line of the program, as it first ran there."""

    op: str
    line: str
    inputs: list[str]
    outputs: list[str]
    dispatch: list[str]  # each function on the way, outermost first, and last the kernel
    count: int = 0

    def __str__(self) -> str:
        title = f"{self.op}({', '.join(self.inputs)}) -> {', '.join(self.outputs) or 'nothing'}"
        times = f", {self.count} times" if self.count > 1 else ""
        return "\n   ".join([title, f"called at {self.line}{times}", *self.dispatch])


class EagerTrace:
    """While its `with` block is open, records the ops that this thread runs eagerly."""

    def __init__(self) -> None:
        self.calls: dict[tuple[str, ...], Call] = {}

    def __enter__(self) -> Self:
        eager.observers.active.append(self._record)
        return self

    def __exit__(self, *error: object) -> None:
        eager.observers.active.remove(self._record)

    def _record(
        self, definition: OpDef, inputs: Sequence[Tensor], attrs: Any, outputs: Sequence[Tensor]
    ) -> None:
        frames = [(frame.f_code, line) for frame, line in traceback.walk_stack(inspect.currentframe())][1:]
        ours = list(itertools.takewhile(lambda frame: frame[0].co_filename.startswith(str(PACKAGE)), frames))
        user_code, user_line = frames[min(len(ours), len(frames) - 1)]
        line = f"{user_code.co_filename}:{user_line}"
        key = (definition.name, line)
        if key not in self.calls:
            dispatch = [f"{code.co_qualname}  {code.co_filename}:{number}" for code, number in reversed(ours)]
            if kernel := definition_of(current_kernel(definition)):
                dispatch.append(f"kernel {definition.name}  {kernel.path}:{kernel.syntax.lineno}")
            self.calls[key] = Call(definition.name, line, _described(inputs), _described(outputs), dispatch)
        self.calls[key].count += 1

    def to_dict(self) -> dict[str, Any]:
        return {"calls": [dataclasses.asdict(call) for call in self.calls.values()]}

    def __repr__(self) -> str:
        return printable("\n".join(map(str, self.calls.values())) or "No op ran eagerly.")


def _described(tensors: Sequence[Tensor]) -> list[str]:
    return [f"{tensor.dtype.name}{tensor.shape}" for tensor in tensors]
