"""Turning eager execution on, for the process or for the length of one call."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator
from typing import Any, NoReturn

from tensorglass.graph import defaults, eager
from tensorglass.runtime.functions import EagerHost

eager.host = EagerHost()  # unlike the plain host that it replaces, this one can run library functions


def enable_eager_execution(config: Any = None, device_policy: Any = None, execution_mode: Any = None) -> None:
    """From now on, run ops as they are called, except inside a graph's `as_default` block."""
    if not defaults.process.eager and defaults.process.graph is not None and defaults.process.graph.version:
        raise ValueError("eager execution must be enabled before any op is built")
    defaults.process.eager = True


def disable_eager_execution() -> None:
    """Go back to building graphs."""
    defaults.process.eager = False


@contextlib.contextmanager
def eager_mode() -> Iterator[None]:
    """Execute eagerly in this thread, whatever graphs are open."""
    stacks = defaults.stacks
    before = stacks.graphs, stacks.is_eager
    stacks.graphs, stacks.is_eager = [], True
    try:
        yield
    finally:
        stacks.graphs, stacks.is_eager = before


def function(func: Any = None, *args: Any, **kwargs: Any) -> NoReturn:
    """Refuses, with advice: `tf.function` depends on AutoGraph, which rewrites Python source."""
    raise NotImplementedError(
        "tensorglass has no tf.function or AutoGraph. Without the decorator, the function builds its ops into"
        " the graph, or runs them in eager execution; in a graph, branch with tf.cond and tf.while_loop"
    )
