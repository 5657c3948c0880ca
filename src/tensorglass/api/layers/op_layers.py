"""An op that was applied directly to Keras's tensors, as a layer, so that a model can replay and save it."""

from __future__ import annotations

from typing import Any

import numpy as np
from google.protobuf import json_format

from tensorglass import proto
from tensorglass.api.layers import environment, history
from tensorglass.api.layers.base import Layer
from tensorglass.graph import attrs as attr_values, defaults, eager, registry
from tensorglass.graph.conversion import constant, convert_to_tensor
from tensorglass.graph.static_values import constant_value
from tensorglass.graph.tensor import Tensor

_PREFIX = "tf_op_layer_"


class TensorFlowOpLayer(Layer):
    """One op. `constants` has, by position, the values of its inputs that do not depend on the model's."""

    def __init__(
        self,
        node_def: Any,
        name: str,
        constants: dict[Any, Any] | None = None,
        trainable: bool = True,
        dtype: Any = None,
    ) -> None:
        super().__init__(trainable, _PREFIX + name, dtype)
        if isinstance(node_def, dict):
            node_def = json_format.ParseDict(node_def, proto.NodeDef())
        elif isinstance(node_def, bytes):
            node_def = proto.NodeDef.FromString(node_def)
        self.node_def, self.built = node_def, True
        self.constants = {int(position): value for position, value in (constants or {}).items()}
        self._definition = registry.lookup(node_def.op)
        self._attrs = attr_values.read_all(self._definition, node_def.attr)
        self._attrs.pop("_class", None)

    def call(self, inputs: Any) -> Any:
        operands = [convert_to_tensor(one) for one in inputs]
        types = self._definition.signature.input_dtypes(self._attrs)
        for position, value in sorted(self.constants.items()):
            operands.insert(position, constant(value, types[position]))
        if defaults.executing_eagerly():
            outputs = eager.kernel_for(self._definition, self._attrs)(operands)
        else:
            graph = defaults.get_default_graph()
            name = graph.claim_scope(self.node_def.name)
            outputs = graph.build(self._definition, name, operands, dict(self._attrs)).outputs
        return outputs[0] if len(outputs) == 1 else list(outputs)

    def get_config(self) -> dict[str, Any]:
        return {
            "name": self.name.removeprefix(_PREFIX),
            "trainable": self.trainable,
            "dtype": self.dtype,
            "node_def": json_format.MessageToDict(self.node_def),
            "constants": {position: np.asarray(value).tolist() for position, value in self.constants.items()},
        }


def _value(tensor: Tensor) -> Any:
    known = constant_value(tensor) if environment.is_eager() else None
    return environment.Function([], tensor)([]) if known is None else known


def adopt(tensor: Tensor) -> None:
    """Make layers of the ops between a tensor and the layers behind it."""
    pending = [tensor]
    while pending:
        if history.is_recorded(made := pending.pop()):
            continue
        op = made.op
        if op._control_flow_context is not None or op.type in ("Exit", "Merge"):
            raise ValueError(f"{op.name} is part of a loop or a branch: build that inside a Lambda layer")
        inputs = [one for one in op.inputs if history.comes_from_input(one)]
        constants = {i: _value(one) for i, one in enumerate(op.inputs) if not history.comes_from_input(one)}
        layer = TensorFlowOpLayer(op.node_def, op.name, constants)
        history.Node(layer, inputs, list(op.outputs), {}).claim_outputs()
        pending += reversed(inputs)
