"""Lets one tape stand for a loop's turns, though they branch on their data or use real containers.

The turn that has just run is the example. The tape takes the branches that it took, and tests each time that
it may. A turn has no effects until it has passed every test, so the interpreter can take over one that fails.
That is why a container is only peeked at before the tape, and is changed by its op's own kernel after it.
"""

from __future__ import annotations

import functools
import itertools
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from tensorglass.graph.signature import keywords_for
from tensorglass.jit.steps import Step
from tensorglass.jit.tuned.indices import fail_unless
from tensorglass.jit.views import View
from tensorglass.runtime.compiled import lower
from tensorglass.runtime.compiled.changing import LONGEST_SHAPE
from tensorglass.runtime.compiled.lower import Lowering
from tensorglass.runtime.compiled.trace import Opaque, SizeTensor, Stuck, Trace
from tensorglass.runtime.interpreter import Values
from tensorglass.runtime.nodes import Edge, Node

_FLOW = np.zeros((), np.float32)  # A TensorArray's flow only orders ops, and no kernel looks at it.
_UNUSUAL = "its container is used in a way that has to be interpreted"


class Peek(NamedTuple):
    """Gives what an op will put in `slot`, and changes nothing. A steady one must be the same each turn."""

    slot: int
    look: Callable[[Values], Any]
    is_steady: bool = False


class Commit(NamedTuple):
    """An op to run once its turn has passed. The trace has its inputs after the handle in `slots`."""

    node: Node
    kernel: Callable[..., Any]
    handle_slot: int
    slots: Sequence[int]


def _top(handle: np.ndarray) -> np.ndarray | None:
    items = handle.item().items
    return items[-1] if items else None


def _element(handle: np.ndarray, index: np.ndarray) -> Any:
    values, place = handle.item().values, index.item()
    return values[place] if 0 <= place < len(values) else None


class Speculation:
    """What the trace of one turn has taken for granted, and what it has put off."""

    def __init__(self, trace: Trace, slots: Mapping[Edge, int]) -> None:
        self.trace, self._slots = trace, slots
        self.tests: set[Step] = set()
        self.peeks: list[Peek] = []
        self.commits: list[Commit] = []
        self._guesses: dict[View, np.ndarray] = {}
        self._changed: set[int] = set()  # The identities of the containers that a peek would now misread.
        self._free_slots = itertools.count(-1, -1)

    def predicate(self, slot: int) -> np.ndarray:
        """The way that a Switch goes."""
        trace, view = self.trace, self.trace.simplified(self.trace[slot])
        if type(view) is not View or view.ndim or trace.can_ask(view) or trace.loop_depth:
            return trace.known(view)
        if view not in self._guesses:
            if self._has_had_effects():
                raise Stuck("it branches on its data after it has had an effect")
            guess = self._guesses[view] = np.array(trace.real[slot], view.dtype)
            is_right = trace.program.map(np.equal, view, trace.program.constant(guess))
            trace.program.call(fail_unless(), is_right)
            self.tests.add(trace.program.steps[-1])
        return self._guesses[view]

    def _has_had_effects(self) -> bool:
        has_drawn = any(how == lower.CALLBACK and node.definition.stateful for node, how, _ in self.trace.log)
        return has_drawn or self.trace.has_updated_variables

    def use(self, op: Lowering, handle: Opaque, *others: Any) -> list[Any]:
        """The outputs of an op on a container that was made outside the loop."""
        if self.trace.loop_depth or not op.node.dtypes:
            raise Stuck(_UNUSUAL)
        held, slot = handle.slot, self._slots[Edge(op.node, 0)]
        container = self.trace.real[held].item()
        match op.node.type, others:
            case "StackPushV2", [value]:
                self._put_off(op, handle, value)
                return [value]
            case "TensorArrayWriteV3", [index, value, flow]:
                self._put_off(op, handle, index, value, _FLOW)
                return [flow]
            case "TensorArrayGradV3", [flow]:
                self.peeks.append(Peek(slot, lambda values: op.kernel(values[held], _FLOW)[0]))
                return [self.trace[slot], flow]
            case "StackPopV2", [] if id(container) not in self._changed:
                self._put_off(op, handle)
                is_steady = _are_one_shape(self.trace.real[slot], container.items)
                return [self._peek(Peek(slot, lambda values: _top(values[held]), is_steady))]
            case "TensorArrayReadV3", [index, _] if id(container) not in self._changed:
                place = self._worked_out_early(index)
                self._put_off(op, handle, index, _FLOW)
                return [self._peek(Peek(slot, lambda values: _element(values[held], place(values))))]
        raise Stuck(_UNUSUAL)

    def _worked_out_early(self, index: Any) -> Callable[[Values], np.ndarray]:
        if type(index) is np.ndarray:
            return lambda values: index
        recipe = self.trace.recipe_of(index) if type(index) is View else None
        if recipe is None:
            raise Stuck("its index is computed just before it")
        return lambda values: recipe.follow(values, {})

    def _peek(self, peek: Peek) -> Any:
        value = self.trace[peek.slot] if peek.is_steady else self.trace.changing(peek.slot)
        is_own_array = type(value) is View and value.storage not in self.trace.variables
        if not is_own_array and type(value) is not SizeTensor:
            raise Stuck(_UNUSUAL)
        self.peeks.append(peek)
        return value

    def _put_off(self, op: Lowering, handle: Opaque, *others: Any) -> None:
        if any(type(value) is np.ndarray and value.dtype.hasobject for value in others):
            raise Stuck(_UNUSUAL)
        if op.node.type != "TensorArrayReadV3":
            self._changed.add(id(self.trace.real[handle.slot].item()))
        slots, node = [next(self._free_slots) for _ in others], op.node
        self.trace.update(zip(slots, others))
        kernel = functools.partial(node.definition.kernel, **keywords_for(node.definition.kernel, node.attrs))
        self.commits.append(Commit(node, kernel, handle.slot, slots))


def _are_one_shape(example: np.ndarray, items: Sequence[np.ndarray]) -> bool:
    """A gradient pops shapes as well as data. Code must be made for those, and they seldom change."""
    is_short = example.dtype.kind == "i" and example.size <= LONGEST_SHAPE
    return is_short and all(np.array_equal(item, example) for item in items)
