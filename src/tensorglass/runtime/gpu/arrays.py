"""Arrays on the current GPU: moving them there and back, and launching formulas on them."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from tensorglass.expr import lowering, tracer
from tensorglass.expr.formula import Formula
from tensorglass.expr.functions import Array
from tensorglass.graph.state import is_on_gpu
from tensorglass.jit.gpu import ptx, sweep
from tensorglass.jit.gpu.sweep import Kind
from tensorglass.runtime.gpu.driver import cupy


class Index:
    """As an input of a formula, the position of each element."""

    dtype, shape = np.dtype(np.uint64), ()


def upload(value: Array) -> Array:
    """A scalar travels as a kernel's argument, which spares a copy."""
    if is_on_gpu(value):
        return value
    return cupy().asarray(value, order="C") if value.ndim else cupy().full((), value[()], value.dtype)


def download(value: Any) -> Any:
    """This waits for the GPU to finish all that it has been given."""
    return value.get() if is_on_gpu(value) else value


def settled(value: Any) -> Any:
    """An array where the next op will want it. Integers and scalars wait on the host until needed."""
    return upload(value) if type(value) is np.ndarray and value.ndim and value.dtype.kind == "f" else value


@functools.lru_cache(maxsize=4096)
def _loaded(source: str, _ordinal: int) -> Any:
    """A kernel belongs to the GPU that was current when it was loaded."""
    module = cupy().cuda.Module()
    module.load(ptx.assemble(source).encode())
    return module.get_function(sweep.NAME)


def _strides(array: Array, rank: int) -> list[int]:
    """The strides of an array that is broadcast to this rank."""
    own = [0 if length == 1 else stride for length, stride in zip(array.shape, array.strides)]
    return [0] * (rank - array.ndim) + own


def _kind(value: Any) -> Kind:
    return Kind.INDEX if value is Index else Kind.ARRAY if value.ndim or is_on_gpu(value) else Kind.NUMBER


def launch(formula: Formula, shape: Sequence[int], inputs: Sequence[Any], outputs: Sequence[Array]) -> None:
    """Starts a lowered formula for each element of `shape`, to which the inputs must broadcast."""
    if not (size := math.prod(shape)):
        return
    kinds = [_kind(value) for value in inputs] + [Kind.ARRAY] * len(outputs)
    values = [upload(x) if kind is Kind.ARRAY else x for kind, x in zip(kinds, [*inputs, *outputs])]
    arrays = [x for kind, x in zip(kinds, values) if kind is Kind.ARRAY]
    lengths, strides = sweep.merged_axes(shape, [_strides(array, len(shape)) for array in arrays])
    arguments: list[Any] = [np.int64(n) for n in (size, *lengths[1:])]
    for kind, value in zip(kinds, values):
        if kind is Kind.ARRAY:
            arguments += [value.data, *map(np.int64, strides.pop(0))]
        elif kind is Kind.NUMBER:
            arguments.append(value[()])
    source = sweep.source(formula, tuple(zip(kinds, [value.dtype for value in inputs])), len(lengths))
    kernel = _loaded(source, cupy().cuda.runtime.getDevice())
    kernel((-(-size // sweep.THREADS),), (sweep.THREADS,), arguments)


def evaluate(formula: Formula, inputs: Sequence[Any]) -> list[Array]:
    """The results of a lowered formula, as new arrays. It makes its updates in place."""
    shape = np.broadcast_shapes(*[value.shape for value in inputs])
    results = [cupy().empty(shape, formula.terms[position].dtype) for position in formula.results]
    written = {number: inputs[number] for number, _ in formula.updates}
    # Threads run in no order, so none may read what another overwrites.
    safe = [x.copy() if i not in written and _overlaps(x, written) else x for i, x in enumerate(inputs)]
    launch(formula, shape, safe, results)
    return results


def _overlaps(value: Any, written: dict[int, Array]) -> bool:
    return is_on_gpu(value) and any(cupy().may_share_memory(value, array) for array in written.values())


def fused(function: Callable[..., Any]) -> Callable[..., Any]:
    """Decorates an element-wise NumPy function with at most one result, to run as one GPU kernel."""

    @functools.cache
    def formula(*dtypes: np.dtype) -> Formula:
        return lowering.lower(tracer.trace(function, dtypes))

    @functools.wraps(function)
    def call(*inputs: Any) -> Any:
        return next(iter(evaluate(formula(*[value.dtype for value in inputs]), inputs)), None)

    return call
