"""Operation: one node of a graph."""

from __future__ import annotations

import os
import sys
from collections.abc import Iterable, Sequence
from types import FrameType
from typing import TYPE_CHECKING, Any

from tensorglass.graph import attrs as attr_values, defaults, graph_def
from tensorglass.graph.device_spec import DeviceSpec, as_device_name
from tensorglass.graph.dtypes import DType
from tensorglass.graph.tensor import Tensor

if TYPE_CHECKING:
    from tensorglass.graph.graph import Graph
    from tensorglass.graph.registry import OpDef

_PACKAGE = os.path.dirname(os.path.dirname(__file__)) + os.sep
_ORIGIN_DEPTH = 3


def user_frames() -> list[tuple[str, int, str]]:
    """The innermost callers outside this package, as (path, line, function)."""
    found: list[tuple[str, int, str]] = []
    frame: FrameType | None = sys._getframe(1)
    while frame is not None and len(found) < _ORIGIN_DEPTH:
        code = frame.f_code
        if not code.co_filename.startswith((_PACKAGE, "<frozen")):
            found.append((code.co_filename, frame.f_lineno, code.co_name))
        # Beyond the top level of a module there is only whatever launched or imported it.
        frame = None if code.co_name == "<module>" else frame.f_back
    return found


class Operation:
    """A node: an op type, its inputs and its attrs. `Graph.create_op` makes these.

    `attrs` holds plain Python values (see `attrs.py`); `get_attr` and `node_def` give TensorFlow's forms.
    """

    _id = 0  # its place in the graph, counted from 1
    _control_flow_context: Any = None  # the cond branch or while loop that it was built in

    def __init__(
        self,
        graph: Graph,
        definition: OpDef,
        name: str,
        inputs: Sequence[Tensor],
        attrs: dict[str, Any],
        control_inputs: list[Operation],
    ) -> None:
        self.graph = graph
        self.definition = definition
        self.type = definition.name
        self.name = name
        self.inputs = list(inputs)
        self.attrs = attrs
        self.control_inputs = control_inputs
        self.device = ""
        self.origin = user_frames()
        dtypes = definition.signature.output_dtypes(attrs)
        self.outputs = [Tensor(self, index, dtype) for index, dtype in enumerate(dtypes)]

    def values(self) -> tuple[Tensor, ...]:
        return tuple(self.outputs)

    def get_attr(self, name: str) -> Any:
        """An attr as TensorFlow returns it: bytes for a string, a proto for a shape or a tensor."""
        if name not in self.attrs:
            raise ValueError(f"op '{self.name}' has no attr named '{name}'")
        return attr_values.as_public(self.attrs[name], self.definition.signature.attrs.get(name))

    @property
    def node_def(self) -> Any:
        return graph_def.to_node_def(self)

    @property
    def op_def(self) -> Any:
        return graph_def.to_op_def(self.definition)

    @property
    def traceback(self) -> list[tuple[str, int, str, None]]:
        return [(*frame, None) for frame in reversed(self.origin)]

    @property
    def _input_types(self) -> list[DType]:
        return self.definition.signature.input_dtypes(self.attrs)

    def colocation_groups(self) -> list[bytes]:
        groups = [group for group in self.attrs.get("_class", ()) if group.startswith("loc:@")]
        return [group.encode() for group in sorted(groups) or [f"loc:@{self.name}"]]

    def run(self, feed_dict: Any = None, session: Any = None) -> None:
        """Run this op, in the default session unless another is given."""
        self._session(session).run(self, feed_dict)

    def _session(self, session: Any) -> Any:
        session = session or defaults.get_default_session()
        if session is None:
            raise ValueError("there is no default session: pass `session=`, or use `with session:`")
        if session.graph is not self.graph:
            raise ValueError(f"'{self.name}' is not in the session's graph")
        return session

    # Control flow and graph editors change nodes after they are built, through TensorFlow's private names.

    def _update_input(self, index: int, tensor: Tensor) -> None:
        self.inputs[index]._consumers.remove(self)
        self.inputs[index] = tensor
        tensor._consumers.append(self)
        self.graph.edits += 1

    def _add_control_inputs(self, ops: Iterable[Operation]) -> None:
        self.control_inputs = list(dict.fromkeys([*self.control_inputs, *ops]))
        self.graph.edits += 1

    def _add_control_input(self, op: Operation) -> None:
        self._add_control_inputs([op])

    def _remove_all_control_inputs(self) -> None:
        self.control_inputs = []
        self.graph.edits += 1

    def _set_attr(self, attr_name: str, attr_value: Any) -> None:
        """Set an attr from an AttrValue proto."""
        declared = self.definition.signature.attrs.get(attr_name)
        self.attrs[attr_name] = attr_values.from_proto(attr_value, declared)
        self.graph.edits += 1

    def _set_device(self, device: str | DeviceSpec | None) -> None:
        self.device = as_device_name(device)

    def _get_control_flow_context(self) -> Any:
        return self._control_flow_context

    def _set_control_flow_context(self, context: Any) -> None:
        self._control_flow_context = context

    def __str__(self) -> str:
        return str(self.node_def)

    def __repr__(self) -> str:
        return f"<tf.Operation '{self.name}' type={self.type}>"
