"""Eager execution: an op's kernel runs as soon as the op is called."""

from __future__ import annotations

import contextvars
import functools
import itertools
import operator
import threading
from collections.abc import Callable, Hashable, Iterator, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from tensorglass.graph import binding, dims, errors, registry
from tensorglass.graph.dtypes import DType
from tensorglass.graph.shapes import as_dims
from tensorglass.graph.state import Context, Host
from tensorglass.graph.tensor import Tensor

if TYPE_CHECKING:
    from tensorglass.graph.registry import OpDef

MAX_KERNELS = 4096
_value_of = operator.attrgetter("value")


class EagerTensor(Tensor):
    """A tensor that has its value."""

    graph: Any = None
    device: Any = "/job:localhost/replica:0/task:0/device:CPU:0"

    def __init__(self, value: np.ndarray, dtype: DType) -> None:
        self.value = value
        self.dtype = dtype
        self.dims = value.shape

    def numpy(self) -> Any:
        """A copy of the value, as an array or a scalar."""
        return self.value.copy() if self.value.ndim else self.value[()]

    @property
    def name(self) -> str:
        raise AttributeError("a tensor has no name in eager execution")

    @property
    def ndim(self) -> int:
        return self.value.ndim

    def set_shape(self, shape: Any) -> None:
        dims.merge(self.dims, as_dims(shape))

    def eval(self, feed_dict: Any = None, session: Any = None) -> Any:
        raise NotImplementedError("in eager execution, a tensor's value is `tensor.numpy()`")

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Any:
        return np.array(self.value, dtype)

    def __len__(self) -> int:
        return len(self.value)

    def __iter__(self) -> Iterator[Tensor]:
        return (self[i] for i in range(len(self)))

    def __bool__(self) -> bool:
        return bool(self.value)

    def __int__(self) -> int:
        return int(self.value.item())

    def __float__(self) -> float:
        return float(self.value.item())

    def __index__(self) -> int:
        return operator.index(self.value)

    def __format__(self, format_spec: str) -> str:
        return format(self.numpy(), format_spec)

    def __str__(self) -> str:
        separator = "\n" if self.ndim > 1 else ""
        return f"tf.Tensor({separator}{self.numpy()!s}, shape={self.shape}, dtype={self.dtype.name})"

    def __repr__(self) -> str:
        value = repr(self.value) if self.ndim else str(self.numpy())
        return f"<tf.Tensor: shape={self.shape}, dtype={self.dtype.name}, numpy={value}>"


class _Observers(threading.local):
    """Functions of (definition, inputs, attrs, outputs), told of each op that runs, such as tapes."""

    def __init__(self) -> None:
        self.active: list[Callable[..., None]] = []


observers = _Observers()
host = Host()

with np.errstate(all="ignore"):
    _WITHOUT_WARNINGS = contextvars.copy_context()  # Running in a copy of this is quicker than `errstate`.


def _quietly(function: binding.BoundKernel, *values: Any) -> Sequence[Any]:
    return _WITHOUT_WARNINGS.copy().run(function, *values)


class Kernel:
    """An op with its attrs fixed. Calls with equal attrs share one, and so its random stream."""

    def __init__(self, definition: OpDef, attrs: dict[str, Any]) -> None:
        self.definition, self.attrs = definition, attrs
        self.output_dtypes = definition.signature.output_dtypes(attrs)
        self.gives_one_tensor = [arg.is_list for arg in definition.signature.outputs] == [False]
        context = Context(host, f"{definition.name}_{next(_kernel_numbers)}", attrs)
        bound = binding.bind(definition, attrs, context)
        # A stateful op may call a user's code, which needs the caller's context.
        self.compute = (
            np.errstate(all="ignore")(bound) if definition.stateful else functools.partial(_quietly, bound)
        )

    def run(self, inputs: Sequence[Any]) -> list[Tensor]:
        try:
            values = [*map(_value_of, inputs)]
        except AttributeError:
            raise TypeError(f"{self.definition.name} got a graph's tensor while executing eagerly") from None
        try:
            results = self.compute(*values)
        except Exception as failure:
            error = errors.as_op_error(failure, None)
            error.message += f" [Op:{self.definition.name}]"
            raise error from error.__cause__
        outputs: list[Tensor] = [*map(EagerTensor, results, self.output_dtypes)]
        for observer in observers.active:
            observer(self.definition, inputs, self.attrs, outputs)
        return outputs

    __call__ = run  # calling the method is quicker, which dispatch cares about


kernels: dict[Hashable, Kernel] = {}  # by the op and its attrs
# By a call's arguments: its kernel, and the position and tensor of each input that was a literal.
shortcuts: dict[Hashable, tuple[Kernel, list[tuple[int, Tensor]]]] = {}
_kernel_numbers = itertools.count()


def kernel_for(definition: OpDef, attrs: dict[str, Any]) -> Kernel:
    key = (definition, registry.version, *attrs.items())
    if (kernel := kernels.get(key)) is None:
        if len(kernels) >= MAX_KERNELS:
            forget_kernels()
        kernel = kernels[key] = Kernel(definition, attrs)
    return kernel


def forget_kernels() -> None:
    """Start every stateful kernel afresh, as setting the random seed does."""
    kernels.clear()
    shortcuts.clear()
