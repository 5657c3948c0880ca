"""The `with` blocks that affect ops as they are built: names, devices, colocation, control inputs."""

from __future__ import annotations

import contextlib
import dataclasses
import re
import threading
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from typing import TYPE_CHECKING, Any

from tensorglass.graph.device_spec import DeviceSpec, as_device_name, merge_device_names

if TYPE_CHECKING:
    from tensorglass.graph.operation import Operation
    from tensorglass.graph.tensor import Tensor

OP_NAME = re.compile(r"[A-Za-z0-9.][A-Za-z0-9_.\-/>]*")
_INNER_SCOPE_NAME = re.compile(r"[A-Za-z0-9_.\-/>]*")


@dataclasses.dataclass
class Dependencies:
    """One `control_dependencies` block: the ops to wait for, and those built in it, which do."""

    ops: list[Operation]
    waiting: set[Operation] = dataclasses.field(default_factory=set)


@dataclasses.dataclass
class Scopes(threading.local):
    """The blocks that one thread has open on one graph. Stacks have the innermost last."""

    name: str = ""
    devices: tuple[str | Callable[[Operation], Any] | None, ...] = ()
    colocated: tuple[Operation, ...] = ()
    dependencies: tuple[Dependencies, ...] = ()
    control_flow: Any = None
    container: str = ""
    gradient_overrides: Mapping[str, str] = dataclasses.field(default_factory=dict)
    attrs: Mapping[str, Any] = dataclasses.field(default_factory=dict)

    @contextlib.contextmanager
    def replaced(self, **fields: Any) -> Iterator[None]:
        """Set some fields for the length of a `with` block."""
        state = vars(self)
        before = {key: state[key] for key in fields}
        state.update(fields)
        try:
            yield
        finally:
            state.update(before)

    def control_inputs_for(self, inputs: Sequence[Tensor]) -> list[Operation]:
        """The control edges that a new op needs: none to what its inputs already wait for."""
        producers = {tensor.op for tensor in inputs}
        blocks = [block for block in self.dependencies if block.waiting.isdisjoint(producers)]
        return list(dict.fromkeys(op for block in blocks for op in block.ops if op not in producers))

    def apply_to(self, op: Operation) -> None:
        """Give a new op the attrs and the device that the open blocks call for."""
        for key, value in self.attrs.items():
            op.attrs.setdefault(key, value)
        if op.type in self.gradient_overrides:
            op.attrs["_gradient_op_type"] = self.gradient_overrides[op.type]
        if self.container and op.attrs.get("container") == "":
            op.attrs["container"] = self.container
        for block in self.dependencies:
            block.waiting.add(op)
        if self.devices:
            self.choose_device(op)
        if self.colocated:
            groups = {group.decode() for other in self.colocated for group in other.colocation_groups()}
            op.attrs["_class"] = tuple(sorted(groups))
            op.device = next((other.device for other in self.colocated if other.device), op.device)

    def choose_device(self, op: Operation) -> None:
        for device in reversed(self.devices):
            if device is None:
                break
            op._set_device(device(op) if callable(device) else merge_device_names(device, op.device or ""))


class ScopedGraph:
    """The part of Graph that opens scopes and hands out names."""

    def __init__(self) -> None:
        self.scopes = Scopes()
        self._uses_of_name: dict[str, int] = {}

    def as_operation(self, value: Any) -> Operation:
        raise NotImplementedError

    def unique_name(self, name: str, mark_as_used: bool = True) -> str:
        """`name` under the open scope, with `_1`, `_2`... added if it is taken, in any letter case."""
        if scope := self.scopes.name:
            name = f"{scope}/{name}"
        taken, key = self._uses_of_name, name.lower()
        number = taken.get(key, 0)
        if mark_as_used:
            taken[key] = number + 1
        if not number:
            return name
        while f"{key}_{number}" in taken:
            number += 1
        if mark_as_used:
            taken[f"{key}_{number}"] = 1
        return f"{name}_{number}"

    def reserve_name(self, name: str) -> None:
        """Mark a full name as taken, for an op that comes with its name."""
        self._uses_of_name.setdefault(name.lower(), 1)

    def claim_scope(self, name: str | None) -> str:
        """The full name of a new scope. One that ends in `/` is an existing scope, taken as it is."""
        if not name:
            return ""
        if not (_INNER_SCOPE_NAME if self.scopes.name else OP_NAME).fullmatch(name):
            raise ValueError(f"{name!r} cannot be a scope's or an op's name")
        return name[:-1] if name[-1] == "/" else self.unique_name(name)

    @contextlib.contextmanager
    def name_scope(self, name: str | None) -> Iterator[str]:
        """Prefix the names of new ops. An empty name goes back to the top level."""
        scope = self.claim_scope(name)
        with self.scopes.replaced(name=scope):
            yield scope and scope + "/"

    def get_name_scope(self) -> str:
        return self.scopes.name

    def _apply_device_functions(self, op: Any) -> None:
        """Keras passes a stand-in for an op here, to learn the open device as a DeviceSpec."""
        self.scopes.choose_device(op)
        if op.device:
            op._set_device(DeviceSpec.from_string(as_device_name(op.device)))

    def device(self, device_name_or_function: Any) -> AbstractContextManager[None]:
        """Ask for a device, by a partial name or by a function of the op. None hides the outer requests."""
        device = device_name_or_function
        if isinstance(device, (str, DeviceSpec)):
            device = merge_device_names("", as_device_name(device))
        return self.scopes.replaced(devices=(*self.scopes.devices, device))

    def colocate_with(self, op: Any, ignore_existing: bool = False) -> AbstractContextManager[None]:
        """Put new ops on whatever device `op` gets."""
        if op is None and not ignore_existing:
            raise ValueError("colocate_with(None) needs ignore_existing=True")
        colocated = () if ignore_existing else self.scopes.colocated
        if op is not None:
            colocated += (self.as_operation(op),)
        return self.scopes.replaced(colocated=colocated, devices=())

    def control_dependencies(self, control_inputs: Iterable[Any] | None) -> AbstractContextManager[None]:
        """Make new ops wait for these. None leaves all outer dependencies, branches and loops."""
        if control_inputs is None:
            return self.scopes.replaced(dependencies=(), control_flow=None)
        outer = self.scopes.dependencies
        awaited = {op for block in outer for op in block.ops}
        ops = [op for op in dict.fromkeys(map(self.as_operation, control_inputs)) if op not in awaited]
        return self.scopes.replaced(dependencies=(*outer, Dependencies(ops)))

    def gradient_override_map(self, op_type_map: Mapping[str, str]) -> AbstractContextManager[None]:
        """Give new ops of some types the gradient that is registered under another name."""
        return self.scopes.replaced(gradient_overrides={**self.scopes.gradient_overrides, **op_type_map})

    @contextlib.contextmanager
    def container(self, container_name: str) -> Iterator[str]:
        """Name the container that holds the state of new variables, queues and tables."""
        with self.scopes.replaced(container=container_name):
            yield container_name

    def _get_control_flow_context(self) -> Any:
        return self.scopes.control_flow

    def _set_control_flow_context(self, context: Any) -> None:
        self.scopes.control_flow = context
