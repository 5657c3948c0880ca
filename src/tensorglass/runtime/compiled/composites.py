"""Compiles an op that is made of products, sums and element-wise steps, from its own NumPy kernel."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from tensorglass.jit.tuned import matmul
from tensorglass.jit.views import View
from tensorglass.runtime.compiled.arrays import TracedArray
from tensorglass.runtime.compiled.trace import Stuck, Trace

if TYPE_CHECKING:
    from tensorglass.runtime.compiled.lower import Lowering

OPS = {
    "LSTMBlockCell", "LSTMBlockCellGrad", "GRUBlockCell", "GRUBlockCellGrad",
    "RGBToHSV", "HSVToRGB", "AdjustHue", "AdjustSaturation",
    "FakeQuantWithMinMaxArgs", "FakeQuantWithMinMaxVars", "FakeQuantWithMinMaxVarsPerChannel",
    "FakeQuantWithMinMaxArgsGradient", "FakeQuantWithMinMaxVarsGradient",
    "FakeQuantWithMinMaxVarsPerChannelGradient",
}  # fmt: skip


class Computed(np.lib.mixins.NDArrayOperatorsMixin, TracedArray):
    """A traced array that also does arithmetic. Each operator adds a step, which fusion joins up again."""

    def _mapped(self, function: Callable[..., Any], *operands: Any) -> TracedArray:
        """Plain numbers are built in, so that they take the arrays' dtype as they do in NumPy."""
        arrays = {i: x for i, x in enumerate(operands) if isinstance(x, TracedArray) or np.ndim(x)}

        def formula(*tracers: Any) -> Any:
            traced = dict(zip(arrays, tracers))
            return function(*(traced.get(i, operand) for i, operand in enumerate(operands)))

        return self._of(self.program.map(formula, *map(self._view_of, arrays.values())))

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **options: Any) -> Any:  # type: ignore[override]
        if method != "__call__" or options:
            return NotImplemented
        if ufunc is not np.matmul:
            return self._mapped(ufunc, *inputs)
        product = matmul.matmul(self.program, *map(self._view_of, inputs))
        return self._of(product) if product else NotImplemented

    def __array_function__(self, function: Any, types: Any, arguments: Sequence[Any], options: Any) -> Any:
        if function in (np.where, np.clip):
            return self._mapped(function, *arguments)
        return super().__array_function__(function, types, arguments, options)

    def clip(self, low: Any, high: Any) -> TracedArray:
        return self._mapped(np.clip, self, low, high)

    def sum(self, axis: int | tuple[int, ...]) -> TracedArray:
        axes = np.lib.array_utils.normalize_axis_tuple(axis, self.ndim)
        return self._of(self.program.reduce(np.add, self.view, axes))

    def __bool__(self) -> bool:
        raise Stuck("its kernel branches on a value")


def traced(trace: Trace, op: Lowering, inputs: list[Any]) -> list[View] | None:
    """The node's outputs, or None if its kernel refuses the inputs. Called in NumPy, it will say why."""
    try:
        arrays = [Computed(trace, trace.view(value)) for value in inputs]
        if any(
            arg.form == "Scalar" and x.ndim for arg, x in zip(op.node.definition.signature.inputs, arrays)
        ):
            return None
        return [result.view for result in op.call_unbound(arrays)]
    except (ValueError, TypeError, Stuck):
        return None
