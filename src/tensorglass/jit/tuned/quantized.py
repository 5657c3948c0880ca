"""Eight-bit ops. Most are element-wise but for their ranges, and so are traced from their own kernels."""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from tensorglass.expr import lowering, tracer
from tensorglass.expr.formula import Formula
from tensorglass.graph.registry import OpDef
from tensorglass.graph.signature import keywords_for
from tensorglass.jit.program import Program
from tensorglass.jit.tuned.indices import fail_unless
from tensorglass.jit.tuned.registry import Attrs, replaces
from tensorglass.jit.views import View
from tensorglass.ops.quantized.arithmetic import Grid


@functools.lru_cache(maxsize=256)
def _formulas(kernel: Callable[..., Any], keywords: tuple, dtypes: tuple) -> tuple[Formula, Formula] | None:
    """The formula of the first result, and that of the scalars: the other results, then the demands."""

    def call(*inputs: tracer.Tracer) -> list[Any]:
        results = kernel(*inputs, **dict(keywords))
        return [*(results if isinstance(results, tuple) else [results]), *inputs[0].recording.take_demands()]

    try:
        whole = lowering.lower(tracer.trace(call, dtypes))
    except tracer.Untraceable:  # The kernel has refused its attrs.
        return None
    return Formula.of(whole.terms, whole.results[:1]), Formula.of(whole.terms, whole.results[1:])


def _as_scalars(program: Program, bounds: tuple[View, ...]) -> list[View] | None:
    return [program.reshape(x, ()) for x in bounds] if all(x.size == 1 for x in bounds) else None


@replaces("QuantizeV2", "Dequantize", "Requantize", "QuantizedRelu", "CentreLevels", "ProductLevels")
def map_with_ranges(
    program: Program, values: View, *bounds: View, attrs: Attrs, definition: OpDef
) -> list[View] | None:
    """One sweep over the values, and one over the ranges alone."""
    keywords = tuple(keywords_for(definition.reference, attrs).items())
    formulas = _formulas(definition.reference, keywords, tuple(x.dtype for x in (values, *bounds)))
    if not formulas or not (scalars := _as_scalars(program, bounds)):
        return None
    of_values, of_ranges = formulas
    unread = program.constant(0, values.dtype)
    results = program.evaluate(of_values, [values, *scalars]) + program.evaluate(
        of_ranges, [unread, *scalars]
    )
    count = len(definition.signature.outputs)
    for condition in results[count:]:
        program.call(fail_unless(), condition)
    return results[:count]


@replaces("RequantizationRange")
def range_in_use(program: Program, levels: View, *bounds: View) -> list[View] | None:
    """The range from the lowest level that occurs to the highest."""
    if not (scalars := _as_scalars(program, bounds)):
        return None
    ends = [program.reduce(extreme, levels, range(levels.ndim)) for extreme in (np.minimum, np.maximum)]
    return program.map(
        lambda low, high, *ends: Grid.of(levels.dtype, low, high).range_between(*ends), *scalars, *ends
    )
