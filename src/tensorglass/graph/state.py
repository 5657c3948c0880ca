"""What outlives a kernel's call: variables' storage, a session's resources, and the state of one run."""

from __future__ import annotations

import functools
import threading
import time
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from typing import Any, TypeVar

import numpy as np

from tensorglass.graph import errors, pages
from tensorglass.graph.attrs import FunctionRef
from tensorglass.graph.dims import Dims

State = TypeVar("State")


class Cell:
    """The storage of one variable. A reference edge or a resource handle carries the Cell itself."""

    __slots__ = ("lock", "name", "shape", "value")

    def __init__(self, name: str, shape: Dims = None) -> None:
        self.name = name
        self.shape = shape  # as declared, which the first assignment is checked against
        self.value: np.ndarray | None = None
        self.lock = threading.RLock()

    def read(self) -> np.ndarray:
        """The variable's own array, not a copy."""
        if self.value is None:
            raise errors.FailedPreconditionError.because(f"Attempting to use uninitialized value {self.name}")
        return self.value

    def assign(self, value: np.ndarray) -> None:
        """Copy `value` in. Unless the shape changes, the array stays where it is and aliases see it."""
        if self.value is not None and (self.value.shape, self.value.dtype) == (value.shape, value.dtype):
            self.value[...] = value
        else:
            self.value = _lasting_copy(value)


def is_on_gpu(value: Any) -> bool:
    """Whether a value is one of CuPy's arrays."""
    return _is_gpu_type(type(value))  # type: ignore[arg-type]


@functools.cache  # A failed lookup on a class takes as long as a small kernel.
def _is_gpu_type(kind: type) -> bool:
    return hasattr(kind, "__cuda_array_interface__")


def _lasting_copy(array: np.ndarray) -> np.ndarray:
    """A contiguous copy, in memory that suits machine code."""
    if is_on_gpu(array):
        return array.copy()
    if array.dtype.hasobject or array.nbytes < 4 * pages.CACHE_LINE:
        return np.array(array, order="C")
    copy = pages.lasting_empty(array.shape, array.dtype)
    copy[...] = array
    return copy


class Resources:
    """All the state of a session, or of eager execution, by (container, name)."""

    def __init__(self) -> None:
        self._items: dict[tuple[str, Hashable], Any] = {}
        self._lock = threading.RLock()

    def get(self, container: str, name: Hashable, create: Callable[[], State]) -> State:
        try:
            return self._items[container, name]
        except KeyError:
            with self._lock:
                if (container, name) not in self._items:
                    self._items[container, name] = create()
                return self._items[container, name]

    def items(self) -> list[Any]:
        """Every variable, stream, queue and so on."""
        with self._lock:
            return list(self._items.values())

    def clear(self, containers: Iterable[str] | None = None) -> None:
        """Drop some containers or all. What has a `release` method, such as a queue, is told."""
        with self._lock:
            doomed = [key for key in self._items if containers is None or key[0] in containers]
            for item in [self._items.pop(key) for key in doomed]:
                if hasattr(item, "release"):
                    item.release()


class Host:
    """Whatever runs kernels: a session, or eager execution."""

    def __init__(self) -> None:
        self.resources = self.node_state = Resources()
        self.closed = False

    def instantiate(self, function: FunctionRef) -> Callable[[Sequence[np.ndarray]], list[np.ndarray]]:
        """A function of the graph's library, ready to run, with its random streams at their start."""
        raise NotImplementedError(f"function '{function.name}' cannot be called here")

    def call(self, function: FunctionRef, arguments: Sequence[np.ndarray]) -> list[np.ndarray]:
        """Run a function of the graph's library. All calls share one instance."""
        return self.node_state.get("", function, lambda: self.instantiate(function))(arguments)


class _CurrentRun(threading.local):
    deadline: float | None = None  # on the clock of time.monotonic
    aborted: threading.Event | None = None  # is set when a run on several devices ends early


current_run = _CurrentRun()


class Context:
    """What a stateful kernel gets as `context`: its node, and the session that it runs in."""

    def __init__(self, host: Host, name: str, attrs: Mapping[str, Any]) -> None:
        self.host = host
        self.name = name
        self.attrs = attrs

    def state(self, create: Callable[[], State]) -> State:
        """This node's own state in this session, such as a random stream's position."""
        return self.host.node_state.get("", (self.name,), create)

    def shared(self, kind: str, create: Callable[[], State]) -> State:
        """The variable, queue or table that the node's `container` and `shared_name` attrs identify."""
        name = self.attrs.get("shared_name") or self.name
        return self.host.resources.get(self.attrs.get("container", ""), (kind, name), create)

    def call(self, function: FunctionRef, arguments: Sequence[np.ndarray]) -> list[np.ndarray]:
        return self.host.call(function, arguments)

    def check_interrupts(self) -> None:
        """Raise if the run should stop. A kernel that waits or loops calls this many times a second."""
        check_interrupts(self.host)


def check_interrupts(host: Host) -> None:
    if host.closed:
        raise errors.CancelledError.because("the session was closed")
    if current_run.aborted is not None and current_run.aborted.is_set():
        raise errors.CancelledError.because("the run has ended on its other devices")
    if current_run.deadline is not None and time.monotonic() > current_run.deadline:
        raise errors.DeadlineExceededError.because("the run did not finish within its timeout")
