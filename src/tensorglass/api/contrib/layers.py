"""contrib.layers and slim: the shared layers, followed by a normalizer and an activation, under arg_scope."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import Any

from tensorglass.api.contrib import variables, weights
from tensorglass.api.contrib.arg_scopes import add_arg_scope
from tensorglass.api.contrib.layer_scopes import (
    collect_named_outputs,
    collections_for,
    finished,
    last_dimension,
    layer_scope,
)
from tensorglass.api.layers import functional, specs
from tensorglass.api.variables import initializers, scopes
from tensorglass.graph import defaults, dtypes
from tensorglass.graph.conversion import convert_to_tensor
from tensorglass.graph.tensor import Tensor, TensorLike
from tensorglass.ops.array import filling, joining, shaping
from tensorglass.ops.math import arithmetic, casts, reductions
from tensorglass.ops.nn import activations, bias, embeddings, filtering, softmax as nn_softmax

_XAVIER, _ZEROS = weights.xavier_initializer(), initializers.Zeros()


def _data_format(layout: str | None) -> str:
    if layout not in (None, "NWC", "NCW", "NHWC", "NCHW", "NDHWC", "NCDHW"):
        raise ValueError(f"there is no data format {layout!r}")
    return "channels_first" if layout and layout[1] == "C" else "channels_last"


def _weighted(kind: Any, default_name: str, given: dict[str, Any], **arguments: Any) -> Tensor:
    """Apply a layer with weights, given the `locals()` of its function. A normalizer replaces the bias."""
    with layer_scope(
        given["scope"], default_name, given["inputs"], given["reuse"], given["variables_collections"]
    ) as scope:
        inputs = convert_to_tensor(given["inputs"])
        if "depthwise_initializer" not in arguments:
            arguments.update(
                kernel_initializer=given["weights_initializer"],
                kernel_regularizer=given["weights_regularizer"],
            )
        layer = kind(
            use_bias=not given["normalizer_fn"] and given["biases_initializer"] is not None,
            bias_initializer=given["biases_initializer"],
            bias_regularizer=given["biases_regularizer"],
            trainable=given["trainable"],
            name=scope.name,
            dtype=inputs.dtype,
            _scope=scope,
            _reuse=given["reuse"],
            **arguments,
        )
        return _normalized(layer(inputs), given, scope)


def _biased(outputs: Tensor, size: int, given: dict[str, Any]) -> Tensor:
    """Adds a new variable of biases, unless a normalizer stands in for them or they have no initializer."""
    initializer, regularizer = given["biases_initializer"], given["biases_regularizer"]
    if given["normalizer_fn"] is not None or initializer is None:
        return outputs
    biases = scopes.get_variable(
        "biases", [size], outputs.dtype, initializer, regularizer, given["trainable"]
    )
    return bias.bias_add(outputs, biases, given.get("data_format"))


def _normalized(outputs: Tensor, given: dict[str, Any], scope: scopes.VariableScope) -> Tensor:
    if given["normalizer_fn"] is not None:
        outputs = given["normalizer_fn"](outputs, **given["normalizer_params"] or {})
    return finished(outputs, given["activation_fn"], given["outputs_collections"], scope.name)


def _window(given: dict[str, Any]) -> dict[str, Any]:
    return {
        "filters": given["num_outputs"],
        "kernel_size": given["kernel_size"],
        "strides": given["stride"],
        "padding": given["padding"],
        "data_format": _data_format(given["data_format"]),
    }


@add_arg_scope
def fully_connected(
    inputs: TensorLike,
    num_outputs: int,
    activation_fn: Any = activations.relu,
    normalizer_fn: Any = None,
    normalizer_params: dict[str, Any] | None = None,
    weights_initializer: Any = _XAVIER,
    weights_regularizer: Any = None,
    biases_initializer: Any = _ZEROS,
    biases_regularizer: Any = None,
    reuse: Any = None,
    variables_collections: Any = None,
    outputs_collections: Any = None,
    trainable: bool = True,
    scope: Any = None,
) -> Tensor:
    """A dense layer, by default with a ReLU."""
    return _weighted(functional.Dense, "fully_connected", locals(), units=num_outputs)


linear = functools.partial(fully_connected, activation_fn=None)
relu = functools.partial(fully_connected, activation_fn=activations.relu)
relu6 = functools.partial(fully_connected, activation_fn=activations.relu6)


def _convolution(spatial_rank: int | None) -> Callable[..., Tensor]:
    """arg_scope tells functions apart, so each rank needs one of its own."""

    def convolution(
        inputs: TensorLike,
        num_outputs: int,
        kernel_size: Any,
        stride: Any = 1,
        padding: str = "SAME",
        data_format: str | None = None,
        rate: Any = 1,
        activation_fn: Any = activations.relu,
        normalizer_fn: Any = None,
        normalizer_params: dict[str, Any] | None = None,
        weights_initializer: Any = _XAVIER,
        weights_regularizer: Any = None,
        biases_initializer: Any = _ZEROS,
        biases_regularizer: Any = None,
        reuse: Any = None,
        variables_collections: Any = None,
        outputs_collections: Any = None,
        trainable: bool = True,
        scope: Any = None,
    ) -> Tensor:
        """A convolution, by default with a ReLU."""
        given, rank = locals(), len(inputs.shape) - 2
        if rank not in ((spatial_rank,) if spatial_rank else (1, 2, 3)):
            raise ValueError(f"this convolution cannot take an input of shape {inputs.shape}")
        kind = (functional.Conv1D, functional.Conv2D, functional.Conv3D)[rank - 1]
        return _weighted(kind, "Conv", given, dilation_rate=rate, **_window(given))

    # `repeat` and `stack` name their scopes, and so the variables, after the function.
    convolution.__name__ += f"{spatial_rank}d" if spatial_rank else ""
    return add_arg_scope(convolution)


convolution = _convolution(None)
convolution1d = _convolution(1)
convolution2d = _convolution(2)
convolution3d = _convolution(3)


@add_arg_scope
def convolution2d_transpose(
    inputs: TensorLike,
    num_outputs: int,
    kernel_size: Any,
    stride: Any = 1,
    padding: str = "SAME",
    data_format: str = "NHWC",
    activation_fn: Any = activations.relu,
    normalizer_fn: Any = None,
    normalizer_params: dict[str, Any] | None = None,
    weights_initializer: Any = _XAVIER,
    weights_regularizer: Any = None,
    biases_initializer: Any = _ZEROS,
    biases_regularizer: Any = None,
    reuse: Any = None,
    variables_collections: Any = None,
    outputs_collections: Any = None,
    trainable: bool = True,
    scope: Any = None,
) -> Tensor:
    """A transposed convolution over images, by default with a ReLU."""
    return _weighted(functional.Conv2DTranspose, "Conv2d_transpose", locals(), **_window(locals()))


@add_arg_scope
def convolution3d_transpose(
    inputs: TensorLike,
    num_outputs: int,
    kernel_size: Any,
    stride: Any = 1,
    padding: str = "SAME",
    data_format: str = "NDHWC",
    activation_fn: Any = activations.relu,
    normalizer_fn: Any = None,
    normalizer_params: dict[str, Any] | None = None,
    weights_initializer: Any = _XAVIER,
    weights_regularizer: Any = None,
    biases_initializer: Any = _ZEROS,
    biases_regularizer: Any = None,
    reuse: Any = None,
    variables_collections: Any = None,
    outputs_collections: Any = None,
    trainable: bool = True,
    scope: Any = None,
) -> Tensor:
    """A transposed convolution over volumes, by default with a ReLU."""
    return _weighted(functional.Conv3DTranspose, "Conv3d_transpose", locals(), **_window(locals()))


@add_arg_scope
def separable_convolution2d(
    inputs: TensorLike,
    num_outputs: int | None,
    kernel_size: Any,
    depth_multiplier: int = 1,
    stride: Any = 1,
    padding: str = "SAME",
    data_format: str = "NHWC",
    rate: Any = 1,
    activation_fn: Any = activations.relu,
    normalizer_fn: Any = None,
    normalizer_params: dict[str, Any] | None = None,
    weights_initializer: Any = _XAVIER,
    pointwise_initializer: Any = None,
    weights_regularizer: Any = None,
    biases_initializer: Any = _ZEROS,
    biases_regularizer: Any = None,
    reuse: Any = None,
    variables_collections: Any = None,
    outputs_collections: Any = None,
    trainable: bool = True,
    scope: Any = None,
) -> Tensor:
    """A depthwise convolution and then, unless `num_outputs` is None, a pointwise one."""
    given = dict(locals())
    if num_outputs is not None:
        return _weighted(
            functional.SeparableConv2D,
            "SeparableConv2d",
            given,
            dilation_rate=rate,
            depth_multiplier=depth_multiplier,
            depthwise_initializer=weights_initializer,
            pointwise_initializer=pointwise_initializer or weights_initializer,
            depthwise_regularizer=weights_regularizer,
            pointwise_regularizer=weights_regularizer,
            **_window(given),
        )
    with layer_scope(scope, "SeparableConv2d", inputs, reuse, variables_collections) as opened:
        inputs = convert_to_tensor(inputs)
        channels, dtype = specs.known_size(inputs.shape, data_format.index("C")), inputs.dtype.base_dtype
        shape = [*specs.per_axis(kernel_size, 2, "kernel_size"), channels, depth_multiplier]
        kernel = scopes.get_variable(
            "depthwise_weights", shape, dtype, weights_initializer, weights_regularizer, trainable
        )
        strides = specs.arranged(_data_format(data_format), 1, specs.per_axis(stride, 2, "stride"), 1)
        outputs = filtering.depthwise_conv2d(
            inputs, kernel, strides, padding, specs.per_axis(rate, 2, "rate"), data_format=data_format
        )
        return _normalized(_biased(outputs, channels * depth_multiplier, given), given, opened)


@add_arg_scope
def convolution2d_in_plane(
    inputs: Tensor,
    kernel_size: Any,
    stride: Any = 1,
    padding: str = "SAME",
    activation_fn: Any = activations.relu,
    normalizer_fn: Any = None,
    normalizer_params: Any = None,
    weights_initializer: Any = _XAVIER,
    weights_regularizer: Any = None,
    biases_initializer: Any = _ZEROS,
    biases_regularizer: Any = None,
    reuse: Any = None,
    variables_collections: Any = None,
    outputs_collections: Any = None,
    trainable: bool = True,
    scope: Any = None,
) -> Tensor:
    """One filter, applied to each channel alone."""
    given = dict(locals())
    with layer_scope(scope, "ConvInPlane", inputs, reuse, variables_collections) as opened:
        channels, dtype = last_dimension(inputs.shape, 4), inputs.dtype.base_dtype
        shape = [*specs.per_axis(kernel_size, 2, "kernel_size"), 1, 1]
        kernel = scopes.get_variable(
            "weights", shape, dtype, weights_initializer, weights_regularizer, trainable
        )
        strides = [1, *specs.per_axis(stride, 2, "stride"), 1]
        outputs = filtering.depthwise_conv2d(
            inputs, joining.tile(kernel, [1, 1, channels, 1]), strides, padding
        )
        return _normalized(_biased(outputs, channels, given), given, opened)


@add_arg_scope
def bias_add(
    inputs: TensorLike,
    activation_fn: Any = None,
    initializer: Any = _ZEROS,
    regularizer: Any = None,
    reuse: Any = None,
    variables_collections: Any = None,
    outputs_collections: Any = None,
    trainable: bool = True,
    data_format: str = "NHWC",
    scope: Any = None,
) -> Tensor:
    """Add a new or reused bias to each channel."""
    with scopes.variable_scope(scope, "BiasAdd", [inputs], reuse=reuse) as opened:
        inputs = convert_to_tensor(inputs)
        size = specs.known_size(inputs.shape, 1 if data_format == "NCHW" else -1)
        keys = collections_for(variables_collections, "biases")
        biases = variables.model_variable(
            "biases", [size], inputs.dtype, initializer, regularizer, trainable, keys
        )
        return finished(
            bias.bias_add(inputs, biases, data_format), activation_fn, outputs_collections, opened.name
        )


def _pooling(kind: Any, default_name: str, layout: str) -> Callable[..., Tensor]:
    @add_arg_scope
    def pool(
        inputs: TensorLike,
        kernel_size: Any,
        stride: Any = 2,
        padding: str = "VALID",
        data_format: str = layout,
        outputs_collections: Any = None,
        scope: str | None = None,
    ) -> Tensor:
        """The maximum or the mean of each window."""
        with defaults.name_scope(scope, default_name, [inputs]) as name:
            inputs = convert_to_tensor(inputs)
            layer = kind(kernel_size, stride, padding, _data_format(data_format), _scope=name)
            return collect_named_outputs(outputs_collections, name, layer(inputs))

    return pool


max_pool2d = _pooling(functional.MaxPooling2D, "MaxPool2D", "NHWC")
max_pool3d = _pooling(functional.MaxPooling3D, "MaxPool3D", "NDHWC")
avg_pool2d = _pooling(functional.AveragePooling2D, "AvgPool2D", "NHWC")
avg_pool3d = _pooling(functional.AveragePooling3D, "AvgPool3D", "NDHWC")


@add_arg_scope
def dropout(
    inputs: TensorLike,
    keep_prob: Any = 0.5,
    noise_shape: Any = None,
    is_training: Any = True,
    outputs_collections: Any = None,
    scope: Any = None,
    seed: int | None = None,
) -> Tensor:
    """In training, keep a fraction `keep_prob` of the inputs and scale them up."""
    with scopes.variable_scope(scope, "Dropout", [inputs]) as opened:
        inputs = convert_to_tensor(inputs)
        layer = functional.Dropout(1 - keep_prob, noise_shape, seed, opened.name, _scope=opened)
        return collect_named_outputs(outputs_collections, opened.name, layer(inputs, training=is_training))


@add_arg_scope
def flatten(inputs: TensorLike, outputs_collections: Any = None, scope: str | None = None) -> Tensor:
    """Make each example a vector."""
    with defaults.name_scope(scope, "Flatten", [inputs]) as name:
        return collect_named_outputs(outputs_collections, name, functional.flatten(convert_to_tensor(inputs)))


@add_arg_scope
def one_hot_encoding(
    labels: TensorLike,
    num_classes: Any,
    on_value: Any = 1.0,
    off_value: Any = 0.0,
    outputs_collections: Any = None,
    scope: str | None = None,
) -> Tensor:
    """A row of `num_classes` for each label, with `on_value` in the label's place."""
    with defaults.name_scope(scope, "OneHotEncoding", [labels, num_classes]) as name:
        labels = convert_to_tensor(labels)
        labels = casts.to_int64(labels) if labels.dtype is dtypes.int32 else labels
        return collect_named_outputs(
            outputs_collections, name, filling.one_hot(labels, num_classes, on_value, off_value)
        )


@add_arg_scope
def softmax(logits: Tensor, scope: Any = None) -> Tensor:
    """Softmax over the last axis."""
    with scopes.variable_scope(scope, "softmax", [logits]):
        rows = nn_softmax.softmax(shaping.reshape(logits, [-1, last_dimension(logits.shape, 2)]))
        predictions = shaping.reshape(rows, shaping.shape(logits))
        predictions.set_shape(logits.shape)
        return predictions


@add_arg_scope
def maxout(inputs: TensorLike, num_units: int, axis: int = -1, scope: Any = None) -> Tensor:
    """Split an axis into `num_units` groups and keep each group's maximum (Goodfellow et al., 2013)."""
    with scopes.variable_scope(scope, "MaxOut", [inputs]):
        inputs = convert_to_tensor(inputs)
        shape, channels = inputs.shape.as_list(), specs.known_size(inputs.shape, axis)
        if channels % num_units:
            raise ValueError(f"{channels} channels cannot be split into {num_units} groups")
        shape = [shaping.shape(inputs)[index] if size is None else size for index, size in enumerate(shape)]
        shape[axis] = num_units
        return reductions.reduce_max(shaping.reshape(inputs, [*shape, channels // num_units]), -1)


def unit_norm(inputs: Tensor, dim: int, epsilon: float = 1e-7, scope: Any = None) -> Tensor:
    """Scale to length 1 along an axis."""
    with scopes.variable_scope(scope, "UnitNorm", [inputs]):
        return inputs / arithmetic.sqrt(epsilon + reductions.reduce_sum(arithmetic.square(inputs), dim, True))


def embed_sequence(
    ids: TensorLike,
    vocab_size: int | None = None,
    embed_dim: int | None = None,
    unique: bool = False,
    initializer: Any = None,
    regularizer: Any = None,
    trainable: bool = True,
    scope: Any = None,
    reuse: Any = None,
) -> Tensor:
    """Look ids up in a new or reused table. `unique` does not change the result."""
    with scopes.variable_scope(scope, "EmbedSequence", [ids], reuse=reuse):
        table = variables.model_variable(
            "embeddings", [vocab_size, embed_dim], "float32", initializer, regularizer, trainable
        )
        return embeddings.embedding_lookup(table, ids)


def _in_series(
    inputs: TensorLike, layer: Any, calls: Sequence[Sequence[Any]], default: str, kwargs: dict[str, Any]
) -> Tensor:
    scope = kwargs.pop("scope", None)
    with scopes.variable_scope(scope, default, [inputs]):
        outputs = convert_to_tensor(inputs)
        prefix = scope or getattr(getattr(layer, "func", layer), "__name__", default.lower())
        for number, args in enumerate(calls, 1):
            outputs = layer(outputs, *args, scope=f"{prefix}_{number}", **kwargs)
        return outputs


def repeat(inputs: TensorLike, repetitions: int, layer: Any, *args: Any, **kwargs: Any) -> Tensor:
    """Apply a layer several times in series, under scopes `name_1`, `name_2`..."""
    return _in_series(inputs, layer, [args] * repetitions, "Repeat", kwargs)


def stack(inputs: TensorLike, layer: Any, stack_args: Sequence[Any], **kwargs: Any) -> Tensor:
    """Apply a layer in series, once with each of `stack_args`."""
    calls = [args if isinstance(args, (list, tuple)) else [args] for args in stack_args]
    return _in_series(inputs, layer, calls, "Stack", kwargs)
