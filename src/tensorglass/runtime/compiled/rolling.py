"""Traces a while loop whose length is elastic: once, for a turn that stands for all of them.

That works if the condition only compares counters with limits, as in an RNN, a scan and their gradients. A
counter is then a size that depends on the turn, so indexing with it gives a view that moves along. The other
variables of the loop are arrays that each turn overwrites.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from tensorglass.jit import elastic
from tensorglass.jit.repeats import OpenLoop
from tensorglass.jit.views import View
from tensorglass.runtime.compiled import lower
from tensorglass.runtime.compiled.size_tensors import as_tensor
from tensorglass.runtime.compiled.trace import SizeTensor, Stuck, Trace
from tensorglass.runtime.interpreter import CONTROL, DEAD, Instruction
from tensorglass.runtime.nodes import EXITS, MERGES, NEXT_ITERATIONS, SWITCHES, Edge, Node
from tensorglass.runtime.schedule import Loop, all_nodes


class _Variable(NamedTuple):
    """The nodes that take one value round a loop. `step` is what a counter gains in a turn."""

    enter: Node
    merge: Node
    next: Node
    step: int | None


def _is_test(node: Node) -> bool:
    """Whether a node sends a value to a loop's body, by its output 1, or else out of the loop."""
    return node.type in SWITCHES and node.inputs[1].node.type == "LoopCond"


def _origin(edge: Edge) -> Node:
    """The node that made a value, looking past those that hand it on to a loop's body."""
    while edge.node.type == "Identity" or (edge.node.type in SWITCHES and edge.port == 1):
        edge = edge.node.inputs[0]
    return edge.node


def _step_of(merge: Node, next: Node) -> int | None:
    update = _origin(next.inputs[0])
    if update.type not in ("Add", "AddV2", "Sub") or not update.dtypes[0].is_integer:
        return None
    before, amount = map(_origin, update.inputs)
    while amount.type == "Enter":
        amount = _origin(amount.inputs[0])
    if before is not merge or amount.type != "Const" or amount.attrs["value"].array.ndim:
        return None
    return amount.attrs["value"].array.item() * (-1 if update.type == "Sub" else 1)


def _variables_of(loop: Loop) -> list[_Variable]:
    """Raises `Stuck` unless the first and last turns are like all others, as `while_loop` makes them."""
    variables = []
    for merge in loop.nodes_of(MERGES):
        sources = sorted((edge.node for edge in merge.inputs), key=lambda node: node.type in NEXT_ITERATIONS)
        if sources[-1].type in NEXT_ITERATIONS:
            enter, next = sources
            variables.append(_Variable(enter, merge, next, _step_of(merge, next)))
    merges, firsts = {x.merge for x in variables}, {x for x in loop.enters if not x.attrs["is_constant"]}
    body: set[Node] = set()
    for node in all_nodes(loop.steps):
        if any(_is_test(x) and port for x, port in node.inputs) or not body.isdisjoint(node.predecessors()):
            body.add(node)
        elif node.definition.stateful:
            raise Stuck("its condition may have an effect")
        sees_the_first_turn = node not in merges and not firsts.isdisjoint(node.predecessors())
        if sees_the_first_turn or any(edge.node in merges and edge.port for edge in node.inputs):
            raise Stuck("its first turn is not like the others")
    return variables


def _leaving(exit: Node) -> Node:
    """The Merge whose last value an Exit gives."""
    switch, port = exit.inputs[0]
    while switch.type == "Identity":
        switch, port = switch.inputs[0]
    if not _is_test(switch) or port:
        raise Stuck("it is left by another way than its condition")
    return switch.inputs[0].node


def roll(trace: Trace, loop: Loop, body: Sequence[Instruction], slots: Mapping[Edge, int]) -> None:
    """Adds a loop to the trace's program, and gives its Exit nodes their values. Raises `Stuck`."""
    assert trace.givens
    variables, length = _variables_of(loop), len(trace.log)
    turns = OpenLoop(trace.program, trace.givens.ledger)
    try:
        during = [_in_a_turn(trace, turns, x, trace[slots[Edge(x.enter, 0)]]) for x in variables]
        for variable, value in zip(variables, during):
            trace[slots[Edge(variable.enter, 0)]], trace[slots[Edge(variable.next, 0)]] = value, DEAD
        for instruction in body:
            instruction.run(trace)  # type: ignore[arg-type]
        if turns.count is None:
            raise Stuck("its condition is not a count")
        _carry_over(trace, during, [trace[slots[Edge(x.next, 0)]] for x in variables])
    except Exception:
        turns.abandon()
        raise
    turns.close()
    trace.rolled.update(node for node, _, _ in trace.log[length:])
    after = {x.merge: _after(turns, value, x.merge) for x, value in zip(variables, during)}
    for exit in loop.nodes_of(EXITS):
        result = after[_leaving(exit)]
        trace[slots[Edge(exit, 0)]], trace[slots[Edge(exit, CONTROL)]] = result, True
        trace.log.append((exit, lower.ROLLED, [result]))


def _in_a_turn(trace: Trace, turns: OpenLoop, variable: _Variable, first: Any) -> Any:
    if variable.step and not first.ndim and (type(first) is not View or trace.can_ask(first)):
        return as_tensor(trace.as_sizes(first).item() + variable.step * turns.turn, variable.merge.dtypes[0])
    is_array = type(first) in (View, SizeTensor) or (type(first) is np.ndarray and not first.dtype.hasobject)
    return turns.carry(trace.view(first)) if is_array else first


def _after(turns: OpenLoop, value: Any, merge: Node) -> Any:
    if type(value) is not SizeTensor:
        return value
    return as_tensor(elastic.at_turn(value.array.item(), turns.name, turns.count), merge.dtypes[0])


def _carry_over(trace: Trace, olds: list[Any], news: list[Any]) -> None:
    """Overwrites each old array with the new one. Counters move on by themselves."""
    targets, sources = [], []
    for old, new in zip(olds, news):
        if new is old or (type(old) is type(new) is SizeTensor):
            continue
        if type(old) is not View or old.shape != (new := trace.view(new)).shape:
            raise Stuck("a value changes its shape, or is not an array")
        targets.append(old)
        sources.append(new)
    trace.program.assign_together(targets, sources)
