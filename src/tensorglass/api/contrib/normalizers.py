"""contrib.layers' normalizers: over the batch, the layer, the instance, or a group of channels."""

from __future__ import annotations

from typing import Any

from tensorglass.api.contrib import variables
from tensorglass.api.contrib.arg_scopes import add_arg_scope
from tensorglass.api.contrib.layer_scopes import collections_for, finished, layer_scope
from tensorglass.api.layers import environment, functional, specs
from tensorglass.api.layers.normalization import known_flag
from tensorglass.api.train.averages import assign_moving_average
from tensorglass.api.variables import initializers, scopes
from tensorglass.graph import defaults, dims, dtypes
from tensorglass.graph.conversion import constant, convert_to_tensor
from tensorglass.graph.keys import GraphKeys
from tensorglass.graph.tensor import Tensor, TensorLike
from tensorglass.ops import core
from tensorglass.ops.array import shaping
from tensorglass.ops.nn import batch_norm as fused_ops, normalization

_STARTS = {
    "beta": initializers.Zeros(),
    "gamma": initializers.Ones(),
    "moving_mean": initializers.Zeros(),
    "moving_variance": initializers.Ones(),
}


def _parameter(role: str, shape: Any, dtype: Any, given: dict[str, Any]) -> Any:
    """One of a normalizer's variables, from the `locals()` of its function. None if it is switched off."""
    if not {"beta": given["center"], "gamma": given["scale"]}.get(role, True):
        return None
    initializer = (given.get("param_initializers") or {}).get(role, _STARTS[role])
    regularizer = (given.get("param_regularizers") or {}).get(role)
    trainable = given["trainable"] and role in ("beta", "gamma")
    keys = collections_for(given["variables_collections"], role)
    return variables.model_variable(role, shape, dtype.base_dtype, initializer, regularizer, trainable, keys)


@add_arg_scope
def batch_norm(
    inputs: TensorLike,
    decay: Any = 0.999,
    center: bool = True,
    scale: bool = False,
    epsilon: float = 0.001,
    activation_fn: Any = None,
    param_initializers: dict[str, Any] | None = None,
    param_regularizers: dict[str, Any] | None = None,
    updates_collections: Any = GraphKeys.UPDATE_OPS,
    is_training: Any = True,
    reuse: Any = None,
    variables_collections: Any = None,
    outputs_collections: Any = None,
    trainable: bool = True,
    batch_weights: Tensor | None = None,
    fused: bool | None = None,
    data_format: str = "NHWC",
    zero_debias_moving_mean: bool = False,
    scope: Any = None,
    renorm: bool = False,
    renorm_clipping: dict[str, Any] | None = None,
    renorm_decay: float = 0.99,
    adjustment: Any = None,
) -> Tensor:
    """Batch normalization. The averages' updates join `updates_collections` or, if it is None, the result."""
    inputs = convert_to_tensor(inputs)
    given, rank = dict(locals()), len(inputs.shape)
    if data_format not in ("NHWC", "NCHW"):
        raise ValueError(f"data_format must be NHWC or NCHW, not {data_format!r}")
    is_usual = (
        batch_weights is None and not zero_debias_moving_mean and updates_collections == GraphKeys.UPDATE_OPS
    )
    can_fuse = (
        fused is not False and batch_weights is None and not renorm and adjustment is None and rank in (2, 4)
    )
    if is_usual and not (can_fuse and rank == 2):
        with layer_scope(scope, "BatchNorm", inputs, reuse, variables_collections) as opened:
            outputs = _as_layer(given, opened)(inputs, training=is_training)
            return finished(outputs, activation_fn, outputs_collections, opened.name)
    if renorm or adjustment:
        raise ValueError("renorm and adjustment need the default batch_weights, updates and zero_debias")
    with scopes.variable_scope(scope, "BatchNorm", [inputs], reuse=reuse) as opened:
        outputs = (_fused if can_fuse else _unfused)(inputs, given)
        return finished(outputs, activation_fn, outputs_collections, opened.name)


def _as_layer(given: dict[str, Any], scope: scopes.VariableScope) -> functional.BatchNormalization:
    same = "center", "scale", "epsilon", "trainable", "fused", "renorm", "renorm_clipping", "adjustment"
    return functional.BatchNormalization(
        axis=1 if given["data_format"] == "NCHW" else -1,
        momentum=given["decay"],
        renorm_momentum=given["renorm_decay"],
        name=scope.name,
        _scope=scope,
        _reuse=given["reuse"],
        **{key: given[key] for key in same},
        **{f"{role}_initializer": one for role, one in (given["param_initializers"] or {}).items()},
        **{f"{role}_regularizer": one for role, one in (given["param_regularizers"] or {}).items()},
    )


def _moving_averages(shape: Any, dtype: Any, given: dict[str, Any]) -> list[Any]:
    with scopes.variable_scope(scopes.get_variable_scope()) as scope:
        scope.set_partitioner(None)
        return [_parameter(role, shape, dtype, given) for role in ("moving_mean", "moving_variance")]


def _updates(averages: list[Any], batch: Any, given: dict[str, Any]) -> list[Tensor]:
    return [
        assign_moving_average(averages[0], batch[0], given["decay"], given["zero_debias_moving_mean"]),
        assign_moving_average(averages[1], batch[1], given["decay"], zero_debias=False),
    ]


def _with_updates(
    results: list[Tensor], otherwise: Any, averages: list[Any], batch: Any, given: dict[str, Any]
) -> Any:
    """`results` in training, tied to the averages' updates unless those go into collections."""

    def tied() -> list[Tensor]:
        with defaults.control_dependencies(_updates(averages, batch, given)):
            return [core.identity(result) for result in results]

    training = given["is_training"]
    if given["updates_collections"] is None:
        chosen = environment.by_phase(training, tied, lambda: otherwise)
        return chosen if isinstance(chosen, list) else [chosen]
    for update in environment.by_phase(training, lambda: _updates(averages, batch, given), lambda: averages):
        defaults.add_to_collections(given["updates_collections"], update)
    return (
        results
        if otherwise is results
        else environment.by_phase(training, lambda: results, lambda: otherwise)
    )


def _fused(inputs: Tensor, given: dict[str, Any]) -> Tensor:
    layout, images = given["data_format"], inputs
    channels = specs.known_size(inputs.shape, 1 if layout == "NCHW" else -1)
    if len(inputs.shape) == 2:
        images = shaping.reshape(inputs, [-1, channels, 1, 1] if layout == "NCHW" else [-1, 1, 1, channels])
    shape = [channels]
    beta = _parameter("beta", shape, dtypes.float32, given) if given["center"] else constant(0.0, shape=shape)
    gamma = (
        _parameter("gamma", shape, dtypes.float32, given) if given["scale"] else constant(1.0, shape=shape)
    )
    mean, variance = averages = _moving_averages(shape, dtypes.float32, given)
    options = {"epsilon": given["epsilon"], "data_format": layout}
    outputs, *batch = environment.by_phase(
        given["is_training"],
        lambda: fused_ops.fused_batch_norm(images, gamma, beta, **options),
        lambda: fused_ops.fused_batch_norm(images, gamma, beta, mean, variance, is_training=False, **options),
    )
    if known_flag(given["is_training"]) is not False:
        results = [outputs]
        (outputs,) = _with_updates(results, results, averages, batch, given)
    outputs.set_shape(images.shape)
    if images is not inputs:
        outputs = shaping.reshape(outputs, shaping.shape(inputs))
        outputs.set_shape(inputs.shape)
    return outputs


def _unfused(inputs: Tensor, given: dict[str, Any]) -> Tensor:
    rank = len(inputs.shape)
    axis = 1 if given["data_format"] == "NCHW" else rank - 1
    shape, reduced = [specs.known_size(inputs.shape, axis)], [one for one in range(rank) if one != axis]
    beta, gamma = (_parameter(role, shape, inputs.dtype, given) for role in ("beta", "gamma"))
    statistics = averages = _moving_averages(shape, inputs.dtype, given)
    if known_flag(given["is_training"]) is not False:
        if given["batch_weights"] is None:
            batch = normalization.moments(inputs, reduced)
        else:
            weights = shaping.reshape(given["batch_weights"], [-1] + [1] * (rank - 1))
            batch = normalization.weighted_moments(inputs, reduced, weights)
        statistics = _with_updates(list(batch), averages, averages, batch, given)
    mean, variance = statistics
    if axis != rank - 1:
        mean, variance, beta, gamma = (
            None if part is None else shaping.reshape(part, [1, *shape] + [1] * (rank - 2))
            for part in (mean, variance, beta, gamma)
        )
    outputs = normalization.batch_normalization(inputs, mean, variance, beta, gamma, given["epsilon"])
    outputs.set_shape(inputs.shape)
    return outputs


@add_arg_scope
def layer_norm(
    inputs: TensorLike,
    center: bool = True,
    scale: bool = True,
    activation_fn: Any = None,
    reuse: Any = None,
    variables_collections: Any = None,
    outputs_collections: Any = None,
    trainable: bool = True,
    begin_norm_axis: int = 1,
    begin_params_axis: int = -1,
    scope: Any = None,
) -> Tensor:
    """Normalize over the axes from `begin_norm_axis` on (Ba et al., 2016)."""
    given = dict(locals())
    with scopes.variable_scope(scope, "LayerNorm", [inputs], reuse=reuse) as opened:
        inputs = convert_to_tensor(inputs)
        rank = len(inputs.shape)
        shape = inputs.shape[dims.axis(begin_params_axis, rank) :]
        beta, gamma = (_parameter(role, shape, inputs.dtype, given) for role in ("beta", "gamma"))
        mean, variance = normalization.moments(
            inputs, list(range(dims.axis(begin_norm_axis, rank), rank)), keep_dims=True
        )
        epsilon = 1e-3 if inputs.dtype is dtypes.float16 else 1e-12
        outputs = normalization.batch_normalization(inputs, mean, variance, beta, gamma, epsilon)
        outputs.set_shape(inputs.shape)
        return finished(outputs, activation_fn, outputs_collections, opened.name)


@add_arg_scope
def instance_norm(
    inputs: TensorLike,
    center: bool = True,
    scale: bool = True,
    epsilon: float = 1e-6,
    activation_fn: Any = None,
    param_initializers: dict[str, Any] | None = None,
    reuse: Any = None,
    variables_collections: Any = None,
    outputs_collections: Any = None,
    trainable: bool = True,
    data_format: str = "NHWC",
    scope: Any = None,
) -> Tensor:
    """Normalize each channel of each example (Ulyanov et al., 2016)."""
    inputs = convert_to_tensor(inputs)
    given, rank = dict(locals()), len(inputs.shape)
    axis = 1 if data_format == "NCHW" else rank - 1
    with scopes.variable_scope(scope, "InstanceNorm", [inputs], reuse=reuse) as opened:
        channels = specs.known_size(inputs.shape, axis)

        def parameter(role: str) -> Any:
            value = _parameter(role, [channels], inputs.dtype, given)
            return (
                value
                if value is None or axis == rank - 1
                else shaping.reshape(value, [1, channels] + [1] * (rank - 2))
            )

        beta, gamma = parameter("beta"), parameter("gamma")
        mean, variance = normalization.moments(
            inputs, [one for one in range(1, rank) if one != axis], keep_dims=True
        )
        outputs = normalization.batch_normalization(
            inputs, mean, variance, beta, gamma, epsilon, "instancenorm"
        )
        return finished(outputs, activation_fn, outputs_collections, opened.name)


@add_arg_scope
def group_norm(
    inputs: TensorLike,
    groups: int = 32,
    channels_axis: int = -1,
    reduction_axes: Any = (-3, -2),
    center: bool = True,
    scale: bool = True,
    epsilon: float = 1e-6,
    activation_fn: Any = None,
    param_initializers: dict[str, Any] | None = None,
    reuse: Any = None,
    variables_collections: Any = None,
    outputs_collections: Any = None,
    trainable: bool = True,
    scope: Any = None,
    mean_close_to_zero: bool = False,
) -> Tensor:
    """Normalize each group of channels of each example (Wu and He, 2018).

    `mean_close_to_zero` allows a less exact variance, which is never needed here.
    """
    inputs = convert_to_tensor(inputs)
    given, rank = dict(locals()), len(inputs.shape)
    axis = dims.axis(channels_axis, rank)
    channels, reduced = specs.known_size(inputs.shape, axis), [dims.axis(one, rank) for one in reduction_axes]
    if channels % groups or axis in reduced:
        raise ValueError(f"{groups} groups must divide the {channels} channels, whose axis cannot be reduced")
    with scopes.variable_scope(scope, "GroupNorm", [inputs], reuse=reuse) as opened:
        sizes = [
            shaping.shape(inputs)[index] if size is None else size for index, size in enumerate(inputs.dims)
        ]
        split = [groups, channels // groups]
        grouped = shaping.reshape(inputs, sizes[:axis] + split + sizes[axis + 1 :])
        parameters = [_parameter(role, [channels], inputs.dtype, given) for role in ("beta", "gamma")]
        beta, gamma = (
            None if one is None else shaping.reshape(one, split + [1] * (rank - axis - 1))
            for one in parameters
        )
        mean, variance = normalization.moments(
            grouped, [axis + 1] + [one + (one > axis) for one in reduced], keep_dims=True
        )
        outputs = shaping.reshape(
            normalization.batch_normalization(grouped, mean, variance, beta, gamma, epsilon), sizes
        )
        return finished(outputs, activation_fn, outputs_collections, opened.name)
