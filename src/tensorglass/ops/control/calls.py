"""Ops that call library functions. This is the control flow of TensorFlow 2, whose model files hold them.

All are declared stateful, since what a function does is not known until it is read.
"""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from tensorglass.graph import defaults, dtypes, errors
from tensorglass.graph.attrs import FunctionRef
from tensorglass.graph.dims import Dims
from tensorglass.graph.dtypes import DType
from tensorglass.graph.errors import require
from tensorglass.graph.notation import (
    Array,
    Arrays,
    Scalar,
    T,
    Tcond,
    Tin,
    Tout,
    bool as boolean,
    dtype,
    int32,
    string,
)
from tensorglass.graph.operation import Operation
from tensorglass.graph.registry import not_differentiable, op, scalar_shape
from tensorglass.graph.state import Context
from tensorglass.graph.tensor import Tensor


def library() -> Mapping[str, Any]:
    return defaults.get_default_graph().functions


def _results(
    function: FunctionRef, arguments: Sequence[np.ndarray], types: Sequence[DType], context: Context
) -> Any:
    results = context.call(function, arguments)
    if [result.dtype for result in results] != [one.numpy for one in types]:
        raise ValueError(f"function '{function.name}' should give ({', '.join(one.name for one in types)})")
    return results


@op(writes=True)
def StatefulPartitionedCall(
    args: Arrays[Tin],
    *,
    Tout: Sequence[DType],
    f: FunctionRef,
    config: str = "",
    config_proto: bytes = b"",
    executor_type: str = "",
    context: Context,
) -> Arrays[Tout]:
    """Calls a function, which may change variables."""
    if executor_type not in ("", "DEFAULT", "SINGLE_THREADED_EXECUTOR"):
        raise errors.NotFoundError.because(f"there is no executor named '{executor_type}'")
    return _results(f, args, Tout, context)


@op(stateful=True)
def PartitionedCall(
    args: Arrays[Tin],
    *,
    Tout: Sequence[DType],
    f: FunctionRef,
    config: str = "",
    config_proto: bytes = b"",
    executor_type: str = "",
    context: Context,
) -> Arrays[Tout]:
    """Calls a function that has no effects."""
    return StatefulPartitionedCall.kernel(args, Tout=Tout, f=f, executor_type=executor_type, context=context)


@op(writes=True)
def RemoteCall(
    target: Array[string], args: Arrays[Tin], *, Tout: Sequence[DType], f: FunctionRef, context: Context
) -> Arrays[Tout]:
    """Calls a function. It runs in this process, whichever of its devices `target` names."""
    return _results(f, args, Tout, context)


@op(stateful=True)
def SymbolicGradient(
    input: Arrays[Tin], *, Tout: Sequence[DType], f: FunctionRef, context: Context
) -> Arrays[Tout]:
    """From the inputs of `f` and the gradients of its outputs, the gradients of its inputs."""
    return _results(FunctionRef("SymbolicGradient", (("f", f),)), input, Tout, context)


@SymbolicGradient.shape_rule
def _gradient_shapes(input: list[Tensor]) -> list[Dims]:
    def held(handle: Tensor) -> Dims:
        return handle.handle_data[0][0] if handle.handle_data else None

    return [held(x) if x.dtype is dtypes.resource else x.dims for x in input]


@op(shape=scalar_shape)
def ToBool(input: Array[T]) -> Array[boolean]:
    """Whether a scalar is not zero or the empty string; whether any other tensor has elements."""
    return input.size > 0 if input.ndim else bool(input.item())


def _stated_shapes(*inputs: Any, output_shapes: Sequence[Dims]) -> Sequence[Dims]:
    return output_shapes


@op(shape=_stated_shapes, writes=True)
def If(
    cond: Array[Tcond],
    input: Arrays[Tin],
    *,
    Tout: Sequence[DType],
    then_branch: FunctionRef,
    else_branch: FunctionRef,
    output_shapes: Sequence[Dims] = (),
    context: Context,
) -> Arrays[Tout]:
    """Calls one of two functions."""
    return _results(then_branch if ToBool.kernel(cond) else else_branch, input, Tout, context)


@op(shape=_stated_shapes, stateful=True)
def StatelessIf(
    cond: Array[Tcond],
    input: Arrays[Tin],
    *,
    Tout: Sequence[DType],
    then_branch: FunctionRef,
    else_branch: FunctionRef,
    output_shapes: Sequence[Dims] = (),
    context: Context,
) -> Arrays[Tout]:
    """If, for functions that have no effects."""
    return If.kernel(
        cond, input, Tout=Tout, then_branch=then_branch, else_branch=else_branch, context=context
    )


@op(shape=_stated_shapes, writes=True)
def Case(
    branch_index: Scalar[int32],
    input: Arrays[Tin],
    *,
    Tout: Sequence[DType],
    branches: Sequence[FunctionRef],
    output_shapes: Sequence[Dims] = (),
    context: Context,
) -> Arrays[Tout]:
    """Calls one of several functions; the last, if the index is out of range."""
    return _results(branches[branch_index if 0 <= branch_index < len(branches) else -1], input, Tout, context)


@op(shape=_stated_shapes, stateful=True)
def StatelessCase(
    branch_index: Scalar[int32],
    input: Arrays[Tin],
    *,
    Tout: Sequence[DType],
    branches: Sequence[FunctionRef],
    output_shapes: Sequence[Dims] = (),
    context: Context,
) -> Arrays[Tout]:
    """Case, for functions that have no effects."""
    return Case.kernel(branch_index, input, Tout=Tout, branches=branches, context=context)


def _loop_shapes(input: list[Tensor], *, output_shapes: Sequence[Dims], op: Operation) -> Sequence[Dims]:
    for output, tensor in zip(op.outputs, input):
        output.handle_data = tensor.handle_data
    return output_shapes or [tensor.dims for tensor in input]


@op(shape=_loop_shapes, writes=True)
def While(
    input: Arrays[T],
    *,
    T: Sequence[DType],
    cond: FunctionRef,
    body: FunctionRef,
    output_shapes: Sequence[Dims] = (),
    parallel_iterations: int = 10,
    context: Context,
) -> Arrays[T]:
    """Replaces the values with `body` of them, for as long as `cond` of them holds."""
    while True:
        verdict = context.call(cond, input)
        require(len(verdict) == 1, f"a loop's condition must give one value, not {len(verdict)}")
        if not ToBool.kernel(verdict[0]):
            return input
        context.check_interrupts()
        input = _results(body, input, T, context)


@op(shape=_loop_shapes, stateful=True)
def StatelessWhile(
    input: Arrays[T],
    *,
    T: Sequence[DType],
    cond: FunctionRef,
    body: FunctionRef,
    output_shapes: Sequence[Dims] = (),
    parallel_iterations: int = 10,
    context: Context,
) -> Arrays[T]:
    """While, for functions that have no effects."""
    return While.kernel(input, T=T, cond=cond, body=body, context=context)


@op(writes=True)
def For(
    start: Scalar[int32],
    limit: Scalar[int32],
    delta: Scalar[int32],
    input: Arrays[T],
    *,
    T: Sequence[DType],
    body: FunctionRef,
    context: Context,
) -> Arrays[T]:
    """Replaces the values with `body` of an index and them, for each index in a range."""
    require(
        start == limit or (int(limit) - int(start)) * int(delta) > 0,
        "delta does not lead from start to limit",
    )
    for index in range(start, limit, delta or 1):
        context.check_interrupts()
        input = _results(body, [np.array(index, np.int32), *input], T, context)
    return input


@op()
def FakeParam(*, dtype: DType, shape: Dims) -> Array[dtype]:
    """Fills the place of an output that only the other branch has. Nothing reads it."""
    return np.zeros([size or 0 for size in shape or ()], dtype.numpy)


@FakeParam.shape_rule
def _fake_shape(*, shape: Dims) -> Dims:
    return shape


not_differentiable(ToBool)
