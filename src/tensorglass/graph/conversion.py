"""`convert_to_tensor` and `constant`: how anything that is not a Tensor yet becomes one."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import Any

from tensorglass.graph import defaults, dtypes, eager, literals, registry
from tensorglass.graph.dtypes import DType
from tensorglass.graph.shapes import TensorShape
from tensorglass.graph.tensor import Operand, Tensor, TensorLike

# (priority, types, function), lowest priority first.
_converters: list[tuple[int, Any, Callable[..., Any]]] = []


def register_tensor_conversion_function(
    base_type: type | tuple[type, ...], conversion_func: Callable[..., Any], priority: int = 100
) -> None:
    """Teach `convert_to_tensor` a type. The function takes (value, dtype, name, as_ref).

    It may return NotImplemented to leave the value to the next one.
    """
    _converters.append((priority, base_type, conversion_func))
    _converters.sort(key=lambda entry: entry[0])


def constant(
    value: Any, dtype: Any = None, shape: Any = None, name: str | None = "Const", verify_shape: bool = False
) -> Tensor:
    """A tensor with a fixed value. Given a `shape`, the values fill it and the last one repeats."""
    if type(value) is Tensor:
        raise TypeError(f"tf.constant takes a value, not {value}")
    if shape is None and defaults.executing_eagerly():
        array, found = literals.to_array(value, None if dtype is None else dtypes.as_dtype(dtype))
        array.setflags(write=False)
        return eager.EagerTensor(array, found)
    held = literals.to_constant(value, None if dtype is None else dtypes.as_dtype(dtype), shape, verify_shape)
    if defaults.executing_eagerly():
        return eager.EagerTensor(held.array, held.dtype)
    graph = defaults.get_default_graph()
    attrs = {"value": held, "dtype": held.dtype}
    return graph.build(registry.lookup("Const"), graph.claim_scope(name or "Const"), (), attrs).outputs[0]


def convert(
    value: TensorLike,
    dtype: DType | None = None,
    name: str | None = None,
    preferred_dtype: DType | None = None,
    as_ref: bool = False,
) -> Tensor:
    """`convert_to_tensor`, with `as_ref` to ask a variable for its reference rather than its value."""
    if type(value) is eager.EagerTensor and not defaults.executing_eagerly():
        value = defaults.get_default_graph().capture(value)
    if not isinstance(value, Tensor):
        if dtype is None and preferred_dtype is not None:
            try:
                return convert(value, preferred_dtype, name, None, as_ref)
            except (TypeError, ValueError):
                pass  # it was only a preference
        value = _converted(value, dtype, name, as_ref)
    if dtype is not None and value.dtype.base_dtype is not dtype.base_dtype:
        raise ValueError(f"{dtype.name} was expected, but {value} has dtype {value.dtype.name}")
    return value


def _converted(value: Any, dtype: DType | None, name: str | None, as_ref: bool) -> Tensor:
    for _, kinds, function in _converters:
        if isinstance(value, kinds):
            tensor = function(value, dtype=dtype, name=name, as_ref=as_ref)
            if tensor is not NotImplemented:
                return tensor
    return constant(value, dtype, name=name)


def _shape_as_tensor(shape: TensorShape, dtype: DType | None, name: str | None, as_ref: bool) -> Tensor:
    shape.assert_is_fully_defined()
    default = dtypes.int64 if max(shape.as_list(), default=0) >= 2**31 else dtypes.int32
    return constant(shape.as_list(), dtype or default, name=name or "shape_as_tensor")


register_tensor_conversion_function(TensorShape, _shape_as_tensor)


def convert_to_tensor(
    value: TensorLike,
    dtype: Any = None,
    name: str | None = None,
    preferred_dtype: Any = None,
    dtype_hint: Any = None,
) -> Tensor:
    """A Tensor for a tensor, a variable, an array, a number, a string, or nested lists of them."""
    hint = preferred_dtype if dtype_hint is None else dtype_hint
    wanted, preferred = (None if one is None else dtypes.as_dtype(one) for one in (dtype, hint))
    return convert(value, wanted, name, preferred)


def convert_n_to_tensor(
    values: Iterable[TensorLike], dtype: Any = None, name: str | None = None, preferred_dtype: Any = None
) -> list[Tensor]:
    """Convert each of several values; new constants are named `name_0`, `name_1`..."""
    return [
        convert_to_tensor(value, dtype, name and f"{name}_{index}", preferred_dtype)
        for index, value in enumerate(values)
    ]


def is_tensor(x: Any) -> bool:
    """Whether this is a tensor, a sparse tensor, indexed slices or a variable."""
    return isinstance(x, Operand) or hasattr(x, "_components") or getattr(x, "is_tensor_like", False)
