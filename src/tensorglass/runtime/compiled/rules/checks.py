"""Ops that exist to raise an error. Compiled code only notices that one is due, and their kernels word it."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from tensorglass.graph.binding import dereferenced
from tensorglass.jit.tuned.indices import demand_all, fail_unless
from tensorglass.jit.views import View
from tensorglass.runtime.compiled.rules import traces
from tensorglass.runtime.compiled.trace import SizeTensor, Stuck, Trace

if TYPE_CHECKING:
    from tensorglass.runtime.compiled.lower import Lowering


@traces("Assert")
def check_condition(trace: Trace, op: Lowering, condition: Any, *data: Any) -> list[Any]:
    inputs = [dereferenced(value) for value in (condition, *data)]
    if not all(type(value) in (View, SizeTensor, np.ndarray) for value in inputs) or inputs[0].ndim:
        raise Stuck("its inputs are not a scalar and plain arrays")
    if type(inputs[0]) is View or not inputs[0]:
        with op.explaining_failures(trace, inputs):
            trace.program.call(fail_unless(), trace.view(inputs[0]))
    return []


@traces("CheckNumerics")
def check_finite(trace: Trace, op: Lowering, tensor: Any) -> list[Any]:
    program, view = trace.program, trace.view(tensor)
    with op.explaining_failures(trace, [view]):
        demand_all(program, program.map(np.isfinite, view))
    return [view]
