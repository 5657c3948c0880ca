"""Whether tensorglass has a name and, if not, whether TensorFlow 1.15 does."""

from __future__ import annotations

import enum
import functools
import importlib
import inspect
from typing import Any

from tensorglass.glass.alias import finder, table
from tensorglass.namespaces import lazy


class Verdict(enum.Enum):
    """Why a name cannot be used. Only 1.15's public names and its modules are on record."""

    LACKING = "is in TensorFlow 1.15, but not in tensorglass"
    UNLISTED = "is not in tensorglass, nor among the names on record for TensorFlow 1.15, which may have it"
    ABSENT = "is not in TensorFlow 1.15 either"


@functools.cache
def _public() -> dict[str, set[str]]:
    members: dict[str, set[str]] = {}
    for name in lazy.tensorflow_names():
        namespace, _, member = name.replace("tf", "tensorflow", 1).rpartition(".")
        members.setdefault(namespace, set()).add(member)
    return members


def public_members(module: str) -> set[str]:
    """The names in one of 1.15's public modules."""
    return _public().get(finder.canonical(module), set())


@functools.cache
def judge(name: str, module: str = "") -> Verdict | None:
    """What is wrong with a name such as `tensorflow.nn.relu`, if anything."""
    finder.install()
    parts = finder.canonical(name).split(".")
    value: Any = importlib.import_module(parts[0])
    for depth, part in enumerate(parts[1:], 1):
        if not (inspect.ismodule(value) or inspect.isclass(value)):
            break  # an object such as FLAGS gets its attributes as the program runs
        if not hasattr(value, part):
            return _in_tensorflow(parts, depth, finder.canonical(module).count("."))
        value = getattr(value, part)
    return Verdict.LACKING if _only_refuses(value) else None


def _only_refuses(value: Any) -> bool:
    """Some names exist only to explain why they cannot work."""
    function = value.__init__ if inspect.isclass(value) else value
    if not inspect.isfunction(function):
        return False
    names = function.__code__.co_names
    if "NoReturn" in str(function.__annotations__.get("return")):
        return not {"NotImplementedError", "UnimplementedError"}.isdisjoint(names)
    helper = function.__globals__.get(names[0]) if len(names) == 1 else None
    return helper is not function and _only_refuses(helper)


def _in_tensorflow(parts: list[str], first_missing: int, last_module: int) -> Verdict:
    for depth in range(first_missing, len(parts)):
        parent, path = ".".join(parts[:depth]), ".".join(parts[: depth + 1])
        if parts[depth] in public_members(parent) or path in table.tensorflow_modules():
            continue
        must_be_module = depth <= last_module and parent in table.tensorflow_modules()
        if (must_be_module or parent in _public()) and not parts[depth].startswith("_"):
            return Verdict.ABSENT
        return Verdict.UNLISTED if depth == first_missing else Verdict.LACKING
    return Verdict.LACKING
