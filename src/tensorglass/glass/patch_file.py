"""Writes an op's present kernel as a file to edit, for `tensorglass run --patch`."""

from __future__ import annotations

import ast
import inspect
import textwrap
from pathlib import Path
from typing import Any

from tensorglass import glass
from tensorglass.glass.chains.definitions import definition_of
from tensorglass.graph.registry import OpDef

_TEMPLATE = '''"""A patch of {op}. Edit the kernel, then: tensorglass run --patch THIS_FILE PROGRAM"""

{imports}


@glass.patch("{op}")
{kernel}
'''


def patch_source(definition: OpDef) -> str:
    kernel = definition.reference
    found = definition_of(kernel)
    assert found is not None, "a built-in kernel has source"
    lines = (
        Path(found.path)
        .read_text(encoding="utf-8")
        .splitlines()[found.syntax.lineno - 1 : found.syntax.end_lineno]
    )
    signature_and_body = [found.syntax.args, found.syntax.returns, *found.syntax.body]
    used = {node.id for part in signature_and_body for node in ast.walk(part) if isinstance(node, ast.Name)}
    imports = _imports(
        kernel, sorted(used & kernel.__globals__.keys()), ast.parse(Path(found.path).read_bytes())
    )
    return _TEMPLATE.format(op=definition.name, imports=imports, kernel=textwrap.dedent("\n".join(lines)))


def _imports(kernel: Any, names: list[str], module: ast.Module) -> str:
    """Import each name from `glass`, which will not change, or else as the kernel's own module does."""
    origins = {
        alias.asname or alias.name: (statement.module, ast.unparse(alias))
        for statement in module.body
        if isinstance(statement, ast.ImportFrom)
        for alias in statement.names
    }
    plain, by_origin = [], {"tensorglass": ["glass"]}
    for name in names:
        value = kernel.__globals__[name]
        if getattr(glass, name, None) is value:
            by_origin.setdefault("tensorglass.glass", []).append(name)
        elif inspect.ismodule(value) and name not in origins:
            plain.append(f"import {value.__name__}" + f" as {name}" * (name != value.__name__))
        else:
            origin, spelled = origins.get(name, (kernel.__module__, name))
            by_origin.setdefault(origin or "", []).append(spelled)
    return "\n".join(
        plain + [f"from {origin} import {', '.join(by_origin[origin])}" for origin in sorted(by_origin)]
    )
