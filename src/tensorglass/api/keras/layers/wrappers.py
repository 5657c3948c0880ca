"""Layers that apply another layer in a new way."""

from __future__ import annotations

from typing import Any

from tensorglass.api.keras.backend import tensors
from tensorglass.api.keras.layers.cells import layer_from
from tensorglass.api.keras.layers.recurrent import TakesStates
from tensorglass.api.layers import base, serialization
from tensorglass.api.layers.weighted import ConfiguredLayer
from tensorglass.graph import defaults, nest
from tensorglass.graph.shapes import TensorShape
from tensorglass.graph.tensor import Tensor
from tensorglass.ops.array import shaping

_MERGES = {
    "concat": lambda a, b: tensors.concatenate([a, b]),
    "sum": lambda a, b: a + b,
    "mul": lambda a, b: a * b,
    "ave": lambda a, b: (a + b) / 2,
    None: lambda a, b: [a, b],
}


def _build(layer: Any, input_shape: Any, dtype: Any) -> None:
    if not layer.built:
        layer._dtype = layer.dtype or dtype
        layer.build(input_shape)
        layer.built = True


class Wrapper(ConfiguredLayer):
    """The base class, which keeps the other as `layer`."""

    def __init__(self, layer: Any, **kwargs: Any) -> None:
        self._configure(locals())

    def build(self, input_shape: Any = None) -> None:
        _build(self.layer, input_shape, self.dtype)
        self.built = True

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> Any:
        return cls(
            **config | {key: layer_from(config[key]) for key in ("layer", "backward_layer") if key in config}
        )


def _reshaped(tensor: Any, leading: list[Any], start: int) -> Tensor:
    """With other axes in place of the first `start`."""
    rest = tensor.dims[start:]
    if None in rest:
        shape = shaping.shape(tensor)
        rest = [shape[start + axis] if size is None else size for axis, size in enumerate(rest)]
    return shaping.reshape(tensor, [*leading, *rest])


class TimeDistributed(Wrapper):
    """Applies a layer to each step of a sequence."""

    supports_masking = True

    def build(self, input_shape: Any = None) -> None:
        shape = TensorShape(input_shape).with_rank_at_least(3)
        super().build(TensorShape([None]).concatenate(shape[2:]))

    def call(self, inputs: Any, training: Any = None, mask: Any = None) -> Tensor:
        steps, folded = inputs.dims[1] or shaping.shape(inputs)[1], _reshaped(inputs, [-1], 2)
        options = (
            {"mask": _reshaped(mask, [-1], 2)} if mask is not None and base.takes(self.layer, "mask") else {}
        )
        inner = self.layer(folded, **options)
        outputs = _reshaped(inner, [-1, steps], 1)
        outputs.set_shape(inputs.shape[:2].concatenate(outputs.shape[2:]))
        if (own := base.mask_of(inner)) is not None or mask is not None:
            outputs._keras_mask = _reshaped(own, [-1, steps], 1) if own is not None else _whole_steps(mask)  # type: ignore[attr-defined]
        return outputs

    def compute_mask(self, inputs: Any, mask: Any = None) -> None:
        """`call` has set it."""


def _whole_steps(mask: Any) -> Tensor:
    return mask if len(mask.dims) == 2 else tensors.any(mask, list(range(2, len(mask.dims))))


class Bidirectional(TakesStates, Wrapper):
    """Runs a recurrent layer each way, and merges the two outputs: "concat", "sum", "mul", "ave" or None."""

    def __init__(
        self,
        layer: Any,
        merge_mode: str | None = "concat",
        weights: Any = None,
        backward_layer: Any = None,
        **kwargs: Any,
    ) -> None:
        if merge_mode not in _MERGES:
            raise ValueError(f"merge_mode must be one of {list(_MERGES)}, not {merge_mode!r}")
        config = layer.get_config()
        self._layer_configs = {"layer": serialization.serialize_keras_object(layer)}
        if backward_layer is not None:
            self._layer_configs["backward_layer"] = serialization.serialize_keras_object(backward_layer)
        with serialization.custom_object_scope({type(layer.cell).__name__: type(layer.cell)}):
            self.forward_layer = type(layer).from_config(config)
            self.backward_layer = backward_layer or type(layer).from_config(
                config | {"go_backwards": not layer.go_backwards}
            )
        if self.forward_layer.go_backwards == self.backward_layer.go_backwards:
            raise ValueError("the two layers must go in opposite directions")
        for prefix, one in (("forward", self.forward_layer), ("backward", self.backward_layer)):
            one._name, one.zero_output_for_mask = f"{prefix}_{one.name}", one.return_sequences
        super().__init__(layer, weights=weights, **kwargs)
        self.merge_mode, self.stateful = merge_mode, layer.stateful
        self.return_sequences, self.return_state = layer.return_sequences, layer.return_state

    def _sublayers(self) -> list[Any]:
        return [self.forward_layer, self.backward_layer]

    def build(self, input_shape: Any = None) -> None:
        for layer in self._sublayers():
            with defaults.name_scope(layer.name):
                _build(layer, input_shape, self.dtype)
        self.built = True

    def call(self, inputs: Any, training: Any = None, mask: Any = None) -> Any:
        sequence, states, constants = self._parts(inputs)
        halves = states[: len(states) // 2], states[len(states) // 2 :]
        forward, backward = (
            nest.flatten(layer(sequence, own or None, constants or None, mask=nest.flatten(mask)[0]))
            for layer, own in zip(self._sublayers(), halves)
        )
        merged = _MERGES[self.merge_mode](
            forward[0], tensors.reverse(backward[0], 1) if self.return_sequences else backward[0]
        )
        return [*nest.flatten(merged), *forward[1:], *backward[1:]] if self.return_state else merged

    def compute_mask(self, inputs: Any, mask: Any = None) -> Any:
        return [nest.flatten(mask)[0]] * (1 if self.merge_mode else 2) if self.return_sequences else None

    def reset_states(self) -> None:
        for layer in self._sublayers():
            layer.reset_states()

    def get_config(self) -> dict[str, Any]:
        return self._common_config() | self._layer_configs | {"merge_mode": self.merge_mode}
