"""`tf.raw_ops`: a function for each op in the registry, under the op's own name."""

from collections.abc import Callable
from typing import Any

from tensorglass.graph import registry
from tensorglass.namespaces.lazy import why_missing


def __getattr__(name: str) -> Callable[..., Any]:
    if name.startswith("__") or name not in registry.all_ops():
        raise AttributeError(why_missing(f"tf.raw_ops.{name}"))
    return registry.OPS[name].function


def __dir__() -> list[str]:
    return sorted(registry.all_ops())
