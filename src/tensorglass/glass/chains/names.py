"""From a name as a person writes it to the function, class or op that it means."""

from __future__ import annotations

import difflib
import functools
import importlib
import inspect
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import tensorglass
from tensorglass.graph import registry
from tensorglass.graph.tensor import Tensor
from tensorglass.namespaces import generated, lazy

PACKAGE = Path(tensorglass.__file__).parent

OPERATORS = {
    "+": "add", "-": "sub", "*": "mul", "/": "truediv", "//": "floordiv", "%": "mod", "**": "pow",
    "@": "matmul", "&": "and", "|": "or", "^": "xor", "~": "invert",
    "<": "lt", "<=": "le", ">": "gt", ">=": "ge", "[]": "getitem",
}  # fmt: skip


def resolve(name: str) -> Any:
    """What `name` means, or None. The first part is looked up, and the rest are its attributes."""
    name = name.strip().removesuffix("()")
    if name in OPERATORS:
        return getattr(Tensor, f"__{OPERATORS[name]}__")
    first, *rest = name.split(".")
    if len(rest) >= 1 and [first, *rest][-2].startswith("gen_"):
        return generated.by_function_name().get(rest[-1].removeprefix("_"))
    for value in _meanings(first):
        if (found := _attribute(value, rest)) is not None:
            return found
    # An internal path, such as tensorflow.python.ops.math_ops.matmul, goes by its last part.
    return resolve(rest[-1]) if rest and ("python" in rest or first.endswith("_ops")) else None


def _attribute(value: Any, path: list[str]) -> Any:
    return functools.reduce(lambda owner, name: getattr(owner, name, None), path, value)


def _meanings(word: str) -> Iterator[Any]:
    if word in ("tf", "tensorflow", "tensorglass"):
        yield tensorglass
        return
    if word in registry.all_ops():
        yield registry.OPS[word]
    if word == "glass":
        yield importlib.import_module("tensorglass.glass")
    for name in public_names():
        if name.endswith(f".{word}"):
            yield _attribute(tensorglass, name.split(".")[1:])
    if word in generated.by_function_name():
        yield generated.by_function_name()[word]
    yield from _defined_as(word)


def _defined_as(word: str) -> Iterator[Any]:
    """The functions and classes of that name, public or not."""
    definition = re.compile(rf"^(def|class) {re.escape(word)}\b", re.MULTILINE)
    for path in sorted(PACKAGE.rglob("*.py")):
        if definition.search(path.read_text(encoding="utf-8")):
            module = ".".join(path.relative_to(PACKAGE.parent).with_suffix("").parts)
            yield getattr(importlib.import_module(module), word)


@functools.cache
def public_names() -> list[str]:
    """Every name under `tf`, the shallowest first."""
    names, namespaces = [], ["tensorglass"]
    for namespace in namespaces:
        importlib.import_module(namespace)
        for name, (origin, _) in lazy.exports(namespace).items():
            names.append(f"{lazy.public_name(namespace)}.{name}")
            if origin.startswith("tensorglass.namespaces"):
                namespaces.append(f"{origin}.{name}")
    return names


def nearest(name: str) -> list[str]:
    """The known names whose last part is most like this one's."""
    by_last_part: dict[str, str] = {}
    for known in [*public_names(), *registry.all_ops()]:
        by_last_part.setdefault(known.rpartition(".")[2], known)
    close = difflib.get_close_matches(name.rpartition(".")[2][:100], by_last_part, n=6)
    return [by_last_part[word] for word in close]


def is_ours(value: Any) -> bool:
    is_code = inspect.isfunction(value) or inspect.isclass(value)
    return is_code and value.__module__.startswith("tensorglass.")
