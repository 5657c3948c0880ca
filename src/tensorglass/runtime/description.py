"""The steps of a run, in words: for `explain`, and for profiles."""

from __future__ import annotations

from typing import NamedTuple

from tensorglass.runtime.nodes import Node
from tensorglass.runtime.schedule import Loop, all_nodes


class StepDescription(NamedTuple):
    """One step. `kind` is "numpy", "loop", "fused", "tuned" or "cupy"; `nodes` names its ops."""

    name: str
    kind: str
    nodes: list[str]
    detail: str
    device: str

    def __str__(self) -> str:
        return f"{self.kind:6}{self.name}: {self.detail}"


def described(step: Node | Loop | StepDescription, why: str = "") -> StepDescription:
    """Any step that a stopwatch is told of, as a description. `why` says why it is not compiled."""
    note = f" (not compiled: {why})" if why else ""
    if isinstance(step, Node):
        return StepDescription(
            step.name, "numpy", [step.name], repr(step).partition(" = ")[2] + note, step.device
        )
    if isinstance(step, Loop):
        names = [node.name for node in all_nodes([step])]
        return StepDescription(
            step.name, "loop", names, f"{len(names)} ops, driven from Python{note}", step.enters[0].device
        )
    return step
