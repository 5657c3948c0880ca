"""What dense, convolutional and recurrent layers share: named weights, then a bias and an activation."""

from __future__ import annotations

import copy
from typing import TYPE_CHECKING, Any

from tensorglass.api.layers import activations, constraints, initializers, regularizers
from tensorglass.api.layers.base import Layer
from tensorglass.graph.graph import Graph
from tensorglass.graph.tensor import Tensor
from tensorglass.ops.nn import bias

_LOOKUPS = {
    "initializer": initializers.get,
    "regularizer": regularizers.get,
    "constraint": constraints.get,
    "activation": activations.get,
}


class ConfiguredLayer(Layer):
    """A layer that keeps each of its constructor's arguments as an attribute, with names looked up."""

    def _configure(self, arguments: dict[str, Any], *omitted: str) -> None:
        """Initialize the layer from its constructor's `locals()`."""
        arguments = {
            key: value for key, value in arguments.items() if key not in ("self", "__class__", *omitted)
        }
        common = {key: arguments.pop(key) for key in ("trainable", "name") if key in arguments}
        super().__init__(**common, **arguments.pop("kwargs", {}))
        for key, value in arguments.items():
            lookup = _LOOKUPS.get(key.rpartition("_")[2])
            setattr(self, key, lookup(value) if lookup else value)

    if TYPE_CHECKING:

        def __getattr__(self, name: str) -> Any: ...

    def _weight(self, name: str, shape: Any, role: str | None = None, **options: Any) -> Any:
        """Add a weight, with the initializer, regularizer and constraint that were given for its role."""
        for part in ("initializer", "regularizer", "constraint"):
            options.setdefault(part, getattr(self, f"{role or name}_{part}", None))
        return self.add_weight(name, shape, **options)

    def _shape_by_twin(self, input_shape: Any) -> Any:
        """`compute_output_shape`, by a copy in a graph of its own, so that no nodes or weights are left."""
        with Graph().as_default():
            twin = copy.copy(self)
            vars(twin).update(
                {key: [] for key, value in vars(self).items() if key[0] == "_" and type(value) is list}
            )
            vars(twin).update(built=False, _initial_weights=None, _scope=None, _reuse=None)
            return Layer.compute_output_shape(twin, input_shape)

    def _add_bias(self, size: int) -> None:
        self.bias = self._weight("bias", [size]) if self.use_bias else None

    def _finish(self, outputs: Tensor, data_format: str | None = None) -> Tensor:
        return self.activation(
            outputs if self.bias is None else bias.bias_add(outputs, self.bias, data_format)
        )
