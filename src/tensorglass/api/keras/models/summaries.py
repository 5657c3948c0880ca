"""The table that `Model.summary` prints."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any

from tensorglass.api.layers.history import node_of


def _is_chain(model: Any) -> bool:
    """Whether each layer is called once, on the one before it, so that connections go without saying."""
    if not model._is_graph_network or hasattr(model, "pop"):
        return True
    nodes = model._topology.nodes
    links = [[node_of(source) for source in node.sources] for node in nodes[1:]]
    return len(nodes) == len(model._topology.layers) and links == [[node] for node in nodes[:-1]]


def _output_shape(layer: Any) -> Any:
    shapes = [layer.get_output_shape_at(index) for index in range(len(layer._inbound_nodes))]
    return shapes[0] if shapes and shapes.count(shapes[0]) == len(shapes) else "multiple"


def _connections(model: Any, layer: Any) -> list[str]:
    nodes = [node for node in layer._inbound_nodes if node in model._topology.nodes]
    sources = [source._keras_history for node in nodes for source in node.sources]
    return [f"{origin.name}[{call}][{position}]" for origin, call, position in sources]


def _row(fields: Sequence[Any], ends: Sequence[int]) -> str:
    line = ""
    for field, end in zip(fields, ends):
        line = ((line and line[:-1] + " ") + str(field))[:end].ljust(end)
    return line


def _size(weights: Sequence[Any]) -> int:
    return sum(weight.shape.num_elements() for weight in weights)


def lines(model: Any, width: int | None, positions: Sequence[float] | None) -> Iterator[str]:
    is_chain = _is_chain(model)
    width = width or (65 if is_chain else 98)
    positions = positions or ([0.45, 0.85, 1.0] if is_chain else [0.33, 0.55, 0.67, 1.0])
    ends = [int(position * (width if positions[-1] <= 1 else 1)) for position in positions]
    yield f'Model: "{model.name}"'
    yield "_" * width
    yield _row(["Layer (type)", "Output Shape", "Param #", "Connected to"][: 4 - is_chain], ends)
    for index, layer in enumerate(model.layers):
        yield ("_" if index else "=") * width
        fields = [f"{layer.name} ({type(layer).__name__})", _output_shape(layer), _size(layer.weights)]
        first, *others = [None] if is_chain else _connections(model, layer) or [""]
        yield _row(fields if is_chain else [*fields, first], ends)
        yield from (_row(["", "", "", other], ends) for other in others)
    trainable, fixed = _size(model.trainable_weights), _size(model.non_trainable_weights)
    yield "=" * width
    yield f"Total params: {trainable + fixed:,}"
    yield f"Trainable params: {trainable:,}"
    yield f"Non-trainable params: {fixed:,}"
    yield "_" * width
