"""Calling a library function: its body gets a plan of its own, which runs inside the caller's step."""

from __future__ import annotations

import threading
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from tensorglass.graph import defaults, errors, registry
from tensorglass.graph.attrs import FunctionRef
from tensorglass.graph.functions import Body
from tensorglass.graph.graph import Graph
from tensorglass.graph.state import Host, Resources
from tensorglass.runtime import devices
from tensorglass.runtime.place import Placer
from tensorglass.runtime.plan import Plan

MAX_DEPTH = 64  # of calls within calls, which keeps a recursive function inside Python's own limit


class _Calls(threading.local):
    depth = 0


_calls = _Calls()


class FunctionHost(Host):
    """A host that can run the functions in its graph's library."""

    graph: Graph
    config: Any = None

    def instantiate(self, function: FunctionRef) -> Callable[[Sequence[np.ndarray]], list[np.ndarray]]:
        from tensorglass.autodiff import functions

        return Instance(self, function.name, functions.body_of(function, self.graph)).run


class EagerHost(FunctionHost):
    """In eager execution, the default graph holds nothing but the library."""

    @property
    def graph(self) -> Graph:  # type: ignore[override]
        return defaults.get_default_graph()


class Instance(FunctionHost):
    """A function, ready to run. It shares its caller's variables, but its nodes have state of their own."""

    def __init__(self, caller: FunctionHost, name: str, body: Body) -> None:
        self.caller, self.name, self.body = caller, name, body
        self.graph, self.config = body.graph, caller.config
        self.resources, self.node_state = caller.resources, Resources()
        self._input_dtypes = [tensor.dtype.numpy for tensor in body.inputs]
        self._planned_at = -1

    @property
    def closed(self) -> bool:  # type: ignore[override]
        return self.caller.closed

    def run(self, arguments: Sequence[np.ndarray]) -> list[np.ndarray]:
        if [argument.dtype for argument in arguments] != self._input_dtypes:
            raise ValueError(self._mismatch(arguments))
        if _calls.depth >= MAX_DEPTH:
            raise errors.ResourceExhaustedError.because(f"function calls are nested over {MAX_DEPTH} deep")
        if self._planned_at != registry.version:
            self._plan, self._planned_at = self._new_plan(), registry.version
        _calls.depth += 1
        try:
            return self._plan.run(list(arguments))
        finally:
            _calls.depth -= 1

    def _mismatch(self, arguments: Sequence[np.ndarray]) -> str:
        inputs = self.body.inputs
        if len(arguments) != len(inputs):
            return f"function '{self.name}' takes {len(inputs)} inputs, not {len(arguments)}"
        index = next(i for i, argument in enumerate(arguments) if argument.dtype != self._input_dtypes[i])
        return f"input {index} of function '{self.name}' must be {inputs[index].dtype.name}"

    def _new_plan(self) -> Plan:
        """Every op that has an effect runs, whether or not an output needs it."""
        body = self.body
        ops = body.graph.get_operations()
        effects = [op for op in ops if op.definition.stateful and op.type != "Placeholder"]
        placer = Placer(devices.cpus(self.config), soft=True)
        return Plan(body.inputs, body.outputs, [*body.effects, *effects], self, placer)
