"""`tf.gradients`: walk a graph backward, adding the nodes that compute its derivatives.

The walk is breadth first. An op is visited once all the ops that use it have been: the gradients that they
sent to each of its outputs are summed, and its gradient function turns the sums into gradients of its inputs.
"""

from __future__ import annotations

import collections
import contextlib
import enum
from collections.abc import Iterable, Sequence
from contextlib import AbstractContextManager
from typing import Any

from tensorglass.autodiff import terms
from tensorglass.autodiff.terms import AggregationMethod, Gradient
from tensorglass.graph import defaults, dims, dtypes
from tensorglass.graph.composite import IndexedSlices, convert_to_tensor_or_indexed_slices
from tensorglass.graph.conversion import constant, convert
from tensorglass.graph.operation import Operation
from tensorglass.graph.registry import get_gradient_function
from tensorglass.graph.tensor import Tensor
from tensorglass.ops import core
from tensorglass.ops.array import filling, shaping


class UnconnectedGradients(enum.Enum):
    """What to give for an x that no y depends on."""

    NONE = "none"
    ZERO = "zero"


def gradients(
    ys: Any,
    xs: Any,
    grad_ys: Any = None,
    name: str | None = "gradients",
    colocate_gradients_with_ops: bool = False,
    gate_gradients: bool = False,
    aggregation_method: int | None = None,
    stop_gradients: Any = None,
    unconnected_gradients: Any = UnconnectedGradients.NONE,
) -> list[Any]:
    """The derivative of the sum of `ys`, weighted by `grad_ys`, with respect to each of `xs`.

    `stop_gradients` are held constant. With `gate_gradients`, none of an op's input gradients can be used
    until all are computed, so that updating one variable cannot affect the gradient of another.
    """
    if defaults.executing_eagerly():
        raise RuntimeError("tf.gradients needs a graph; in eager execution, use tf.GradientTape")
    zero_if_unconnected = UnconnectedGradients(unconnected_gradients) is UnconnectedGradients.ZERO
    ys, xs = as_list(ys), as_list(xs)
    held = [] if stop_gradients is None else as_list(stop_gradients)
    weights = [None] * len(ys) if grad_ys is None else as_list(grad_ys)
    if len(weights) != len(ys):
        raise ValueError(f"there are {len(weights)} grad_ys for {len(ys)} ys")
    with defaults.name_scope(name, "gradients", [*ys, *xs, *held, *weights]):
        ys = [convert_to_tensor_or_indexed_slices(y, name=f"y_{i}") for i, y in enumerate(ys)]
        xs = [as_source(x, f"x_{i}") for i, x in enumerate(xs)]
        weights = [
            weight if weight is None else convert_to_tensor_or_indexed_slices(weight, name=f"grad_y_{i}")
            for i, weight in enumerate(weights)
        ]
        walk = BackwardWalk(colocate_gradients_with_ops, gate_gradients, aggregation_method)
        for index, (y, weight) in enumerate(zip(ys, weights)):
            with walk.beside(y.op):
                walk.send(y, _first_gradient(y, weight, f"grad_ys_{index}"))
        walk.run([y.op for y in ys], [x.op for x in xs], [tensor.op for tensor in held])
    found = [walk.result(x) for x in xs]
    return [terms.zeros_for(x, True) if g is None and zero_if_unconnected else g for x, g in zip(xs, found)]


def as_list(value: Any) -> list[Any]:
    return list(value) if isinstance(value, (list, tuple)) else [value]


def as_source(x: Any, name: str | None = None) -> Tensor:
    """The tensor that every use of `x` starts from: for a variable, its handle or its reference."""
    return x.handle if terms.is_resource_variable(x) else convert(x, name=name, as_ref=True)


def _first_gradient(y: Tensor, weight: Gradient | None, name: str) -> Gradient:
    if weight is None:
        if y.dtype.is_complex:
            raise TypeError(f"{y} is complex, so its gradient must be given in grad_ys")
        return filling.fill(shaping.shape(y), constant(1, y.dtype.base_dtype, name=name))
    is_real = weight.dtype.is_floating or weight.dtype.is_integer
    if y.dtype is not dtypes.resource and is_real != (y.dtype.is_floating or y.dtype.is_integer):
        raise TypeError(f"a gradient of type {weight.dtype.name} cannot be given for {y}")
    if not isinstance(weight, IndexedSlices):
        return core.identity(weight, name)
    indices, values, shape = (
        core.identity(part, f"{name}_{suffix}") if isinstance(part, Tensor) else part
        for suffix, part in [
            ("indices", weight.indices),
            ("values", weight.values),
            ("shape", weight.dense_shape),
        ]
    )
    return IndexedSlices(values, indices, shape)


def downstream_of(sources: Iterable[Operation]) -> set[Operation]:
    """The ops that `sources` influence through tensors that can carry a gradient."""
    reached, frontier = set(sources), list(sources)
    while frontier:
        for output in filter(terms.is_differentiable, frontier.pop().outputs):
            fresh = set(output._consumers) - reached
            reached |= fresh
            frontier += fresh
    return reached


class BackwardWalk:
    """One call of `gradients`."""

    def __init__(self, colocate: bool, gate: bool, aggregation_method: int | None) -> None:
        if aggregation_method not in (None, *range(AggregationMethod.EXPERIMENTAL_ACCUMULATE_N + 1)):
            raise ValueError(f"{aggregation_method!r} is not an AggregationMethod")
        self.colocate, self.gate, self.aggregation_method = colocate, gate, aggregation_method
        self.terms: dict[Tensor, list[Gradient]] = {}  # what has been sent to each tensor so far
        self.awaited: collections.Counter[Operation] = collections.Counter()  # edges still to send to each op
        self.ready: collections.deque[Operation] = collections.deque()

    def beside(self, op: Operation) -> AbstractContextManager[None]:
        return defaults.colocate_with(op) if self.colocate else contextlib.nullcontext()

    def send(self, tensor: Tensor, gradient: Gradient) -> None:
        self.terms.setdefault(tensor, []).append(gradient)

    def result(self, tensor: Tensor) -> Gradient | None:
        return self.terms[tensor][0] if tensor in self.terms else None

    def run(self, ends: Sequence[Operation], sources: Sequence[Operation], held: Sequence[Operation]) -> None:
        influenced = downstream_of(sources)
        for op in self._between(ends, influenced):
            self.awaited.update(tensor.op for tensor in op.inputs if tensor.op in influenced)
        stops = {op for op in sources if not any(self.awaited[tensor.op] for tensor in op.inputs)}
        stops.update(held)
        self.ready += [op for op in dict.fromkeys(ends) if op in influenced and not self.awaited[op]]
        while self.ready:
            op = self.ready.popleft()
            with self.beside(op):
                self._visit(op, op in stops)
            for tensor in op.inputs:
                self.awaited[tensor.op] -= 1
                if not self.awaited[tensor.op]:
                    self.ready.append(tensor.op)

    @staticmethod
    def _between(ends: Sequence[Operation], influenced: set[Operation]) -> list[Operation]:
        """The influenced ops that `ends` depend on, nearest first."""
        found: dict[Operation, None] = {}
        frontier = collections.deque(ends)
        while frontier:
            op = frontier.popleft()
            if op in influenced and op not in found:
                found[op] = None
                frontier += [tensor.op for tensor in op.inputs]
        return list(found)

    def _visit(self, op: Operation, is_stop: bool) -> None:
        sums = [self._sum(output) for output in op.outputs]
        if is_stop or all(gradient is None for gradient in sums):
            return
        if (function := get_gradient_function(op)) is None:
            return
        for index, output in enumerate(op.outputs):
            if sums[index] is None and terms.is_differentiable(output):
                sums[index] = terms.zeros_for(output)
        with defaults.name_scope(op.name + "_grad"):
            results = as_list(function(op, *sums))
            if len(results) != len(op.inputs):
                raise ValueError(
                    f"{len(results)} gradients were made for the {len(op.inputs)} inputs of {op!r}"
                )
            if self.gate and sum(gradient is not None for gradient in results) > 1:
                with defaults.device(None), defaults.colocate_with(None, ignore_existing=True):
                    results = core.gated_tuple(results)
        for tensor, gradient in zip(op.inputs, results):
            if gradient is not None:
                self.send(tensor, _shaped_like(tensor, gradient, op))

    def _sum(self, tensor: Tensor) -> Gradient | None:
        if len(self.terms.get(tensor, ())) > 1:
            self.terms[tensor] = [terms.total(self.terms[tensor], tensor.op.name, self.aggregation_method)]
        return self.result(tensor)


def _shaped_like(tensor: Tensor, gradient: Gradient, op: Operation) -> Gradient:
    if isinstance(gradient, Tensor) and tensor.dtype is not dtypes.resource:
        if not dims.compatible(gradient.dims, tensor.dims):
            raise ValueError(f"{op!r} made a gradient of shape {gradient.shape} for its input {tensor}")
        gradient.set_shape(tensor.dims)
    return gradient
