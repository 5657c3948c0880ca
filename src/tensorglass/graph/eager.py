"""Eager execution: an op's kernel runs as soon as the op is called."""

from __future__ import annotations

import itertools
import operator
import threading
from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from tensorglass.graph import binding, defaults, dims, errors, registry
from tensorglass.graph.dtypes import DType
from tensorglass.graph.shapes import as_dims
from tensorglass.graph.state import Context, Host
from tensorglass.graph.tensor import Tensor

if TYPE_CHECKING:
    from tensorglass.graph.registry import OpDef

_MAX_KERNELS = 4096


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
    """Functions of (definition, inputs, attrs, outputs), told of each op that runs: gradient tapes, traces."""

    def __init__(self) -> None:
        self.active: list[Callable[..., None]] = []


observers = _Observers()
host = Host()
_kernels: dict[Any, tuple[binding.BoundKernel, list[DType]]] = {}
_kernel_numbers = itertools.count()


def execute(definition: OpDef, inputs: Sequence[Any], attrs: dict[str, Any]) -> list[Tensor]:
    """Run one op on eager tensors. Calls with equal attrs share a kernel, and so its random stream."""
    key = (definition, registry.version, *attrs.items())
    if key not in _kernels:
        if len(_kernels) >= _MAX_KERNELS:
            forget_kernels()
        context = Context(host, f"{definition.name}_{next(_kernel_numbers)}", attrs)
        _kernels[key] = binding.bind(definition, attrs, context), definition.signature.output_dtypes(attrs)
    kernel, output_dtypes = _kernels[key]
    try:
        values = [tensor.value for tensor in inputs]
    except AttributeError:
        raise TypeError(f"{definition.name} got a graph's tensor while executing eagerly") from None
    try:
        with np.errstate(all="ignore"):
            results = kernel(*values)
    except Exception as failure:
        error = errors.as_op_error(failure, None)
        error.message += f" [Op:{definition.name}]"
        raise error from error.__cause__
    outputs: list[Tensor] = list(map(EagerTensor, results, output_dtypes))
    for observer in observers.active:
        observer(definition, inputs, attrs, outputs)
    return outputs


def forget_kernels() -> None:
    """Start every stateful kernel afresh, as setting the random seed does."""
    _kernels.clear()


def enable_eager_execution(config: Any = None, device_policy: Any = None, execution_mode: Any = None) -> None:
    """From now on, run ops as they are called, except inside a graph's `as_default` block."""
    if not defaults.process.eager and defaults.process.graph is not None and defaults.process.graph.version:
        raise ValueError("eager execution must be enabled before any op is built")
    defaults.process.eager = True


def disable_eager_execution() -> None:
    """Go back to building graphs."""
    defaults.process.eager = False
