"""Building a variable's initial value, which may be a function or may depend on other variables."""

from __future__ import annotations

from contextlib import AbstractContextManager
from typing import Any

from tensorglass.graph import defaults
from tensorglass.graph.conversion import convert
from tensorglass.graph.dtypes import DType
from tensorglass.graph.keys import GraphKeys
from tensorglass.graph.operation import Operation
from tensorglass.graph.tensor import Tensor

_VARIABLES = ("Variable", "VariableV2", "VarHandleOp")
_LEFT_ALONE = ("IsVariableInitialized", "VarIsInitializedOp", "ReadVariableOp")


def beside(scope: str) -> AbstractContextManager[None]:
    """Colocate new ops with the variable that will be named as `scope`, and does not exist yet."""
    scopes = defaults.get_default_graph().scopes
    return scopes.replaced(attrs={**scopes.attrs, "_class": (f"loc:@{scope[:-1]}",)})


def under_initializer(initial: Any, dtype: DType | None) -> Tensor:
    """The initial value as a tensor, with any new ops named `Initializer/...`."""
    with defaults.name_scope("Initializer"), defaults.device(None):
        return convert(initial() if callable(initial) else initial, dtype, "initial_value")


def check_outside_control_flow(value: Tensor, scope: str) -> None:
    if value.op._control_flow_context is not None:
        raise ValueError(
            f"the initial value of variable {scope[:-1]} was built inside a cond or a loop; "
            "pass a function that builds it instead"
        )


def guarded(value: Tensor, scope: str) -> Tensor:
    """`value`, rebuilt so that each variable that it reads is read through `initialized_value`.

    Initializers run in no particular order, so this is what lets one variable start from another.
    """
    order = _inputs_first(value.op)
    copies: dict[Operation, Operation] = {}
    for op in order:
        if op.type in _VARIABLES:
            copies[op] = _initialized(op)
            continue
        inputs = [copies.get(tensor.op, tensor.op).outputs[tensor.value_index] for tensor in op.inputs]
        if inputs != op.inputs:
            copies[op] = _copy(op, inputs, f"{op.name}_{scope}".replace(":", "_"))
    return copies.get(value.op, value.op).outputs[value.value_index]


def _inputs_first(root: Operation) -> list[Operation]:
    """The ops that `root` needs, each after its inputs. None if they hold a loop, which cannot be copied."""
    done: dict[Operation, None] = {}
    stack = [(root, iter(root.inputs))] if root.type not in _LEFT_ALONE else []
    while stack:
        remaining = stack[-1][1]
        source = next((t.op for t in remaining if t.op not in done and t.op.type not in _LEFT_ALONE), None)
        if source is None:
            done[stack.pop()[0]] = None
        elif source.type in ("NextIteration", "RefNextIteration"):
            return []
        else:
            stack.append((source, iter(source.inputs)))
    return list(done)


def _initialized(op: Operation) -> Operation:
    for key in (GraphKeys.GLOBAL_VARIABLES, GraphKeys.LOCAL_VARIABLES):
        for variable in op.graph.get_collection_ref(key):
            if variable.name == op.outputs[0].name and variable.dtype.is_ref:
                return variable.initialized_value().op
    return op


def _copy(op: Operation, inputs: list[Tensor], name: str) -> Operation:
    # The variable's value is no longer a reference once it has been through a cond.
    op_type = "Switch" if op.type == "RefSwitch" else op.type
    return op.graph.create_op(op_type, inputs, name=name, attrs=op.node_def.attr)
