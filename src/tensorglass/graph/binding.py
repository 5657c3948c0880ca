"""A kernel, bound to one node's attrs: the function that eager mode and the interpreter call.

Between kernels, every value is a NumPy array of its tensor's dtype. A handle is a 0-d array of one
Python object. The one exception is a reference edge, which carries the variable's Cell.
"""

from __future__ import annotations

import contextlib
import functools
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from tensorglass.graph.dtypes import DType
from tensorglass.graph.signature import Arg, flattened, keywords_for, places_of
from tensorglass.graph.state import Cell, Context, is_on_gpu

if TYPE_CHECKING:
    from tensorglass.graph.registry import OpDef

BoundKernel = Callable[..., Sequence[Any]]  # from a node's flat inputs to its flat outputs


def bind(definition: OpDef, attrs: Mapping[str, Any], context: Context) -> BoundKernel:
    signature = definition.signature
    keywords = keywords_for(definition.kernel, attrs, context=context)
    kernel: Any = functools.partial(definition.kernel, **keywords) if keywords else definition.kernel
    inputs, outputs = signature.inputs, signature.outputs
    output_dtypes = signature.output_dtypes(attrs)

    if any(arg.form != "Array" for arg in inputs):
        kernel = _taking_flat_inputs(kernel, definition, attrs)

    if [arg.form for arg in outputs] == ["Array"]:
        dtype, storage = output_dtypes[0], output_dtypes[0].numpy

        def plain(*values: Any) -> Sequence[Any]:
            result = kernel(*values)
            return (
                result if type(result) is np.ndarray and result.dtype is storage else as_value(result, dtype),
            )

        return plain

    if [arg.form for arg in outputs] == ["RefCell"]:
        return lambda *values: (kernel(*values),)

    forms = [arg.form for arg in outputs for _ in range(arg.count(attrs))]
    is_flat = len(outputs) > 1 and not any(arg.is_list for arg in outputs)

    def general(*values: Any) -> Sequence[Any]:
        results = kernel(*values) if is_flat else flattened(outputs, kernel(*values))
        if len(results) != len(forms):
            raise ValueError(f"the kernel gave {len(results)} outputs instead of {len(forms)}")
        return [_output(form, x, dtype, values) for form, x, dtype in zip(forms, results, output_dtypes)]

    return general


def _taking_flat_inputs(kernel: Callable[..., Any], definition: OpDef, attrs: Mapping[str, Any]) -> Any:
    """A kernel whose lists, scalars, references and handles are made from the values on a node's edges."""
    inputs = definition.signature.inputs
    places = places_of(inputs, attrs) if definition.signature.has_input_lists else None
    special = [(i, arg) for i, arg in enumerate(inputs) if arg.is_object or arg.form in ("Scalar", "Ref")]
    locking = definition.writes and attrs.get("use_locking", False)
    is_update = definition.elementwise and definition.writes

    def call(*values: Any) -> Any:
        arguments = list(values)
        if places:
            arguments = [arguments[place] for place in places]
        for i, arg in special:
            arguments[i] = _argument(arg, arguments[i])
        if is_update:
            check_same_shapes(inputs, arguments)
        if not locking:
            return kernel(*arguments)
        with _lock_of(values):
            return kernel(*arguments)

    def call_on_handle(handle: Any, *others: Any) -> Any:
        """The same for most ops on stacks, queues and tables, of which a loop may have dozens."""
        return kernel(dereferenced(handle).item(), *others)

    is_on_handle = [(i, arg.is_object) for i, arg in special] == [(0, True)]
    return call_on_handle if is_on_handle and not (places or locking or is_update) else call


def check_same_shapes(inputs: Sequence[Arg], arrays: Sequence[np.ndarray]) -> None:
    """An element-wise update of a variable does not broadcast: all but its scalars have one shape."""
    for arg, array in zip(inputs, arrays):
        if arg.form != "Scalar" and array.shape != arrays[0].shape:
            raise ValueError(
                f"{inputs[0].name} has shape {arrays[0].shape}, but {arg.name} has {array.shape}"
            )


def dereferenced(value: Any) -> Any:
    """What an op that takes a plain tensor sees of a reference: the variable's array, as it is now."""
    return value.read() if type(value) is Cell else value


def boxed(item: Any) -> np.ndarray:
    """Any Python object as a scalar tensor."""
    box = np.empty((), object)
    box[()] = item
    return box


def as_value(result: Any, dtype: DType) -> np.ndarray:
    """What a kernel returned, as an array of the declared dtype."""
    if dtype.kind == "h" and not isinstance(result, np.ndarray):
        return boxed(result)
    return result.astype(dtype.numpy, copy=False) if is_on_gpu(result) else np.asarray(result, dtype.numpy)


def _argument(arg: Arg, value: Any) -> Any:
    if arg.is_object:
        return dereferenced(value).item()
    if arg.form == "Scalar" and value.ndim:
        raise ValueError(f"{arg.name} must be a scalar, but has shape {value.shape}")
    if arg.form == "Ref":
        if type(value) is not Cell:
            raise ValueError(f"{arg.name} must be a variable, so it cannot be fed")
        return value.read()
    return value


def _output(form: str, result: Any, dtype: DType, inputs: Sequence[Any]) -> Any:
    if form == "Array" and type(result) is np.ndarray and result.dtype is dtype.numpy:
        return result
    if form == "Ref":
        return next(value for value in inputs if type(value) is Cell)
    if form in ("Resource", "Variant", "Handle"):
        return boxed(result)
    return result if dtype.is_ref else as_value(result, dtype)


def _lock_of(inputs: Sequence[Any]) -> Any:
    """The lock of an op's first variable, which guards that variable's optimizer slots too."""
    variable = inputs[0] if type(inputs[0]) is Cell else inputs[0].item()
    return variable.lock if type(variable) is Cell else contextlib.nullcontext()
