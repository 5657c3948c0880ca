"""The global step: the variable that counts training steps."""

from __future__ import annotations

import contextlib
from typing import Any

from tensorglass.api.variables import initializers, scopes
from tensorglass.graph import defaults, dtypes
from tensorglass.graph.graph import Graph
from tensorglass.graph.keys import GraphKeys
from tensorglass.graph.tensor import Tensor
from tensorglass.ops.state.variables import Variable, VariableAggregation

_READ = "global_step_read_op_cache"


def global_step(sess: Any, global_step_tensor: Any) -> int:
    """The step's current value."""
    return int(global_step_tensor.numpy() if defaults.executing_eagerly() else sess.run(global_step_tensor))


def assert_global_step(global_step_tensor: Any) -> None:
    """Raise TypeError unless this is a scalar integer variable or tensor."""
    step = global_step_tensor
    if not isinstance(step, (Variable, Tensor)) or not step.dtype.base_dtype.is_integer or step.dims:
        raise TypeError(f"the global step must be a scalar integer variable or tensor, not {step!r}")


def get_global_step(graph: Graph | None = None) -> Any:
    """The one item of the global step collection, else the tensor `global_step:0`, else None."""
    graph = graph or defaults.get_default_graph()
    steps = graph.get_collection(GraphKeys.GLOBAL_STEP)
    if not steps:
        with contextlib.suppress(KeyError):
            steps = [graph.get_tensor_by_name("global_step:0")]
    if len(steps) != 1:
        return None
    assert_global_step(steps[0])
    return steps[0]


def create_global_step(graph: Graph | None = None) -> Variable:
    """Add the global step to a graph that has none."""
    if get_global_step(graph) is not None:
        raise ValueError("the graph already has a global step")
    with contextlib.nullcontext() if graph is None else graph.as_default():
        return scopes.get_variable(
            GraphKeys.GLOBAL_STEP,
            [],
            dtypes.int64,
            initializers.Zeros(),
            trainable=False,
            collections=[GraphKeys.GLOBAL_VARIABLES, GraphKeys.GLOBAL_STEP],
            aggregation=VariableAggregation.ONLY_FIRST_REPLICA,
        )


def get_or_create_global_step(graph: Graph | None = None) -> Any:
    """The global step, which is added if there is none."""
    step = get_global_step(graph)
    return create_global_step(graph) if step is None else step


def get_or_create_global_step_read(graph: Graph | None = None) -> Tensor | None:
    """A copy of the step, for hooks to fetch in the same run that increments it."""
    graph = graph or defaults.get_default_graph()
    step = get_global_step(graph)
    if step is not None and not graph.get_collection(_READ):
        with graph.as_default(), graph.name_scope(None), graph.name_scope(step.op.name + "/"):
            graph.add_to_collection(
                _READ, (step.initialized_value() if isinstance(step, Variable) else step) + 0
            )
    return next(iter(graph.get_collection(_READ)), None)
