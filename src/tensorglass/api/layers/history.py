"""Which call of which layer made each symbolic tensor. A functional model is replayed from these records."""

from __future__ import annotations

import dataclasses
from collections.abc import Iterable
from typing import Any

from tensorglass.graph import nest
from tensorglass.graph.composite import SparseTensor
from tensorglass.graph.tensor import Tensor


def is_symbolic(value: Any) -> bool:
    return isinstance(value, (Tensor, SparseTensor)) and value.graph is not None


def is_recorded(value: Any) -> bool:
    return hasattr(value, "_keras_history")


@dataclasses.dataclass(eq=False)
class Node:
    """One call of a layer on symbolic tensors."""

    layer: Any
    input_tensors: Any
    output_tensors: Any
    arguments: dict[str, Any]

    def __post_init__(self) -> None:
        self.index = len(self.layer._inbound_nodes)
        self.layer._inbound_nodes.append(self)

    def claim_outputs(self) -> None:
        for position, tensor in enumerate(nest.flatten(self.output_tensors)):
            if is_symbolic(tensor):
                tensor._keras_history = (self.layer, self.index, position)

    @property
    def sources(self) -> list[Any]:
        """The tensors that other calls made for this one."""
        given = nest.flatten([self.input_tensors, self.arguments])
        return [one for one in given if is_recorded(one) and node_of(one) is not self]

    @property
    def inbound_layers(self) -> Any:
        layers = [node_of(tensor).layer for tensor in self.sources]
        return layers[0] if len(layers) == 1 else layers


def node_of(tensor: Any) -> Node:
    layer, index, _ = tensor._keras_history
    return layer._inbound_nodes[index]


def comes_from_input(tensor: Any) -> bool:
    """Whether a `keras.Input` is behind a tensor. Each tensor on the way remembers its answer."""
    pending, entered = [tensor], set()
    while pending:
        if hasattr(top := pending[-1], "_comes_from_input"):
            pending.pop()
        elif top not in entered:
            entered.add(top)
            pending += [source for source in top.op.inputs if source not in entered]
        else:
            top._comes_from_input = any(getattr(one, "_comes_from_input", False) for one in top.op.inputs)
    return tensor._comes_from_input


def adopt_ops(tensors: Any) -> None:
    """Make a layer of each op that was applied directly to Keras's tensors on the way to these."""
    for tensor in nest.flatten(tensors):
        if type(tensor) is Tensor and not is_recorded(tensor) and comes_from_input(tensor):
            from tensorglass.api.layers import op_layers  # they subclass Layer

            op_layers.adopt(tensor)


def _placeholders(value: Any) -> set[Any]:
    leaves = nest.flatten(value, expand_composites=True)
    seen, pending = set(), [getattr(one, "op", one) for one in leaves if one.graph is not None]
    while pending:
        if (op := pending.pop()) not in seen:
            seen.add(op)
            pending += [tensor.op for tensor in op.inputs] + op.control_inputs
    return {op for op in seen if op.type == "Placeholder"}


def computable_from(items: Iterable[Any], inputs: Any) -> list[Any]:
    """A layer that two models share has losses and updates for each. These are the ones for `inputs`."""
    available = _placeholders(() if inputs is None else inputs)
    return [item for item in items if _placeholders(item) <= available]
