"""Metric: a layer whose weights accumulate a statistic."""

from __future__ import annotations

import functools
from typing import Any

import numpy as np

from tensorglass.api.keras import losses
from tensorglass.api.layers import environment
from tensorglass.api.layers.base import Layer
from tensorglass.graph import defaults
from tensorglass.graph.conversion import convert_to_tensor
from tensorglass.graph.tensor import Tensor
from tensorglass.ops import core
from tensorglass.ops.array import filling
from tensorglass.ops.math import casts


def _as_update(update_state: Any) -> Any:
    """In a graph, `update_state` gives one op for all that it assigns, and lists that among the updates."""

    @functools.wraps(update_state)
    def update(metric: Metric, *args: Any, **kwargs: Any) -> Any:
        if defaults.executing_eagerly():
            return update_state(metric, *args, **kwargs)
        graph, before = defaults.get_default_graph(), list(metric._updates)
        count, result = graph.version, update_state(metric, *args, **kwargs)
        step = core.group(*environment.writes_since(graph, count), *([] if result is None else [result]))
        metric._updates = [*before, step]
        return step

    return update


class Metric(Layer):
    """The base class. A subclass has weights for its state, and defines `update_state` and `result`."""

    stateful = True

    def __init_subclass__(cls) -> None:
        if "update_state" in vars(cls):
            cls.update_state = _as_update(cls.update_state)  # type: ignore[method-assign]

    def __init__(self, name: str | None = None, dtype: Any = None, **kwargs: Any) -> None:
        super().__init__(name=name, dtype=dtype or environment.settings.floatx, **kwargs)
        self.built = True

    def add_weight(  # type: ignore[override]
        self,
        name: str,
        shape: Any = (),
        aggregation: Any = None,
        synchronization: Any = None,
        initializer: Any = None,
        dtype: Any = None,
    ) -> Any:
        return super().add_weight(name, shape, dtype, initializer, trainable=False, collections=[])

    def update_state(self, *args: Any, **kwargs: Any) -> Any:
        """Take in a batch."""
        raise NotImplementedError(f"{type(self).__name__} must define update_state")

    def result(self) -> Any:
        """The value so far."""
        raise NotImplementedError(f"{type(self).__name__} must define result")

    def reset_states(self) -> None:
        environment.batch_set_value([(weight, np.zeros(weight.dims)) for weight in self.weights])

    def __call__(self, *args: Any, **kwargs: Any) -> Tensor:
        """Take in a batch, and give the value after it."""
        with defaults.control_dependencies([self.update_state(*args, **kwargs)]):
            value = core.identity(self.result())
        value._metric_obj = self
        return value

    def _float(self, values: Any) -> Tensor:
        return casts.cast(convert_to_tensor(values), self.dtype)

    def _spread_weights(self, weights: Any, values: Tensor) -> Tensor:
        return losses.weighted(filling.ones_like(values), weights)

    def _accumulate(self, *pairs: tuple[Any, Tensor]) -> Any:
        return [variable.assign_add(amount, read_value=False) for variable, amount in pairs][-1]

    def get_config(self) -> dict[str, Any]:
        return {"name": self.name, "dtype": self.dtype} | getattr(self, "_options", {})


def copy_of(metric: Any) -> Any:
    """Each output needs a state of its own."""
    return type(metric).from_config(metric.get_config()) if isinstance(metric, Metric) else metric
