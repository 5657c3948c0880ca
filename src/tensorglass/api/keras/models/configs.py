"""A functional model as plain values, and back. A tensor is written as [layer, call, output]."""

from __future__ import annotations

import collections
from typing import Any

import numpy as np

from tensorglass.api.keras.layers.core import AddLoss, AddMetric
from tensorglass.api.keras.models.topology import Topology
from tensorglass.api.layers import history, serialization
from tensorglass.graph import nest
from tensorglass.graph.dtypes import DType
from tensorglass.graph.shapes import Dimension, TensorShape

ORIGIN = {"keras_version": "2.2.4-tf", "backend": "tensorflow"}


def as_json(value: Any) -> Any:
    """What JSON holds for a value that it has no form of its own for."""
    if isinstance(value, (np.ndarray, np.generic)):
        return value.tolist()
    if isinstance(value, (Dimension, TensorShape)):
        return value.value if isinstance(value, Dimension) else value.as_list()
    if isinstance(value, (DType, bytes)):
        return value.name if isinstance(value, DType) else value.decode()
    if (described := serialization.serialize_keras_object(value)) is value:
        raise TypeError(f"{value!r} cannot be written as JSON")
    return described


def describe(topology: Topology) -> dict[str, Any]:
    kept = set(topology.nodes)
    calls = {layer: [node for node in layer._inbound_nodes if node in kept] for layer in topology.layers}

    def reference(tensor: Any) -> Any:
        if not history.is_recorded(tensor):
            return tensor
        layer, _, position = tensor._keras_history
        own = getattr(layer, "_is_graph_network", False)  # a model's first call is the one that defined it
        return [layer.name, calls[layer].index(history.node_of(tensor)) + own, position]

    def references(tensors: Any, *extra: Any) -> Any:
        tensors = tensors if nest.is_nested(tensors) else [tensors]
        return nest.map_structure(lambda tensor: [*reference(tensor), *extra], tensors)

    def call(node: history.Node) -> Any:
        return references(node.input_tensors, nest.map_structure(reference, node.arguments))

    layers = [
        {"name": layer.name}
        | serialization.serialize_keras_object(layer)
        | {"inbound_nodes": [call(node) for node in nodes if node.sources]}
        for layer, nodes in calls.items()
    ]
    ends = {"input_layers": references(topology.inputs), "output_layers": references(topology.outputs)}
    return {"layers": layers} | ends


def _is_reference(value: Any) -> bool:
    kinds = [type(item) for item in value[:3]] if isinstance(value, (list, tuple)) else None
    return kinds == [str, int, int]


def _references_in(value: Any) -> list[Any]:
    if _is_reference(value):
        return [value, *_references_in(value[3:])]
    items = value.values() if isinstance(value, dict) else value if isinstance(value, (list, tuple)) else ()
    return [found for item in items for found in _references_in(item)]


def rebuild(config: dict[str, Any], custom_objects: Any) -> tuple[Any, Any, list[Any]]:
    """New layers, called as a config says. Returns the inputs, the outputs and the extra tensors."""
    from tensorglass.api.keras.layers.catalog import deserialize  # it lists the models too

    layers = {one["name"]: deserialize(one, custom_objects) for one in config["layers"]}

    def resolved(value: Any) -> Any:
        if _is_reference(value):
            return nest.flatten(layers[value[0]].get_output_at(value[1]))[value[2]]
        if isinstance(value, dict):
            return {key: resolved(item) for key, item in value.items()}
        return [resolved(item) for item in value] if isinstance(value, (list, tuple)) else value

    def is_ready(call: Any) -> bool:
        return all(
            one[0] in layers and one[1] < len(layers[one[0]]._inbound_nodes) for one in _references_in(call)
        )

    waiting = {one["name"]: collections.deque(one["inbound_nodes"]) for one in config["layers"]}
    while any(waiting.values()):
        before = sum(map(len, waiting.values()))
        for name, calls in waiting.items():
            while calls and is_ready(calls[0]):
                inputs, first = resolved(calls[0]), _references_in(calls.popleft())[0]
                is_single = (
                    isinstance(inputs, list) and len(inputs) == 1 and not hasattr(layers[name], "node_def")
                )
                layers[name](inputs[0] if is_single else inputs, **resolved(first[3] if first[3:] else {}))
        if before == sum(map(len, waiting.values())):
            raise ValueError(
                f"the inputs of {[name for name in waiting if waiting[name]]} are not in the config"
            )
    extras = [layer.output for layer in layers.values() if isinstance(layer, (AddLoss, AddMetric))]
    return resolved(config["input_layers"]), resolved(config["output_layers"]), extras
