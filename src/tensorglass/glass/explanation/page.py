"""An explanation as one self-contained page. `page.js` draws it from the data that is gathered here."""

from __future__ import annotations

import json
import linecache
import os
import string
from importlib import resources
from typing import TYPE_CHECKING, Any

from tensorglass.glass.chains.answers import current_kernel
from tensorglass.glass.chains.definitions import definition_of
from tensorglass.graph.operation import Operation
from tensorglass.graph.registry import OpDef

if TYPE_CHECKING:
    from tensorglass.glass.explanation.explanation import Explanation


def render(explanation: Explanation) -> str:
    facts = explanation.to_dict()
    index_of = {op.name: index for index, op in enumerate(explanation.ops)}
    data = {
        "fetches": facts["fetches"],
        "nodes": [_node(op, explanation, index_of) for op in explanation.ops],
        "steps": [
            step | {"nodes": [index_of[name] for name in step["nodes"] if name in index_of]}
            for step in facts["steps"]
        ],
        "kernels": {one.name: _kernel(one) for one in {op.definition for op in explanation.ops}},
    }
    files = {
        kind: resources.files(__package__).joinpath(f"page.{kind}").read_text("utf-8")
        for kind in ("html", "css", "js")
    }
    # No `<` is left in the data, so nothing in it can end the script element that holds it.
    return string.Template(files.pop("html")).substitute(files, data=json.dumps(data).replace("<", "\\u003c"))


def _node(op: Operation, explanation: Explanation, index_of: dict[str, int]) -> dict[str, Any]:
    placement = explanation.placements.get(op.name)
    return {
        "name": op.name,
        "type": op.type,
        "inputs": [
            index_of[source.name] for source in [tensor.op for tensor in op.inputs] + op.control_inputs
        ],
        "outputs": ", ".join(f"{tensor.dtype.name} {tensor.shape}" for tensor in op.outputs),
        "fate": "kept" if op in explanation.needed_by else "fed" if op in explanation.fed else "pruned",
        "device": placement and placement.device.rpartition("device:")[2],
        "reason": placement and placement.reason,
        "origin": [
            (f"{path.removeprefix(os.getcwd() + os.sep)}:{line}", linecache.getline(path, line).strip())
            for path, line, _ in op.origin[:1]
        ],
    }


def _kernel(definition: OpDef) -> dict[str, str] | None:
    found = definition_of(
        current_kernel(definition if definition.is_patched else definition.variant_of or definition)
    )
    if found is None:
        return None
    lines = linecache.getlines(found.path)[found.syntax.lineno - 1 : found.syntax.end_lineno]
    return {
        "place": f"{found.path.rpartition('/tensorglass/')[2]}:{found.syntax.lineno}",
        "source": "".join(lines),
    }
