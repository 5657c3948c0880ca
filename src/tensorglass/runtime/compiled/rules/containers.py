"""TensorArrays and stacks. Their own kernels run while tracing, on lists of views, and leave no code.

A loop is unrolled, so every index is a constant: a write only remembers a view, and a read hands it back.
"""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from tensorglass.graph.binding import as_value, boxed, dereferenced
from tensorglass.graph.signature import Arg, flattened, keywords_for
from tensorglass.jit.views import View
from tensorglass.runtime.compiled.rules import copies, traces
from tensorglass.runtime.compiled.trace import Container, Hopeless, Stuck, Trace

if TYPE_CHECKING:
    from tensorglass.runtime.compiled.lower import Lowering


class Element:
    """A view that does those things which the kernels of containers do to arrays."""

    __array_ufunc__ = None  # So that `array + element` comes to `__radd__`.

    def __init__(self, trace: Trace, view: View) -> None:
        self.trace, self.view = trace, view
        self.shape, self.dtype, self.ndim = view.shape, view.dtype, view.ndim

    def _view_of(self, value: Any) -> View:
        return value.view if isinstance(value, Element) else self.trace.view(value)

    def __len__(self) -> int:
        return self.shape[0]

    def __getitem__(self, index: Any) -> Element:
        entries = [entry for entry in (index if isinstance(index, tuple) else [index]) if entry is not ...]
        return Element(self.trace, self.view.sliced(*entries))

    def __add__(self, other: Any) -> Element:
        return Element(self.trace, self.trace.program.map(np.add, self.view, self._view_of(other)))

    __radd__ = __add__

    def __array_function__(self, function: Any, types: Any, arguments: Sequence[Any], options: Any) -> Any:
        program, joined = self.trace.program, None
        if function is np.split:
            edges = [0, *arguments[1].tolist(), len(self)]
            return [self[start:stop] for start, stop in itertools.pairwise(edges)]
        if function is np.stack:
            joined = copies.stack(program, [*map(self._view_of, arguments[0])], axis=0)
        elif function is np.concatenate:
            joined = copies.concatenate(program, [*map(self._view_of, arguments[0])], np.array(0))
        return NotImplemented if joined is None else Element(self.trace, joined)

    def __array__(self, *_: Any, **__: Any) -> np.ndarray:
        raise Stuck("its kernel needs the values of an element")


def _argument(trace: Trace, arg: Arg, value: Any) -> Any:
    value = dereferenced(value)
    if arg.is_object:
        if type(value) is not np.ndarray or not isinstance(value.item(), Container):
            raise Hopeless("its container is used outside this stretch, too")
        return value.item().contents
    if arg.dtype is not None and arg.dtype.is_integer:  # An index, a size or some lengths.
        value = trace.known(value)
    if arg.form == "Scalar" and value.ndim:
        raise Stuck("an input is not a scalar")
    return value if type(value) is np.ndarray else Element(trace, trace.view(value))


@traces(
    "TensorArrayV3", "TensorArrayReadV3", "TensorArrayWriteV3", "TensorArrayGatherV3", "TensorArrayScatterV3",
    "TensorArrayConcatV3", "TensorArraySplitV3", "TensorArraySizeV3", "TensorArrayCloseV3",
    "TensorArrayGradV3", "TensorArrayGradWithShape", "StackV2", "StackPushV2", "StackPopV2", "StackCloseV2",
    "Stack", "StackPush", "StackPop", "StackClose",
)  # fmt: skip
def use_container(trace: Trace, op: Lowering, *inputs: Any) -> list[Any]:
    node, kernel, signature = op.node, op.node.definition.kernel, op.node.definition.signature
    if node in trace.real_containers:
        raise Hopeless("its container is used outside this stretch, too")
    arguments = [_argument(trace, arg, value) for arg, value in zip(signature.inputs, inputs)]
    results = flattened(signature.outputs, kernel(*arguments, **keywords_for(kernel, node.attrs)))
    # A TensorArray's gradient is part of it, so if either has to be real then both do.
    creator = inputs[0].item().creator if inputs and signature.inputs[0].is_object else node
    return [
        boxed(Container(creator, result))
        if arg.is_object
        else result.view
        if isinstance(result, Element)
        else as_value(result, dtype)
        for arg, result, dtype in zip(signature.outputs, results, node.dtypes)
    ]
