"""The calls between a functional model's inputs and its outputs, in order, and their replay."""

from __future__ import annotations

import collections
from typing import Any

from tensorglass.api.keras.layers.inputs import InputLayer
from tensorglass.api.layers import history
from tensorglass.api.layers.history import Node, node_of
from tensorglass.graph import nest


class Topology:
    """`layers` and `nodes` go from the deepest to the outputs. Weight files rely on that order of layers.

    `extras` are tensors that are computed but not returned, such as added losses.
    """

    def __init__(self, inputs: Any, outputs: Any, extras: Any = ()) -> None:
        self.inputs, self.outputs, self.extras = inputs, outputs, list(extras)
        history.adopt_ops(outputs)
        self._check_ends()
        finished, first_seen = _search(nest.flatten(outputs))
        self.nodes, self.layers = _by_depth(finished, first_seen)
        unused = [node_of(tensor) for tensor in nest.flatten(inputs)]
        for node in unused + _search(self.extras)[0]:
            self.nodes += [] if node in self.nodes else [node]
            self.layers += [] if node.layer in self.layers else [node.layer]
        self._check_layers()

    def _check_ends(self) -> None:
        inputs = nest.flatten(self.inputs)
        if len(set(map(id, inputs))) != len(inputs):
            raise ValueError(f"a model's inputs must all differ, but they are {inputs}")
        for tensor in inputs:
            if not (history.is_recorded(tensor) and isinstance(node_of(tensor).layer, InputLayer)):
                raise ValueError(f"a model's inputs must come from keras.Input, but one is {tensor}")
        for tensor in nest.flatten(self.outputs):
            if not history.is_recorded(tensor):
                raise ValueError(f"a model's outputs must be computed from its inputs, but one is {tensor}")

    def _check_layers(self) -> None:
        starts = {node_of(tensor) for tensor in nest.flatten(self.inputs)}
        for node in self.nodes:
            if node not in starts and not node.sources:
                raise ValueError(
                    f"Graph disconnected: layer {node.layer.name} does not follow from the inputs"
                )
        for name, count in collections.Counter(layer.name for layer in self.layers).items():
            if count > 1:
                raise ValueError(f"{count} layers of the model are named {name!r}; names must differ")

    def replay(self, inputs: Any, mask: Any = None, layers: Any = None) -> tuple[Any, list[Any]]:
        """The outputs and extras for other inputs. `layers` may give another layer to call for each."""
        starts, given = nest.flatten(self.inputs), self._in_order(inputs)
        if len(given) != len(starts):
            raise ValueError(f"the model takes {len(starts)} inputs, not {len(given)}")
        for tensor, one in zip(given, nest.flatten(mask)):
            if one is not None:
                tensor._keras_mask = one
        computed = dict(zip(map(id, starts), given))

        def current(values: Any) -> Any:
            if id(values) in computed:
                return computed[id(values)]
            return nest.map_structure(lambda one: computed.get(id(one), one), values)

        for node in self.nodes:
            if not isinstance(node.layer, InputLayer):
                arguments = {key: current(value) for key, value in node.arguments.items()}
                outputs = (layers[node.layer] if layers else node.layer)(
                    current(node.input_tensors), **arguments
                )
                computed.update(zip(map(id, nest.flatten(node.output_tensors)), nest.flatten(outputs)))
        return current(self.outputs), [current(extra) for extra in self.extras]

    def _in_order(self, inputs: Any) -> list[Any]:
        if isinstance(inputs, dict) and not isinstance(self.inputs, dict):
            inputs = [inputs[node_of(tensor).layer.name] for tensor in nest.flatten(self.inputs)]
        return nest.flatten(inputs)


def _search(tensors: list[Any]) -> tuple[list[Node], dict[Any, int]]:
    """The nodes behind some tensors, each after its sources; and the order in which their layers were met."""
    finished: dict[Node, None] = {}
    first_seen: dict[Any, int] = {}
    pending = [(node_of(tensor), False) for tensor in reversed(tensors)]
    while pending:
        node, is_ready = pending.pop()
        if is_ready:
            finished[node] = None
        elif node not in finished:
            first_seen.setdefault(node.layer, len(first_seen))
            pending += [(node, True), *((node_of(source), False) for source in reversed(node.sources))]
    return list(finished), first_seen


def _by_depth(nodes: list[Node], first_seen: dict[Any, int]) -> tuple[list[Node], list[Any]]:
    """Depth is the longest way to an output. A layer that is called twice has its greater depth."""
    of_node: dict[Node, int] = {}
    of_layer: dict[Any, int] = {}
    for node in reversed(nodes):
        depth = of_node[node] = of_layer[node.layer] = max(of_node.get(node, 0), of_layer.get(node.layer, 0))
        for source in map(node_of, node.sources):
            of_node[source] = max(depth + 1, of_node.get(source, 0))
    return (
        sorted(of_node, key=lambda node: -of_node[node]),
        sorted(of_layer, key=lambda layer: (-of_layer[layer], first_seen[layer])),
    )


def get_source_inputs(tensor: Any, layer: Any = None, node_index: int | None = None) -> list[Any]:
    """The inputs that a tensor is computed from."""
    if not history.is_recorded(tensor):
        return tensor
    return [node.layer.output for node in _search([tensor])[0] if isinstance(node.layer, InputLayer)]
