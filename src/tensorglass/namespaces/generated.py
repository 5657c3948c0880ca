"""What TensorFlow's `gen_*` modules hold: a function for each op in the registry, in snake case."""

from collections.abc import Callable
from typing import Any

from tensorglass.graph import registry


def by_function_name() -> dict[str, registry.OpDef]:
    return {registry.snake_case(name): definition for name, definition in registry.all_ops().items()}


def __getattr__(name: str) -> Callable[..., Any]:
    # Earlier releases hid many of these behind an underscore, and programs still call them so.
    definition = None if name.startswith("__") else by_function_name().get(name.removeprefix("_"))
    if definition is None:
        raise AttributeError(f"no op has a function named {name}")
    return definition.function
