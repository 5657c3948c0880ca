"""Writes docs/ops.md from the registry. Run it as `python tests/registry/table.py`."""

import collections
import contextlib
import importlib
import pkgutil
from pathlib import Path

import tensorglass as tf
from tensorglass import autodiff
from tensorglass.expr import lowering, tracer
from tensorglass.graph import registry
from tensorglass.jit.tuned.registry import all_tuned
from tensorglass.runtime.compiled import composites, elementwise, rules

PAGE = Path(__file__).parents[2] / "docs" / "ops.md"

INTRODUCTION = """# Ops

These {count} ops have a kernel: a NumPy function of the same name. Each row is a file of
`src/tensorglass/ops`, and `tensorglass where NAME` finds the lines.

{gradients} have a gradient. {compiled} have a compiled form, which means that a compiled plan runs them
without Python, at least in their common dtypes and layouts.

A graph that needs other ops is refused before it runs, with a list of them.

`python tests/registry/table.py` writes this page from the registry.
"""

COLUMNS = {
    (True, True): "Gradient and compiled form",
    (True, False): "Gradient",
    (False, True): "Compiled form",
    (False, False): "Kernel only",
}


def is_traceable(definition):
    """Whether an element-wise kernel becomes a formula, at the first of the usual dtypes that it takes."""
    signature = definition.signature
    attrs = {"N": 2, "DstT": tf.float64} | signature.defaults
    for name in {arg.type_attr for arg in signature.inputs} - {None}:
        allowed = signature.attrs[name].allowed or [tf.float32]
        attrs[name] = next(dtype for dtype in (tf.float32, tf.int32, tf.complex64) if dtype in allowed)
    dtypes = [dtype.numpy for dtype in signature.input_dtypes(attrs)]
    with contextlib.suppress(tracer.Untraceable):
        return bool(lowering.lower(elementwise.formula_of(definition, attrs, dtypes, {})))
    return False


def has_compiled_form(definition):
    if definition.name in {*all_tuned(), *rules.all_rules(), *composites.OPS}:
        return True
    formula_op = elementwise.formula_op(definition)
    return formula_op is not None and is_traceable(formula_op)


def page():
    for module in pkgutil.iter_modules(autodiff.__path__, "tensorglass.autodiff."):
        importlib.import_module(module.name)  # the gradients of control flow are defined there
    files, kinds = collections.defaultdict(lambda: collections.defaultdict(list)), []
    for name, definition in sorted(registry.all_ops().items()):
        if definition.reference.__module__.startswith("tensorglass.ops."):
            kinds.append((bool(registry.GRADIENTS.get(name)), has_compiled_form(definition)))
            files[tuple(definition.reference.__module__.split(".")[2:])][kinds[-1]].append(name)
    families = collections.defaultdict(list)
    for path, ops in sorted(files.items()):
        cells = [f"`{'/'.join(path)}.py`", *(" ".join(ops[kind]) for kind in COLUMNS)]
        families[path[0] if len(path) > 1 else "others"].append(cells)
    gradients, compiled = map(sum, zip(*kinds))
    text = INTRODUCTION.format(count=len(kinds), gradients=gradients, compiled=compiled)
    for family in sorted(families, key=lambda family: family == "others"):
        rows = [["File", *COLUMNS.values()], ["---"] * 5, *families[family]]
        text += f"\n## {family}\n\n" + "".join(f"| {' | '.join(row)} |\n" for row in rows)
    return text


if __name__ == "__main__":
    PAGE.write_text(page(), "utf-8")
