"""Ops on variables. Whatever would create, reshape or destroy one is left to the interpreter."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from tensorglass.graph.binding import boxed
from tensorglass.jit.program import Program
from tensorglass.jit.tuned.registry import replaces
from tensorglass.jit.views import View
from tensorglass.runtime.compiled.rules import traces
from tensorglass.runtime.compiled.trace import Stuck, Trace, cell_in

if TYPE_CHECKING:
    from tensorglass.runtime.compiled.lower import Lowering


@traces("VariableV2", "Variable", "VarHandleOp")
def find_variable(trace: Trace, op: Lowering) -> list[Any]:
    (found,) = op.kernel()
    shadow = trace.shadow(cell_in(found) or found)
    return [shadow if op.node.dtypes[0].is_ref else boxed(shadow)]


@traces("ReadVariableOp")
def read_snapshot(trace: Trace, op: Lowering, resource: Any) -> list[Any]:
    variable = trace.view(resource)
    if variable.dtype != op.node.dtypes[0].numpy:
        raise Stuck("the variable holds another dtype")
    return [trace.snapshot(variable)]


@traces("VariableShape")
def variable_shape(trace: Trace, op: Lowering, resource: Any) -> list[Any]:
    return [np.array(trace.view(resource).shape, op.node.dtypes[0].numpy)]


@traces("IsVariableInitialized", "VarIsInitializedOp")
def is_initialized(trace: Trace, op: Lowering, variable: Any) -> list[Any]:
    trace.view(variable)  # Tracing gets stuck on a variable that is not.
    return [np.array(True)]


def _update(program: Program, variable: View, value: View, ufunc: np.ufunc | None) -> View | None:
    if (variable.shape, variable.dtype) != (value.shape, value.dtype):
        return None
    program.assign(variable, program.map(ufunc, variable, value) if ufunc else value)
    return variable


@replaces("Assign", "AssignVariableOp")
def assign(program: Program, variable: View, value: View) -> View | None:
    return _update(program, variable, value, None)


@replaces("AssignAdd", "AssignAddVariableOp")
def assign_add(program: Program, variable: View, value: View) -> View | None:
    return _update(program, variable, value, np.add)


@replaces("AssignSub", "AssignSubVariableOp")
def assign_sub(program: Program, variable: View, value: View) -> View | None:
    return _update(program, variable, value, np.subtract)
