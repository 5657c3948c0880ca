"""Graph: the record of the ops that a program has built, node for node as TensorFlow keeps it."""

from __future__ import annotations

import re
import threading
from collections.abc import Hashable, Iterable, Sequence
from contextlib import AbstractContextManager
from typing import Any

from tensorglass import proto
from tensorglass.graph import attrs as attr_values, defaults, graph_def, registry
from tensorglass.graph.operation import Operation
from tensorglass.graph.scopes import OP_NAME, ScopedGraph
from tensorglass.graph.tensor import Tensor


class Graph(ScopedGraph):
    """Operations in the order in which they were built, and named collections of anything."""

    building_function = False

    def __init__(self) -> None:
        super().__init__()
        self.seed: int | None = None
        self.finalized = False
        self.edits = 0  # counts changes to existing nodes, which outdate a session's plans
        self.functions: dict[str, Any] = {}
        self.versions = {"producer": graph_def.VERSION}
        self._ops: dict[str, Operation] = {}
        self._collections: dict[Hashable, list[Any]] = {}
        self._unfeedable: set[Tensor] = set()
        self._unfetchable: set[Operation] = set()
        self._lock = threading.RLock()

    # Adding ops

    def build(
        self, definition: registry.OpDef, name: str, inputs: Sequence[Tensor], attrs: dict
    ) -> Operation:
        """Add an op under its final name, as the open scopes require. Every op function ends here."""
        inputs = [tensor if tensor.graph is self else self.capture(tensor) for tensor in inputs]
        scopes = self.scopes
        control_inputs = scopes.control_inputs_for(inputs) if scopes.dependencies else []
        for tensor in inputs if scopes.control_flow is None else ():
            if tensor.op._control_flow_context is not None:
                tensor.op._control_flow_context.check_visible(tensor, None)
        op = self.add(Operation(self, definition, name, inputs, attrs, control_inputs))
        op._control_flow_context = scopes.control_flow
        if scopes.control_flow is not None:
            scopes.control_flow.AddOp(op)
        scopes.apply_to(op)
        return op

    def add(self, op: Operation) -> Operation:
        """Infer an op's output shapes and record it, whatever scopes are open."""
        self._check_not_finalized()
        if not OP_NAME.fullmatch(op.name):
            raise ValueError(f"{op.name!r} cannot be an op's name")
        op.definition.infer_shapes(op)
        with self._lock:
            if self._ops.setdefault(op.name, op) is not op:
                raise ValueError(f"the graph already has an op named '{op.name}'")
            op._id = len(self._ops)
        for tensor in op.inputs:
            tensor._consumers.append(op)
        return op

    def capture(self, tensor: Tensor) -> Tensor:
        """A stand-in for a tensor from elsewhere. Only the graph of a function can make one."""
        raise ValueError(f"{tensor} belongs to another graph")

    def create_op(
        self,
        op_type: str,
        inputs: Sequence[Tensor],
        dtypes: Any = None,
        input_types: Any = None,
        name: str | None = None,
        attrs: dict[str, Any] | None = None,
        op_def: Any = None,
        compute_shapes: bool = True,
        compute_device: bool = True,
    ) -> Operation:
        """Add an op from its type's name and AttrValue protos. Its dtypes follow from the attrs."""
        definition = registry.lookup(op_type)
        values = attr_values.read_all(definition, attrs or {})
        with self.scopes.replaced(devices=self.scopes.devices if compute_device else ()):
            return self.build(definition, self.claim_scope(name or op_type), inputs, values)

    def finalize(self) -> None:
        """Refuse any further change."""
        self.finalized = True

    def _unsafe_unfinalize(self) -> None:
        self.finalized = False

    def _check_not_finalized(self) -> None:
        if self.finalized:
            raise RuntimeError("the graph is finalized, so nothing can be added to it")

    def as_default(self) -> AbstractContextManager[Graph]:
        return defaults.pushed(defaults.stacks.graphs, self)

    # Finding ops

    @property
    def version(self) -> int:
        """The number of ops so far. A random op with no seed of its own takes this."""
        return len(self._ops)

    _last_id = version

    def get_operations(self) -> list[Operation]:
        return list(self._ops.values())

    def get_operation_by_name(self, name: str) -> Operation:
        return self.as_graph_element(name, allow_tensor=False)

    def get_tensor_by_name(self, name: str) -> Tensor:
        return self.as_graph_element(name, allow_operation=False)

    def as_graph_element(self, obj: Any, allow_tensor: bool = True, allow_operation: bool = True) -> Any:
        """The Tensor or Operation of this graph that a name or an object, such as a variable, stands for."""
        if hasattr(obj, "_as_graph_element"):
            obj = obj._as_graph_element()
        is_name = isinstance(obj, (str, bytes))
        element = self._find(obj.decode() if isinstance(obj, bytes) else obj) if is_name else obj
        allowed = (Tensor,) * allow_tensor + (Operation,) * allow_operation
        if not isinstance(element, allowed):
            wanted = " or ".join(kind.__name__ for kind in allowed)
            hint = "; 'op' names an operation and 'op:0' its first output" if is_name else ""
            raise (ValueError if is_name else TypeError)(f"{obj!r} is not a {wanted}{hint}")
        if element.graph is not self:
            raise ValueError(f"{element!r} belongs to another graph")
        return element

    def _find(self, name: str) -> Tensor | Operation:
        op_name, colon, index = name.partition(":")
        if colon and not index.isdigit():
            raise ValueError(f"{name!r} is not a tensor's name, which has the form 'op:0'")
        if op_name not in self._ops:
            raise KeyError(f"the graph has no op named '{op_name}'")
        op = self._ops[op_name]
        if colon and int(index) >= len(op.outputs):
            raise KeyError(f"there is no tensor '{name}': the op has {len(op.outputs)} outputs")
        return op.outputs[int(index)] if colon else op

    def as_operation(self, value: Any) -> Operation:
        """The op behind a tensor, a variable, a name or an op."""
        if isinstance(value, (str, bytes)):
            value = self.as_graph_element(value)
        if hasattr(value, "_as_graph_element") and not hasattr(value, "op"):
            value = value._as_graph_element()
        op = value if isinstance(value, Operation) else getattr(value, "op", None)
        if not isinstance(op, Operation):
            raise TypeError(f"{value!r} is not an Operation or a Tensor")
        return op

    def prevent_feeding(self, tensor: Tensor) -> None:
        self._unfeedable.add(tensor)

    def is_feedable(self, tensor: Tensor) -> bool:
        return tensor not in self._unfeedable

    def prevent_fetching(self, op: Operation) -> None:
        self._unfetchable.add(op)

    def is_fetchable(self, tensor_or_op: Tensor | Operation) -> bool:
        return self.as_operation(tensor_or_op) not in self._unfetchable

    # Collections

    def add_to_collection(self, name: Hashable, value: Any) -> None:
        self._check_not_finalized()
        self.get_collection_ref(name).append(value)

    def add_to_collections(self, names: str | Iterable[str], value: Any) -> None:
        for name in [names] if isinstance(names, str) else dict.fromkeys(names):
            self.add_to_collection(name, value)

    def get_collection_ref(self, name: Hashable) -> list[Any]:
        """The collection's own list: changing it changes the collection."""
        return self._collections.setdefault(name, [])

    def get_collection(self, name: Hashable, scope: str | None = None) -> list[Any]:
        """A copy of the collection; with `scope`, only the items whose name starts with that pattern."""
        items = self._collections.get(name, [])
        if scope is None:
            return list(items)
        return [item for item in items if hasattr(item, "name") and re.match(scope, item.name)]

    def get_all_collection_keys(self) -> list[str]:
        return [key for key in self._collections if isinstance(key, str)]

    @property
    def collections(self) -> list[Hashable]:
        return list(self._collections)

    def clear_collection(self, name: Hashable) -> None:
        self._check_not_finalized()
        self._collections.pop(name, None)

    # As protocol buffers

    @property
    def graph_def_versions(self) -> Any:
        return proto.VersionDef(**self.versions)

    def as_graph_def(self, from_version: int | None = None, add_shapes: bool = False) -> Any:
        """The GraphDef of the ops built after `from_version`; `add_shapes` records their static shapes."""
        return graph_def.to_graph_def(self, self.get_operations()[from_version:], add_shapes)
