"""Every built-in layer, by the name that configs give it."""

from __future__ import annotations

from typing import Any

from tensorglass.api.keras.layers import (
    attention,
    cells,
    core,
    inputs,
    merging,
    noise,
    recurrent,
    shaping,
    wrappers,
)
from tensorglass.api.keras.models import sequential
from tensorglass.api.layers import base, convolutional, core as shared, normalization, op_layers, pooling
from tensorglass.api.layers.serialization import Catalog

_MODULES: list[Any] = [
    attention,
    cells,
    core,
    inputs,
    merging,
    noise,
    recurrent,
    shaping,
    wrappers,
    sequential,
]
_MODULES += [convolutional, shared, normalization, op_layers, pooling]
_LAYERS = [
    one
    for module in _MODULES
    for one in vars(module).values()
    if isinstance(one, type) and issubclass(one, base.Layer)
]
deserialize = Catalog("layer", *_LAYERS, BatchNormalizationV1=normalization.BatchNormalization).deserialize
