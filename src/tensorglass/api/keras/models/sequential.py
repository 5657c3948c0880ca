"""Sequential: a model that is a list of layers."""

from __future__ import annotations

from typing import Any

from tensorglass.api.keras.layers.inputs import Input, InputLayer
from tensorglass.api.keras.models.model import Model
from tensorglass.api.layers import base, history, serialization
from tensorglass.api.layers.base import Layer
from tensorglass.graph import nest


def _declared_input(layer: Any) -> tuple[Any, Any]:
    """The shape and dtype that a layer, or the first within a model, says that its input has."""
    while (
        isinstance(layer, Model) and layer._sublayers() and (layer._topology or isinstance(layer, Sequential))
    ):
        layer = layer._sublayers()[0]
    return getattr(layer, "_batch_input_shape", None), layer.dtype


class Sequential(Model):
    """Each layer is called on the output of the one before.

    If the first knows its input's shape, each is built as it is added. Otherwise the first call does it.
    """

    def __init__(self, layers: Any = None, name: str | None = None) -> None:
        super().__init__(name=name)
        self._layers: list[Any] = []
        self._build_input_shape: Any = None
        for layer in nest.flatten(layers or []):
            self.add(layer)

    @property
    def layers(self) -> list[Any]:
        return [layer for layer in self._sublayers() if not isinstance(layer, InputLayer)]

    def add(self, layer: Any) -> None:
        """Put a layer at the end."""
        if history.is_recorded(layer) and isinstance(history.node_of(layer).layer, InputLayer):
            layer = history.node_of(layer).layer
        if not isinstance(layer, Layer):
            raise TypeError(f"a Sequential model is made of layers, not {layer!r}")
        if isinstance(layer, InputLayer):
            self._connect(layer.output, layer.output)
            return
        shape, dtype = _declared_input(layer)
        if shape is not None and not self._layers and not self._is_graph_network:
            self.add(Input(batch_shape=shape, dtype=dtype, name=f"{layer.name}_input"))
        if self._is_graph_network:
            if nest.is_nested(output := layer(self.outputs[0])) and len(output) != 1:
                raise ValueError(
                    f"each layer of a Sequential model has one output, but {layer.name} has more"
                )
            self._connect(self.inputs, output, self._topology.extras)
        self._layers.append(layer)
        self.built = self._is_graph_network

    def pop(self) -> None:
        """Remove the last layer."""
        if not self._layers:
            raise TypeError("the model has no layers")
        self._layers.pop()
        if self._is_graph_network:
            self._connect(self.inputs, history.node_of(self.outputs[0]).input_tensors)

    @base.default
    def build(self, input_shape: Any = None) -> None:
        if not self._is_graph_network:
            if input_shape is None:
                raise ValueError("this model's first layer has no input shape, so `build` needs one")
            self._build_input_shape = tuple(input_shape)
        super().build(input_shape)

    def call(self, inputs: Any, training: Any = None, mask: Any = None) -> Any:
        if self._is_graph_network:
            return super().call(inputs, training, mask)
        if mask is not None and not nest.is_nested(inputs):
            inputs._keras_mask = mask
        for layer in self._layers:
            inputs = layer(inputs)
        return inputs

    def _trace(self, inputs: Any) -> None:
        super()._trace(inputs)
        if len(self.inputs) == 1:
            self._build_input_shape = self.inputs[0].dims

    def predict_proba(self, x: Any, batch_size: int = 32, verbose: int = 0) -> Any:
        """The same as `predict`."""
        return self.predict(x, batch_size, verbose)

    def predict_classes(self, x: Any, batch_size: int = 32, verbose: int = 0) -> Any:
        """The most likely class of each example."""
        scores = self.predict(x, batch_size, verbose)
        return scores.argmax(-1) if scores.shape[-1] > 1 else (scores > 0.5).astype("int32")

    def get_config(self) -> dict[str, Any]:
        layers = [serialization.serialize_keras_object(layer) for layer in self._layers]
        if self._is_graph_network and layers and _declared_input(self._layers[0])[0] is None:
            layers.insert(0, serialization.serialize_keras_object(self._topology.layers[0]))
        shape = {"build_input_shape": self._build_input_shape} if self._build_input_shape else {}
        return {"name": self.name, "layers": layers} | shape

    @classmethod
    def from_config(cls, config: Any, custom_objects: Any = None) -> Sequential:
        from tensorglass.api.keras.layers.catalog import deserialize  # it lists the models too

        config = config if isinstance(config, dict) else {"layers": config}  # as early versions wrote it
        model = cls(name=config.get("name"))
        for layer in config["layers"]:
            model.add(deserialize(layer, custom_objects))
        if not model.built and config.get("build_input_shape"):
            model.build(config["build_input_shape"])
        return model
