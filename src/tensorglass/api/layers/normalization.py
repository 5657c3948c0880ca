"""Batch normalization (Ioffe and Szegedy, 2015) and layer normalization (Ba et al., 2016)."""

from __future__ import annotations

from typing import Any

from tensorglass.api.layers import environment, specs
from tensorglass.api.layers.weighted import ConfiguredLayer
from tensorglass.graph import defaults, dims, dtypes
from tensorglass.graph.conversion import constant, convert_to_tensor
from tensorglass.graph.static_values import constant_value
from tensorglass.graph.tensor import Tensor
from tensorglass.ops import core
from tensorglass.ops.array import shaping
from tensorglass.ops.math import arithmetic, casts, reductions
from tensorglass.ops.nn import batch_norm, normalization
from tensorglass.ops.state import assignment


def known_flag(flag: Any) -> bool | None:
    """A flag's value, or None if it is only known when the graph runs."""
    if not isinstance(getattr(flag, "dtype", None), dtypes.DType):
        return bool(flag)
    value = constant_value(flag) if isinstance(flag, Tensor) else None
    return None if value is None else bool(value)


def _axes(axis: Any, rank: int) -> list[int]:
    axes = [dims.axis(one, rank) for one in (axis if isinstance(axis, (list, tuple)) else [axis])]
    if len(set(axes)) != len(axes):
        raise ValueError(f"axis {axis} repeats")
    return axes


class BatchNormalization(ConfiguredLayer):
    """Normalizes each channel by the batch's statistics in training, and otherwise by moving averages."""

    supports_masking = True
    axis: Any
    fused: Any

    def __init__(
        self,
        axis: Any = -1,
        momentum: Any = 0.99,
        epsilon: float = 1e-3,
        center: bool = True,
        scale: bool = True,
        beta_initializer: Any = "zeros",
        gamma_initializer: Any = "ones",
        moving_mean_initializer: Any = "zeros",
        moving_variance_initializer: Any = "ones",
        beta_regularizer: Any = None,
        gamma_regularizer: Any = None,
        beta_constraint: Any = None,
        gamma_constraint: Any = None,
        renorm: bool = False,
        renorm_clipping: dict[str, Any] | None = None,
        renorm_momentum: float = 0.99,
        fused: bool | None = None,
        trainable: bool = True,
        virtual_batch_size: int | None = None,
        adjustment: Any = None,
        name: str | None = None,
        **kwargs: Any,
    ) -> None:
        self._configure(locals())
        if set(renorm_clipping or ()) - {"rmin", "rmax", "dmax"}:
            raise ValueError(f"renorm_clipping takes rmin, rmax and dmax, not {renorm_clipping}")

    def build(self, input_shape: Any) -> None:
        if not input_shape.rank:
            raise ValueError(f"batch normalization needs an input of known rank, not {input_shape}")
        self.axis = _axes(self.axis, input_shape.rank)
        sizes = {axis: specs.known_size(input_shape, axis) for axis in self.axis}
        self.input_spec = specs.InputSpec(ndim=input_shape.rank, axes=sizes)
        is_plain = not self.renorm and self.virtual_batch_size is None and self.adjustment is None
        self.fused = (
            self.fused is not False and is_plain and input_shape.rank == 4 and self.axis in ([1], [3])
        )
        self._spread_shape = [sizes.get(axis, 1) for axis in range(input_shape.rank)]
        if self.virtual_batch_size is not None:
            self._spread_shape.insert(1, 1)
        is_vector = len(sizes) == 1 and self.virtual_batch_size is None
        shape = list(sizes.values()) if is_vector else self._spread_shape
        dtype = dtypes.float32 if self.dtype in ("float16", "bfloat16", None) else self.dtype

        def parameter(name: str, is_wanted: bool, neutral: float) -> tuple[Any, Any]:
            weight = self._weight(name, shape, dtype=dtype) if is_wanted else None
            return weight, constant(neutral, dtype, shape) if self.fused and not is_wanted else weight

        def statistic(name: str, **options: Any) -> Any:
            return self._weight(name, shape, dtype=dtype, trainable=False, **options)

        self.gamma, self._scale = parameter("gamma", self.scale, 1.0)
        self.beta, self._offset = parameter("beta", self.center, 0.0)
        self.moving_mean, self.moving_variance = statistic("moving_mean"), statistic("moving_variance")
        if self.renorm:

            def stddev(shape: Any, dtype: Any = None) -> Tensor:
                return arithmetic.sqrt(self.moving_variance_initializer(shape, dtype))

            self.moving_stddev = statistic("moving_stddev", initializer=stddev)
            self.renorm_mean = statistic("renorm_mean", initializer=self.moving_mean_initializer)
            self.renorm_stddev = statistic("renorm_stddev", initializer=stddev)
        self.built = True

    def call(self, inputs: Tensor, training: Any = None) -> Tensor:
        training = environment.learning_phase() if training is None else training
        if self.fused:
            return self._fused(inputs, training)
        if self.virtual_batch_size is None:
            return self._unfused(inputs, training, self.axis)
        example = list(inputs.dims[1:])  # type: ignore[index]
        split = shaping.reshape(inputs, [self.virtual_batch_size, -1, *example])
        return shaping.reshape(
            self._unfused(split, training, [1] + [axis + 1 for axis in self.axis]), [-1, *example]
        )

    def _fused(self, inputs: Tensor, training: Any) -> Tensor:
        options = {"epsilon": self.epsilon, "data_format": "NCHW" if self.axis == [1] else "NHWC"}
        given = inputs, self._scale, self._offset
        outputs, mean, variance = environment.by_phase(
            training,
            lambda: batch_norm.fused_batch_norm(*given, **options),
            lambda: batch_norm.fused_batch_norm(
                *given, self.moving_mean, self.moving_variance, is_training=False, **options
            ),
        )
        if known_flag(training) is None:
            momentum = environment.by_phase(training, lambda: self.momentum, lambda: 1.0)
        else:
            momentum = convert_to_tensor(self.momentum)
        if known_flag(training) is not False:
            self.add_update(lambda: _follow(self.moving_mean, mean, momentum))
            self.add_update(lambda: _follow(self.moving_variance, variance, momentum))
        return outputs

    def _unfused(self, inputs: Any, training: Any, kept: list[int]) -> Tensor:
        rank = len(inputs.dims)
        reduced = [axis for axis in range(rank) if axis not in kept]

        def spread(value: Any) -> Any:
            """With an axis for each of the input's, unless broadcasting puts it right anyway."""
            fits = value is None or value.shape.rank == rank or reduced == list(range(rank - 1))
            return value if fits else shaping.reshape(value, self._spread_shape)

        scale, offset = spread(self.gamma), spread(self.beta)
        mean, variance = self.moving_mean, self.moving_variance
        if known_flag(training) is not False:
            if self.adjustment:
                factor, shift = self.adjustment(shaping.shape(inputs))
                factor, shift = _in_training(training, factor, 1), _in_training(training, shift, 0)
                scale, offset = _then(factor, shift, scale, offset)
            batch = normalization.moments(
                casts.cast(inputs, mean.dtype.base_dtype), reduced, keep_dims=len(kept) > 1
            )
            mean = environment.by_phase(
                training, lambda: batch[0], lambda: convert_to_tensor(self.moving_mean)
            )
            variance = environment.by_phase(
                training, lambda: batch[1], lambda: convert_to_tensor(self.moving_variance)
            )
            seen = [mean, variance]
            if self.virtual_batch_size is not None:
                seen = [
                    shaping.reshape(reductions.reduce_mean(one, 1), self.moving_mean.shape) for one in seen
                ]
            if self.renorm:
                factor, shift, seen = self._renormalization(seen[0], seen[1], training)
                scale, offset = _then(spread(factor), spread(shift), scale, offset)
            self._add_updates(seen[0], seen[1], training)
        mean, variance, offset, scale = (
            None if one is None else casts.cast(one, inputs.dtype) for one in (mean, variance, offset, scale)
        )
        outputs = normalization.batch_normalization(
            inputs, spread(mean), spread(variance), offset, scale, self.epsilon
        )
        outputs.set_shape(inputs.dims)
        return outputs

    def _add_updates(self, mean: Tensor, variance: Tensor, training: Any) -> None:
        def follow_variance() -> Any:
            if not self.renorm:
                return _follow(self.moving_variance, variance, self.momentum)
            stddev = _follow(self.moving_stddev, arithmetic.sqrt(variance + self.epsilon), self.momentum)
            return assignment.assign(
                self.moving_variance, arithmetic.maximum(stddev * stddev - self.epsilon, 0)
            )

        def follow_mean() -> Any:
            return _follow(self.moving_mean, mean, self.momentum)

        self.add_update(lambda: environment.by_phase(training, follow_mean, lambda: self.moving_mean))
        self.add_update(lambda: environment.by_phase(training, follow_variance, lambda: self.moving_variance))

    def _renormalization(
        self, mean: Tensor, variance: Tensor, training: Any
    ) -> tuple[Tensor, Tensor, list[Tensor]]:
        """The factor and shift that turn the batch's statistics into running ones (Ioffe, 2017)."""
        limits, stddev = self.renorm_clipping or {}, arithmetic.sqrt(variance + self.epsilon)
        running = arithmetic.maximum(self.renorm_stddev, self.epsilon**0.5)
        factor, shift = stddev / running, (mean - self.renorm_mean) / running
        factor = arithmetic.minimum(
            arithmetic.maximum(factor, limits.get("rmin", 0.0)), limits.get("rmax", float("inf"))
        )
        if "dmax" in limits:
            shift = arithmetic.minimum(arithmetic.maximum(shift, -limits["dmax"]), limits["dmax"])

        def follow(average: Any, value: Tensor) -> Tensor:
            return environment.by_phase(
                training,
                lambda: core.identity(_follow(average, value, self.renorm_momentum)),
                lambda: core.identity(average),
            )

        with defaults.control_dependencies([factor, shift]):
            updates = [follow(self.renorm_mean, mean), follow(self.renorm_stddev, stddev)]
        with defaults.control_dependencies(updates):
            seen = [core.identity(mean), core.identity(variance)]
        return (
            core.stop_gradient(_in_training(training, factor, 1)),
            core.stop_gradient(_in_training(training, shift, 0)),
            seen,
        )


def _follow(average: Any, value: Tensor, momentum: Any) -> Any:
    """Move a moving average toward the batch's value."""
    with defaults.name_scope("AssignMovingAvg") as scope, defaults.colocate_with(average):
        weight = casts.cast(convert_to_tensor(1.0 - momentum, name="decay"), average.dtype.base_dtype)
        return assignment.assign_sub(
            average, (average - casts.cast(value, average.dtype)) * weight, name=scope
        )


def _in_training(training: Any, value: Tensor, otherwise: int) -> Tensor:
    return environment.by_phase(training, lambda: value, lambda: value * 0 + otherwise)


def _then(factor: Tensor, shift: Tensor, scale: Any, offset: Any) -> tuple[Tensor, Tensor]:
    """The one scale and offset that apply `factor` and `shift`, and then `scale` and `offset`."""
    if scale is not None:
        factor, shift = factor * scale, shift * scale
    return factor, shift if offset is None else shift + offset


class LayerNormalization(ConfiguredLayer):
    """Normalizes each example over `axis`."""

    supports_masking = True
    axis: Any

    def __init__(
        self,
        axis: Any = -1,
        epsilon: float = 1e-3,
        center: bool = True,
        scale: bool = True,
        beta_initializer: Any = "zeros",
        gamma_initializer: Any = "ones",
        beta_regularizer: Any = None,
        gamma_regularizer: Any = None,
        beta_constraint: Any = None,
        gamma_constraint: Any = None,
        trainable: bool = True,
        name: str | None = None,
        **kwargs: Any,
    ) -> None:
        self._configure(locals())

    def build(self, input_shape: Any) -> None:
        self.axis = _axes(self.axis, len(input_shape))
        shape = [specs.known_size(input_shape, axis) for axis in self.axis]
        self.gamma = self._weight("gamma", shape) if self.scale else None
        self.beta = self._weight("beta", shape) if self.center else None
        self.built = True

    def call(self, inputs: Any) -> Tensor:
        mean, variance = normalization.moments(inputs, self.axis, keep_dims=True)
        shape = [size if axis in self.axis else 1 for axis, size in enumerate(inputs.dims)]
        is_last = self.axis == [len(shape) - 1]
        scale, offset = (
            one if one is None or is_last else shaping.reshape(one, shape) for one in (self.gamma, self.beta)
        )
        return normalization.batch_normalization(inputs, mean, variance, offset, scale, self.epsilon)
