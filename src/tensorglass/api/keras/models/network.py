"""Network: a layer made of layers, either by the functional API or by a subclass's `call`."""

from __future__ import annotations

import json
from typing import Any

from tensorglass.api.keras.layers.core import AddLoss, AddMetric
from tensorglass.api.keras.models import configs, summaries
from tensorglass.api.keras.models.topology import Topology
from tensorglass.api.layers import base, environment, history
from tensorglass.api.layers.base import Layer
from tensorglass.graph import nest


class Network(Layer):
    """The part of a model that has nothing to do with training."""

    supports_masking = True
    _topology: Any = None
    inputs: Any = None
    outputs: Any = None

    def __init__(
        self, inputs: Any = None, outputs: Any = None, name: str | None = None, **kwargs: Any
    ) -> None:
        super().__init__(name=name, **kwargs)
        if inputs is not None or outputs is not None:
            self._connect(inputs, outputs)

    def _connect(self, inputs: Any, outputs: Any, extras: Any = ()) -> None:
        inputs, outputs = (
            one[0] if isinstance(one, list) and len(one) == 1 else one for one in (inputs, outputs)
        )
        self._topology, self.built = Topology(inputs, outputs, extras), True
        self.inputs, self.outputs = nest.flatten(inputs), nest.flatten(outputs)
        self.input_names = [history.node_of(tensor).layer.name for tensor in self.inputs]
        self.output_names = _numbered([history.node_of(tensor).layer.name for tensor in self.outputs])
        if self._inbound_nodes:
            self._inbound_nodes[0].input_tensors, self._inbound_nodes[0].output_tensors = inputs, outputs
        else:
            history.Node(self, inputs, outputs, {})

    @property
    def _is_graph_network(self) -> bool:
        return self._topology is not None

    # As a layer

    @base.default
    def build(self, input_shape: Any) -> None:
        """Make the weights, by a call on placeholders."""
        if not self._is_graph_network:
            with environment.get_graph().as_default():
                options = {"training": False} if base.takes(self, "training") else {}
                self.call(base.placeholders_of(input_shape), **options)
        self.built = True

    def call(self, inputs: Any, training: Any = None, mask: Any = None) -> Any:
        if not self._is_graph_network:
            raise NotImplementedError("a subclass of Model must define `call`")
        return self._topology.replay(inputs, mask)[0]

    def compute_mask(self, inputs: Any, mask: Any = None) -> None:
        """The layers within have given the outputs their masks."""

    def add_loss(self, losses: Any, inputs: Any = None) -> None:
        for loss in nest.flatten(losses):
            if self._follows_from_inputs(loss):
                self._add_extra(AddLoss()(loss))
            else:
                super().add_loss(loss)

    def add_metric(self, value: Any, aggregation: str | None = None, name: str | None = None) -> None:
        if self._follows_from_inputs(value) and aggregation:
            self._add_extra(AddMetric(aggregation, name)(value))
        else:
            super().add_metric(value, aggregation, name)

    def _follows_from_inputs(self, value: Any) -> bool:
        is_outside = self._is_graph_network and not base.is_in_call()
        return is_outside and history.is_symbolic(value) and history.comes_from_input(value)

    def _add_extra(self, tensor: Any) -> None:
        self._connect(self._topology.inputs, self._topology.outputs, [*self._topology.extras, tensor])

    # Its layers and their weights

    def _sublayers(self) -> list[Layer]:
        return list(
            dict.fromkeys([*(self._topology.layers if self._topology else ()), *super()._sublayers()])
        )

    @property
    def layers(self) -> list[Any]:
        return self._sublayers()

    def get_layer(self, name: str | None = None, index: int | None = None) -> Any:
        """A layer by its position or its name."""
        layers = self.layers
        if index is not None:
            if index >= len(layers):
                raise ValueError(f"there is no layer {index}: the model has {len(layers)}")
            return layers[index]
        for layer in layers:
            if layer.name == name:
                return layer
        raise ValueError(f"No such layer: {name}")

    def _gathered(self, kind: str, own: list[Any]) -> list[Any]:
        return base.distinct([weight for layer in self._sublayers() for weight in getattr(layer, kind)] + own)

    @property
    def weights(self) -> list[Any]:
        return self._gathered("weights", self._own_weights(True) + self._own_weights(False))

    @property
    def trainable_weights(self) -> list[Any]:
        return self._gathered("trainable_weights", self._own_weights(True)) if self.trainable else []

    @property
    def non_trainable_weights(self) -> list[Any]:
        frozen = [] if self.trainable else self._gathered("trainable_weights", self._own_weights(True))
        return base.distinct(frozen + self._gathered("non_trainable_weights", self._own_weights(False)))

    trainable_variables, non_trainable_variables = trainable_weights, non_trainable_weights

    @property
    def stateful(self) -> bool:  # type: ignore[override]
        return any(layer.stateful for layer in self._sublayers())

    @property
    def state_updates(self) -> list[Any]:
        """The updates that run in testing and prediction too."""
        stateful = [
            layer for layer in self._all_layers() if layer.stateful and not isinstance(layer, Network)
        ]
        return base.distinct(update for layer in stateful for update in layer.updates)

    def reset_states(self) -> None:
        """Set the states of stateful recurrent layers to zero."""
        for layer in self.layers:
            if layer.stateful and hasattr(layer, "reset_states"):
                layer.reset_states()

    # Descriptions

    def summary(self, line_length: int | None = None, positions: Any = None, print_fn: Any = None) -> None:
        """Print a table of the layers."""
        if not self.built:
            raise ValueError("the model is not built yet: call it, `build` it or `fit` it first")
        for line in summaries.lines(self, line_length, positions):
            (print_fn or print)(line)

    def get_config(self) -> dict[str, Any]:
        if not self._is_graph_network:
            raise NotImplementedError("a subclassed model has no config, unless it defines `get_config`")
        return {"name": self.name} | configs.describe(self._topology)

    @classmethod
    def from_config(cls, config: dict[str, Any], custom_objects: Any = None) -> Any:
        inputs, outputs, extras = configs.rebuild(config, custom_objects)
        model = cls(inputs=inputs, outputs=outputs, name=config.get("name"))
        for tensor in extras:
            model._add_extra(tensor)
        return model

    def to_json(self, **kwargs: Any) -> str:
        """The architecture, for `model_from_json`."""
        described = {"class_name": type(self).__name__, "config": self.get_config()} | configs.ORIGIN
        return json.dumps(described, default=configs.as_json, **kwargs)


def _numbered(names: list[str]) -> list[str]:
    """A layer that gives several outputs names them `layer`, `layer_1`..."""
    return [f"{name}_{count}" if (count := names[:i].count(name)) else name for i, name in enumerate(names)]
