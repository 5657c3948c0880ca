"""`glass.patch`: another kernel or gradient for an op, from now on or for the length of a `with` block."""

from __future__ import annotations

import functools
import inspect
import sys
import types
from collections.abc import Callable, Sequence
from typing import Any, Self, overload

import numpy as np

from tensorglass.expr.tracer import Tracer
from tensorglass.glass.chains import names
from tensorglass.glass.chains.definitions import ops_reached, unwrapped
from tensorglass.graph import dims, dtypes, registry
from tensorglass.graph.eager import EagerTensor
from tensorglass.graph.registry import OpDef
from tensorglass.graph.signature import flattened, parameter_names, unescaped

Function = Callable[..., Any]


class Patch:
    """A replacement that is in force. It can still be called as the function that it was made from."""

    def __init__(self, function: Function, undo: Callable[[], None]) -> None:
        functools.update_wrapper(self, function)
        self._function = function
        self.undo = undo

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        return self._function(*args, **kwargs)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.undo()


def find_op(name: Any) -> OpDef:
    """The op with this name, or the one that a function or class such as `tf.tanh` is for."""
    value = unwrapped(names.resolve(name) if isinstance(name, str) else name)
    if isinstance(value, OpDef):
        return value
    if names.is_ours(value) and (reached := ops_reached(value)):
        return next(iter(reached))
    nearest = names.nearest(name) if value is None and isinstance(name, str) else []
    raise LookupError(
        f"{name!r} is not an op" + (f"; the nearest names are {', '.join(nearest)}" if nearest else "")
    )


@overload
def patch(op: Any) -> Callable[[Function], Patch]: ...
@overload
def patch(op: Any, kernel: Function) -> Patch: ...
def patch(op: Any, kernel: Function | None = None) -> Any:
    """Replace an op's kernel, in open sessions too. Without `kernel`, this is a decorator.

    The kernel gets the op's inputs by position, and those attrs that it names as keywords. It also
    governs the op's resource and sparse variants, and is compiled if the built-in one is.
    """
    definition = find_op(op)
    if kernel is None:
        return lambda function: patch(definition, function)
    before = definition.kernel
    definition.set_kernel(_Adapter(definition, kernel).as_kernel())
    return Patch(kernel, lambda: definition.set_kernel(before))


def patch_gradient(op: Any, gradient: Function | None = None) -> Any:
    """Replace an op's gradient, a function of (op, grad), for the gradients that are built from now on."""
    definition = find_op(op)
    if gradient is None:
        return lambda function: patch_gradient(definition, function)
    outputs = definition.signature.outputs
    if not any(arg.is_list for arg in outputs):
        _bind(
            gradient,
            ["op", *(f"grad of {arg.name}" for arg in outputs)],
            f"the gradient of {definition.name}",
        )
    table, name = registry.GRADIENTS, definition.name
    before = {name: table[name]} if name in table else {}
    table[name] = gradient

    def undo() -> None:
        del table[name]
        table.update(before)

    return Patch(gradient, undo)


def _location(function: Function) -> str:
    code = getattr(unwrapped(function), "__code__", None)
    return f"{code.co_filename}:{code.co_firstlineno}" if code else repr(function)


def _bind(function: Function, inputs: Sequence[str], what: str, attrs: Sequence[str] = ()) -> list[str]:
    """Refuse a function that cannot be called with these inputs. Returns the attrs that it asks for."""
    if isinstance(function, np.ufunc) and function.nin == len(inputs):
        return []
    try:
        signature = inspect.signature(function)
        positional = signature.bind_partial(*inputs).arguments
        takes_all = any(p.kind is p.VAR_KEYWORD for p in signature.parameters.values())
        wanted = [name for name in attrs if takes_all or name in signature.parameters]
        if misplaced := [name for name in wanted if name in positional]:
            raise TypeError(f"'{misplaced[0]}' stands where an input belongs")
        signature.bind(*inputs, **dict.fromkeys(wanted))
    except (TypeError, ValueError) as error:
        keywords = f", and may name the attrs ({', '.join(attrs)})" if attrs else ""
        raise TypeError(
            f"{_location(function)}: {what} takes ({', '.join(inputs)}){keywords}: {error}"
        ) from None
    return wanted


class _Adapter:
    """Calls a user's function as the op's own kernel would be called, and checks what it returns."""

    def __init__(self, definition: OpDef, function: Function) -> None:
        self.definition, self.function, self.signature = definition, function, definition.signature
        self.label = f"the patch of {definition.name} at {_location(function)}"
        inputs, keywords = parameter_names(definition.reference)
        offered = list(dict.fromkeys([*keywords, *sorted(self.signature.inferred)]))
        self.wanted = _bind(function, inputs, f"a kernel of {definition.name}", offered)
        self.has_said_why = False

    def as_kernel(self) -> Function:
        @functools.wraps(self.definition.reference)
        def kernel(*inputs: Any, **keywords: Any) -> Any:
            return self.call(inputs, keywords)

        kernel.patch = self.function  # type: ignore[attr-defined]
        return kernel

    def call(self, inputs: Sequence[Any], keywords: dict[str, Any]) -> Any:
        keywords = self.signature.defaults | self._implied_attrs(inputs) | keywords
        is_trace = any(isinstance(value, Tracer) for value in inputs)
        try:
            result = self.function(*inputs, **{name: keywords[name] for name in self.wanted})
        except Exception as error:
            if is_trace and not self.has_said_why:
                self.has_said_why = True
                print(f"tensorglass: {self.label} runs as NumPy, not compiled: {error}", file=sys.stderr)
            error.args = (f"{self.label} failed: {error}",)
            raise
        attrs = {unescaped(name): value for name, value in keywords.items()}
        if [arg.form for arg in self.signature.outputs] == ["Ref"]:
            if result is not None and result is not inputs[0]:
                raise ValueError(f"{self.label} must update its variable in place, as in `var[...] -= step`")
            return inputs[0]
        if all(
            arg.form in ("Array", "Scalar", "Arrays")
            for arg in self.signature.inputs + self.signature.outputs
        ):
            self._check(result, attrs, None if is_trace else inputs)
        return result

    def _implied_attrs(self, inputs: Sequence[Any]) -> dict[str, Any]:
        attrs: dict[Any, Any] = {}
        for arg, value in zip(self.signature.inputs, inputs):
            kinds = [
                dtypes.as_dtype(v.dtype) for v in (value if arg.is_list else [value]) if hasattr(v, "dtype")
            ]
            attrs[arg.count_attr] = len(kinds)
            if kinds or arg.is_mixed_list:
                attrs[arg.type_attr] = tuple(kinds) if arg.is_mixed_list else kinds[0]
        attrs.pop(None, None)
        return attrs

    def _check(self, result: Any, attrs: dict[str, Any], inputs: Sequence[Any] | None) -> None:
        """Compare the result with the op's dtypes and, given real inputs, with its shape rule."""
        if not self.signature.outputs:
            return
        if result is None:
            raise ValueError(f"{self.label} returned nothing")
        node = self._stand_in(attrs, inputs or [])
        if inputs is not None:
            self.definition.infer_shapes(node)
        results = flattened(self.signature.outputs, result)
        if len(results) != len(node.outputs):
            raise ValueError(f"{self.label} returned {len(results)} values, not {len(node.outputs)}")
        for value, expected in zip(results, node.outputs):
            dtype = getattr(value, "dtype", expected.dtype.numpy)  # a Python number takes the op's dtype
            if dtype != expected.dtype.numpy:
                raise ValueError(f"{self.label} returned {dtype}, not {expected.dtype.name}")
            if inputs is not None and not dims.compatible(np.shape(value), expected.dims):
                raise ValueError(
                    f"{self.label} returned shape {np.shape(value)}, not {dims.text(expected.dims)}"
                )

    def _stand_in(self, attrs: dict[str, Any], inputs: Sequence[Any]) -> Any:
        """Enough of an Operation for a shape rule, with inputs whose values are known."""
        groups = zip(self.signature.inputs, inputs)
        arrays = [np.asarray(value) for arg, group in groups for value in (group if arg.is_list else [group])]
        tensors = [EagerTensor(array, dtypes.as_dtype(array.dtype)) for array in arrays]
        outputs = [
            types.SimpleNamespace(dtype=dtype, dims=None) for dtype in self.signature.output_dtypes(attrs)
        ]
        name = self.definition.name
        return types.SimpleNamespace(name=name, type=name, inputs=tensors, outputs=outputs, attrs=attrs)
