"""Helps the schedule to keep the ops that only Python can run together, since each run of them ends a tape.

Phases alternate: even ones are for Python, odd ones for compiled code. These guesses need not be right. They
only choose among orders that are all correct.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TypeVar

from tensorglass.runtime.nodes import ENTERS, EXITS, MERGES, NEXT_ITERATIONS, SWITCHES, Node

_Step = TypeVar("_Step")

# Ops that are at home in either kind of phase.
_FREE = ENTERS | EXITS | MERGES | NEXT_ITERATIONS | SWITCHES | {
    "Const", "Identity", "NoOp", "LoopCond", "VariableV2", "Variable", "VarHandleOp", "Assert",
    "TensorArrayV3", "TensorArrayGradV3", "StackV2",
}  # fmt: skip
_COMPILED_THOUGH_STATEFUL = {"ReadVariableOp", "ResourceGather", "VariableShape", "CheckNumerics"}
SHAPED_BY_DATA = {"Where", "Unique", "UniqueV2", "UniqueWithCounts", "DynamicPartition", "ListDiff"}


def parity(step: object) -> int | None:
    """0 for a step that Python runs, 1 for one that compiles, None for one that can be either."""
    if not isinstance(step, Node):
        return 1
    if step.type in _FREE:
        return None
    definition = step.definition
    if step.type in SHAPED_BY_DATA or any(dtype.kind in "sc" for dtype in step.dtypes):
        return 0
    if not definition.stateful or definition.writes or step.type in _COMPILED_THOUGH_STATEFUL:
        return 1
    return int("seed2" in step.attrs and all(dtype.kind != "h" for dtype in step.dtypes))


def uses_a_container(step: object) -> bool:
    """Whether a step is a loop, or works on a loop's TensorArrays and stacks."""
    return not isinstance(step, Node) or step.type.startswith(("TensorArray", "Stack"))


def _push_forward(
    phases: dict[_Step, int], parities: Mapping[_Step, int | None], consumers: Mapping[_Step, list[_Step]]
) -> None:
    """Raises each phase to the step's parity, and to the phases of the steps that it waits for."""
    for step in phases:
        if (wanted := parities[step]) is not None:
            phases[step] += (phases[step] + wanted) % 2
        for consumer in consumers[step]:
            phases[consumer] = max(phases[consumer], phases[step])


def _keep_loops_together(
    phases: dict[_Step, int], parities: dict[_Step, int | None], consumers: Mapping[_Step, list[_Step]]
) -> None:
    """Loops compile only in one stretch with their containers, so Python's earlier work goes first."""
    after_loops = {step: int(uses_a_container(step)) for step in phases}
    parities.update({step: 1 for step in phases if after_loops[step]})
    _push_forward(after_loops, dict.fromkeys(phases), consumers)
    early: set[_Step] = set()
    for step in reversed(phases):
        if (parities[step] == 0 and not after_loops[step]) or not early.isdisjoint(consumers[step]):
            early.add(step)
    first = max((phases[step] for step in early), default=0)
    phases.update({step: first for step in phases if step not in early})
    _push_forward(phases, parities, consumers)


def assign(order: Sequence[_Step], consumers: Mapping[_Step, list[_Step]]) -> dict[_Step, int] | None:
    """The phase of each step of a topological order, or None if there is nothing to keep together."""
    parities = {step: parity(step) for step in order}
    if 0 not in parities.values():
        return None
    # Steps go as early as they can, which gives the fewest phases. But a shape that changes with the data
    # would keep all that is compiled together with it from being reused, so it waits until the first tape is
    # over.
    phases = {step: 2 * (isinstance(step, Node) and step.type in SHAPED_BY_DATA) for step in order}
    _push_forward(phases, parities, consumers)
    if not all(isinstance(step, Node) for step in order):
        _keep_loops_together(phases, parities, consumers)
    # Free steps and snapshots go as late as they can, so that their values need not outlive a tape.
    last = max(phases.values())
    for step in reversed(order):
        if (wanted := parities[step]) is None or (isinstance(step, Node) and step.type == "ReadVariableOp"):
            latest = min((phases[consumer] for consumer in consumers[step]), default=last)
            phases[step] = latest if wanted is None else max(phases[step], latest - (latest + 1) % 2)
    return phases
