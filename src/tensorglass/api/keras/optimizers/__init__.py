"""Keras's optimizers, and finding one by its name or its config."""

from __future__ import annotations

from typing import Any

from tensorglass.api.keras.optimizers import rules
from tensorglass.api.keras.optimizers.base import Optimizer, TFOptimizer
from tensorglass.api.layers import serialization
from tensorglass.api.train import optimizer as train

_CLASSES = {
    name.lower(): one for name, one in vars(rules).items() if hasattr(one, "_hypers") and name[0] != "_"
}


def deserialize(config: dict[str, Any], custom_objects: Any = None) -> Any:
    """The optimizer that a config stands for."""
    name = config["class_name"]
    known = {name: _CLASSES.get(name.lower())}
    return serialization.deserialize_keras_object(config, known, custom_objects, "optimizer")


def get(identifier: Any) -> Any:
    """The optimizer that a name, a config or one of tf.train's stands for."""
    if isinstance(identifier, (Optimizer, TFOptimizer)):
        return identifier
    if isinstance(identifier, train.Optimizer):
        return TFOptimizer(identifier)
    if not isinstance(identifier, (str, dict)):
        raise ValueError(f"{identifier!r} is not an optimizer")
    return deserialize(
        {"class_name": identifier, "config": {}} if isinstance(identifier, str) else identifier
    )
