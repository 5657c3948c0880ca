"""Namespaces that load each name on first use.

A namespace lists its names as ordinary imports under `if TYPE_CHECKING:`, where editors and grep find
them. At run time those lines are read as a table, so that a program pays only for what it uses.
"""

from __future__ import annotations

import ast
import functools
import importlib
import inspect
import sys
from collections.abc import Callable
from importlib import resources
from pathlib import Path
from typing import Any


@functools.cache
def exports(namespace: str) -> dict[str, tuple[str, str]]:
    """For each name of a namespace, the module that defines it and its name there."""
    tree = ast.parse(Path(inspect.getfile(sys.modules[namespace])).read_bytes())
    blocks = [statement for statement in tree.body if isinstance(statement, ast.If)]
    return {
        alias.asname or alias.name: (getattr(statement, "module", ""), alias.name)
        for block in blocks
        for statement in block.body
        if isinstance(statement, (ast.Import, ast.ImportFrom))
        for alias in statement.names
    }


def load(module_name: str, name: str) -> Any:
    """What `from module_name import name` gives, or `import name` if there is no module."""
    if not module_name:
        return importlib.import_module(name)
    if module_name.startswith("tensorglass.namespaces"):
        return importlib.import_module(f"{module_name}.{name}")
    return getattr(__import__(module_name, fromlist=[name]), name)


def on_first_use(namespace: str) -> tuple[Callable[[str], Any], Callable[[], list[str]]]:
    """The `__getattr__` and `__dir__` of a namespace."""

    def get(name: str) -> Any:
        if name == "__all__":
            return names()
        if name not in exports(namespace):
            raise AttributeError(why_missing(f"{public_name(namespace)}.{name}"))
        value = load(*exports(namespace)[name])
        setattr(sys.modules[namespace], name, value)
        return value

    def names() -> list[str]:
        return sorted(exports(namespace))

    return get, names


def public_name(namespace: str) -> str:
    """`tensorglass.namespaces.nn` as `tf.nn`."""
    return "tf" + namespace.removeprefix("tensorglass").removeprefix(".namespaces")


@functools.cache
def tensorflow_names() -> frozenset[str]:
    """Every public name of TensorFlow 1.15, whether or not we have it."""
    listing = resources.files(__package__).joinpath("tensorflow_names.txt").read_text()
    return frozenset(f"{row[0]}.{name}" for row in map(str.split, listing.splitlines()) for name in row[1:])


def why_missing(name: str) -> str:
    if name.startswith("tf.glass."):
        return f"tensorglass has no {name.removeprefix('tf.')}"
    if not name.endswith("__") and name in tensorflow_names():
        return f"{name} is part of TensorFlow 1.15, but tensorglass does not have it"
    return f"TensorFlow 1.15 has no {name}"
