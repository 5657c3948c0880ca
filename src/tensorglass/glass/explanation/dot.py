"""An explanation for Graphviz: scopes are clusters, and what was pruned is grey."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from tensorglass.graph.operation import Operation

if TYPE_CHECKING:
    from tensorglass.glass.explanation.explanation import Explanation

_PRUNED = 'color="#bbbbbb", fontcolor="#999999"'


def render(explanation: Explanation) -> str:
    step_of = {name: number for number, step in enumerate(explanation.steps, 1) for name in step.nodes}
    by_scope: dict[str, list[str]] = {}
    for op in explanation.ops:
        scope = op.name.partition("/")[0] if "/" in op.name else ""
        by_scope.setdefault(scope, []).append(_node(op, explanation, step_of.get(op.name)))
    lines = [
        "digraph run {",
        '  node [shape=box, style=rounded, fontname="sans-serif"]',
        *by_scope.pop("", []),
    ]
    for number, (scope, nodes) in enumerate(by_scope.items()):
        lines += [f"  subgraph cluster_{number} {{", f"  label={_quoted(scope)}", *nodes, "  }"]
    lines += [edge for op in explanation.ops for edge in _edges(op, op in explanation.needed_by)]
    return "\n".join([*lines, "}", ""])


def _quoted(*lines: str) -> str:
    escaped = (line.replace("\\", "\\\\").replace('"', '\\"').replace("&", "&amp;") for line in lines)
    return '"' + "\\n".join(escaped) + '"'


def _node(op: Operation, explanation: Explanation, step: int | None) -> str:
    if op not in explanation.needed_by:
        return f"  n{op._id} [label={_quoted(op.name, op.type)}, {_PRUNED}]"
    device = explanation.placements[op.name].device.rpartition("device:")[2]
    return f"  n{op._id} [label={_quoted(op.name, op.type, device + (f', step {step}' if step else ''))}]"


def _edges(op: Operation, is_kept: bool) -> Iterator[str]:
    colour = "" if is_kept else _PRUNED
    yield from (f"  n{tensor.op._id} -> n{op._id} [{colour}]" for tensor in op.inputs)
    yield from (f"  n{other._id} -> n{op._id} [style=dashed {colour}]" for other in op.control_inputs)
