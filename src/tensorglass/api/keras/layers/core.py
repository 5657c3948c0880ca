"""Layers that apply one function: activations, Lambda, masking and embedding."""

from __future__ import annotations

import inspect
import types
from collections.abc import Callable
from typing import Any

from tensorglass.api.layers import activations, environment, regularizers, serialization, specs
from tensorglass.api.layers.weighted import ConfiguredLayer
from tensorglass.graph import dtypes, nest
from tensorglass.graph.shapes import TensorShape
from tensorglass.graph.tensor import Tensor
from tensorglass.ops.math import casts, logic, reductions
from tensorglass.ops.nn import activations as nn, embeddings, softmax
from tensorglass.ops.state.variables import variable_creator_scope


class MaskKeepingLayer(ConfiguredLayer):
    """A layer that leaves each step where it is."""

    supports_masking = True


class Activation(MaskKeepingLayer):
    """An activation function, by name or itself."""

    def __init__(self, activation: Any, **kwargs: Any) -> None:
        self._configure(locals())

    def call(self, inputs: Tensor) -> Tensor:
        return self.activation(inputs)


class ReLU(MaskKeepingLayer):
    """x up to `max_value`, with a slope of `negative_slope` below `threshold`."""

    supports_masking = False

    def __init__(
        self, max_value: float | None = None, negative_slope: float = 0, threshold: float = 0, **kwargs: Any
    ) -> None:
        if (max_value or 0) < 0 or negative_slope < 0:
            raise ValueError(f"max_value {max_value} and negative_slope {negative_slope} cannot be negative")
        self._configure(locals())

    def call(self, inputs: Tensor) -> Tensor:
        return activations.relu(inputs, self.negative_slope, self.max_value, self.threshold)


class LeakyReLU(MaskKeepingLayer):
    """x, or alpha * x below zero."""

    def __init__(self, alpha: float = 0.3, **kwargs: Any) -> None:
        self._configure(locals())

    def call(self, inputs: Tensor) -> Tensor:
        return activations.relu(inputs, self.alpha)


class PReLU(MaskKeepingLayer):
    """x, or alpha * x below zero, with alpha learned for each position outside `shared_axes`."""

    def __init__(
        self,
        alpha_initializer: Any = "zeros",
        alpha_regularizer: Any = None,
        alpha_constraint: Any = None,
        shared_axes: Any = None,
        **kwargs: Any,
    ) -> None:
        self._configure(
            locals() | {"shared_axes": None if shared_axes is None else nest.flatten(shared_axes)}
        )

    def build(self, input_shape: Any) -> None:
        axes, shared = range(1, len(input_shape)), self.shared_axes or ()
        shape = [1 if axis in shared else specs.known_size(input_shape, axis) for axis in axes]
        self.alpha = self._weight("alpha", shape)
        self.built = True

    def call(self, inputs: Tensor) -> Tensor:
        return nn.relu(inputs) + -self.alpha * nn.relu(-inputs)


class ELU(MaskKeepingLayer):
    """x, or alpha * (exp(x) - 1) below zero."""

    def __init__(self, alpha: float = 1.0, **kwargs: Any) -> None:
        self._configure(locals())

    def call(self, inputs: Tensor) -> Tensor:
        return activations.elu(inputs, self.alpha)


class ThresholdedReLU(MaskKeepingLayer):
    """x above `theta`, and zero otherwise."""

    def __init__(self, theta: float = 1.0, **kwargs: Any) -> None:
        self._configure(locals())

    def call(self, inputs: Tensor) -> Tensor:
        return inputs * casts.cast(logic.greater(inputs, self.theta), inputs.dtype)


class Softmax(MaskKeepingLayer):
    """Softmax along an axis."""

    def __init__(self, axis: int = -1, **kwargs: Any) -> None:
        self._configure(locals())

    def call(self, inputs: Tensor) -> Tensor:
        return softmax.softmax(inputs, axis=self.axis)


class ActivityRegularization(MaskKeepingLayer):
    """Passes its input on, and adds a penalty on it to the loss."""

    def __init__(self, l1: float = 0.0, l2: float = 0.0, **kwargs: Any) -> None:
        self._configure(locals())
        self.activity_regularizer = regularizers.L1L2(l1, l2)


class Masking(MaskKeepingLayer):
    """Masks, and sets to zero, each step whose features all equal `mask_value`."""

    def __init__(self, mask_value: Any = 0.0, **kwargs: Any) -> None:
        self._configure(locals())

    def compute_mask(self, inputs: Any, mask: Any = None) -> Tensor:
        return reductions.reduce_any(logic.not_equal(inputs, self.mask_value), -1)

    def call(self, inputs: Tensor) -> Tensor:
        is_real = reductions.reduce_any(logic.not_equal(inputs, self.mask_value), -1, True)
        return inputs * casts.cast(is_real, inputs.dtype)


class Embedding(ConfiguredLayer):
    """A learned vector for each integer below `input_dim`. With `mask_zero`, zeros are padding."""

    def __init__(
        self,
        input_dim: int,
        output_dim: int,
        embeddings_initializer: Any = "uniform",
        embeddings_regularizer: Any = None,
        activity_regularizer: Any = None,
        embeddings_constraint: Any = None,
        mask_zero: bool = False,
        input_length: Any = None,
        **kwargs: Any,
    ) -> None:
        kwargs.setdefault("input_shape", nest.flatten(input_length))
        kwargs["dtype"] = kwargs.get("dtype") or environment.settings.floatx
        self._configure(locals())
        self.supports_masking = mask_zero

    def build(self, input_shape: Any) -> None:
        self.embeddings = self._weight("embeddings", (self.input_dim, self.output_dim))
        self.built = True

    def compute_mask(self, inputs: Any, mask: Any = None) -> Tensor | None:
        return logic.not_equal(inputs, 0) if self.mask_zero else None

    def call(self, inputs: Tensor) -> Tensor:
        if inputs.dtype not in (dtypes.int32, dtypes.int64):
            inputs = casts.cast(inputs, dtypes.int32)
        return embeddings.embedding_lookup(self.embeddings, inputs)


class Lambda(ConfiguredLayer):
    """Any function of tensors, called with `arguments` as keywords.

    A config names the function but never holds its code, so loading one takes it from `custom_objects`.
    """

    def __init__(
        self,
        function: Callable[..., Any],
        output_shape: Any = None,
        mask: Any = None,
        arguments: dict[str, Any] | None = None,
        **kwargs: Any,
    ) -> None:
        self._configure(locals() | {"arguments": arguments or {}}, "output_shape")
        self._output_shape, self.supports_masking = output_shape, mask is not None
        self._parameters = inspect.signature(function).parameters.keys()
        self._made: dict[str, Any] = {}

    def call(self, inputs: Any, mask: Any = None, training: Any = None) -> Any:
        implied = {
            key: one for key, one in {"mask": mask, "training": training}.items() if key in self._parameters
        }
        with variable_creator_scope(self._variable_once):
            return self.function(inputs, **self.arguments | implied)

    def _variable_once(self, create: Callable[..., Any], **options: Any) -> Any:
        if options["name"] not in self._made:
            self._made[options["name"]] = environment.track_variable(create(**options))
        return self._made[options["name"]]

    def compute_mask(self, inputs: Any, mask: Any = None) -> Any:
        return self.mask(inputs, mask) if callable(self.mask) else self.mask

    def compute_output_shape(self, input_shape: Any) -> Any:
        if self._output_shape is None:
            return super().compute_output_shape(input_shape)
        if callable(self._output_shape):
            return TensorShape(self._output_shape(input_shape))
        first = input_shape[0] if isinstance(input_shape, list) else input_shape
        return TensorShape([first[0], *self._output_shape])

    def get_config(self) -> dict[str, Any]:
        name = getattr(self.function, "__name__", "<lambda>")
        is_named = isinstance(self.function, types.FunctionType) and name != "<lambda>"
        return self._common_config() | {
            "function": name if is_named else self.name,
            "function_type": "function",
            "module": None,
            "output_shape": None if callable(self._output_shape) else self._output_shape,
            "output_shape_type": "raw",
            "output_shape_module": None,
            "arguments": self.arguments,
        }

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> Lambda:
        known, name = serialization.get_custom_objects(), config["name"]
        key = config["function"] if config["function_type"] == "function" and name not in known else name
        if key not in known:
            raise ValueError(
                f"the Lambda layer {name} needs its function, and code is never run from a file: "
                f"pass custom_objects={{{key!r}: function}}"
            )
        if config.get("mask_type", "raw") != "raw":
            raise ValueError(f"the Lambda layer {name} has a mask function, which a file cannot supply")
        shape = config.get("output_shape") if config.get("output_shape_type") == "raw" else None
        common = {
            one: config[one] for one in ("name", "trainable", "dtype", "batch_input_shape") if one in config
        }
        return cls(known[key], shape, config.get("mask"), config.get("arguments"), **common)


class AddLoss(ConfiguredLayer):
    """Adds its input to the model's losses."""

    def __init__(self, unconditional: bool = False, **kwargs: Any) -> None:
        self._configure(locals())

    def call(self, inputs: Tensor) -> Tensor:
        self.add_loss(inputs)
        return inputs


class AddMetric(ConfiguredLayer):
    """Has the model report its input."""

    def __init__(self, aggregation: str | None = None, metric_name: str | None = None, **kwargs: Any) -> None:
        self._configure(locals())

    def call(self, inputs: Tensor) -> Tensor:
        self.add_metric(inputs, self.aggregation, self.metric_name)
        return inputs
