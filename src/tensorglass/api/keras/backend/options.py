"""Keras's defaults for the whole process: the dtype, the epsilon and the layout of images."""

from __future__ import annotations

from typing import Any

import numpy as np

from tensorglass.api.layers import specs
from tensorglass.api.layers.environment import settings


def backend() -> str:
    """The name of the backend."""
    return "tensorflow"


def floatx() -> str:
    """The default dtype."""
    return settings.floatx


def set_floatx(value: str) -> None:
    """Set the default dtype."""
    settings.floatx = specs.one_of(value, "floatx", "float16", "float32", "float64")


def epsilon() -> float:
    """What keeps divisions and logarithms finite."""
    return settings.epsilon


def set_epsilon(value: float) -> None:
    """Set what `epsilon` gives."""
    settings.epsilon = value


def image_data_format() -> str:
    """Where images have their channels, unless a layer is told."""
    return settings.image_data_format


def set_image_data_format(data_format: str) -> None:
    """Either "channels_last" or "channels_first"."""
    settings.image_data_format = specs.data_format(data_format)


def manual_variable_initialization(value: bool) -> None:
    """If true, `get_session` initializes no variables."""
    settings.initializes_variables = not value


def cast_to_floatx(x: Any) -> np.ndarray:
    """An array of the default dtype."""
    return np.asarray(x, settings.floatx)
