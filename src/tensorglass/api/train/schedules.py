"""Learning-rate schedules, each once: as a class for Keras, which tf.train's function then calls."""

from __future__ import annotations

import dataclasses
import functools
import math
from collections.abc import Sequence
from typing import Any

from tensorglass.graph import defaults
from tensorglass.graph.conversion import constant, convert_n_to_tensor, convert_to_tensor
from tensorglass.graph.tensor import Tensor
from tensorglass.ops.control import cond
from tensorglass.ops.math import arithmetic, casts, logic, transcendental
from tensorglass.ops.random import sampling


class LearningRateSchedule:
    """A function from the step to a learning rate."""

    def __call__(self, step: Any) -> Tensor:
        raise NotImplementedError

    def get_config(self) -> dict[str, Any]:
        return dict(vars(self))

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> LearningRateSchedule:
        return cls(**config)


@dataclasses.dataclass(eq=False)
class _Decay(LearningRateSchedule):
    """A schedule that scales an initial rate. Its result is named as its scope."""

    initial_learning_rate: Any

    def __call__(self, step: Any) -> Tensor:
        with defaults.name_scope(self.name or type(self).__name__) as scope:  # type: ignore[attr-defined]
            rate = convert_to_tensor(self.initial_learning_rate, name="initial_learning_rate")
            return self._decayed(rate, step, functools.partial(casts.cast, dtype=rate.dtype), scope)

    def _decayed(self, rate: Tensor, step: Any, cast: Any, name: str) -> Tensor:
        raise NotImplementedError


def _at(schedule: LearningRateSchedule, step: Any) -> Any:
    """The schedule at the global step. In eager execution, a function that gives it afresh at each call."""
    if step is None:
        raise ValueError("a learning-rate schedule needs the global step")
    return functools.partial(schedule, step) if defaults.executing_eagerly() else schedule(step)


@dataclasses.dataclass(eq=False)
class ExponentialDecay(_Decay):
    """rate * decay_rate ** (step / decay_steps); a staircase rounds the exponent down."""

    decay_steps: Any
    decay_rate: Any
    staircase: bool = False
    name: str | None = None

    def _periods(self, step: Any, cast: Any) -> tuple[Tensor, Tensor]:
        decay_steps, decay_rate = cast(self.decay_steps), cast(self.decay_rate)
        periods = cast(step) / decay_steps
        return decay_rate, arithmetic.floor(periods) if self.staircase else periods

    def _decayed(self, rate: Tensor, step: Any, cast: Any, name: str) -> Tensor:
        return arithmetic.multiply(rate, arithmetic.pow(*self._periods(step, cast)), name)


def exponential_decay(
    learning_rate: Any,
    global_step: Any,
    decay_steps: Any,
    decay_rate: Any,
    staircase: bool = False,
    name: str | None = None,
) -> Any:
    """learning_rate * decay_rate ** (global_step / decay_steps)"""
    return _at(ExponentialDecay(learning_rate, decay_steps, decay_rate, staircase, name), global_step)


def natural_exp_decay(
    learning_rate: Any,
    global_step: Any,
    decay_steps: Any,
    decay_rate: Any,
    staircase: bool = False,
    name: str | None = None,
) -> Any:
    """learning_rate * exp(-decay_rate * global_step / decay_steps)"""
    factor = transcendental.exp(arithmetic.negative(decay_rate))
    return exponential_decay(learning_rate, global_step, decay_steps, factor, staircase, name)


class InverseTimeDecay(ExponentialDecay):
    """rate / (1 + decay_rate * step / decay_steps)"""

    def _decayed(self, rate: Tensor, step: Any, cast: Any, name: str) -> Tensor:
        decay_rate, periods = self._periods(step, cast)
        divisor = arithmetic.add(cast(constant(1)), arithmetic.multiply(decay_rate, periods))
        return arithmetic.div(rate, divisor, name)


def inverse_time_decay(
    learning_rate: Any,
    global_step: Any,
    decay_steps: Any,
    decay_rate: Any,
    staircase: bool = False,
    name: str | None = None,
) -> Any:
    """learning_rate / (1 + decay_rate * global_step / decay_steps)"""
    return _at(InverseTimeDecay(learning_rate, decay_steps, decay_rate, staircase, name), global_step)


@dataclasses.dataclass(eq=False)
class PiecewiseConstantDecay(LearningRateSchedule):
    """`values[i]` for the steps after `boundaries[i - 1]`, up to and including `boundaries[i]`."""

    boundaries: Sequence[Any]
    values: Sequence[Any]
    name: str | None = None

    def __post_init__(self) -> None:
        if len(self.boundaries) != len(self.values) - 1:
            raise ValueError("there must be one more value than there are boundaries")

    def __call__(self, step: Any) -> Tensor:
        with defaults.name_scope(self.name or "PiecewiseConstant"):
            bounds, values = convert_n_to_tensor(self.boundaries), convert_n_to_tensor(self.values)
            step = convert_to_tensor(step)
            bounds = [casts.cast(bound, step.dtype.base_dtype) for bound in bounds]
            pieces = [(step <= bounds[0], values[0]), (step > bounds[-1], values[-1])]
            pieces += [
                ((step > low) & (step <= high), v) for low, high, v in zip(bounds, bounds[1:], values[1:])
            ]
            branches = [(test, lambda value=value: value) for test, value in pieces]
            return cond.case(branches, lambda: values[0], exclusive=True)


def piecewise_constant(
    x: Any, boundaries: Sequence[Any], values: Sequence[Any], name: str | None = None
) -> Any:
    """A rate that changes to the next of `values` as `x` passes each of `boundaries`."""
    bounds = convert_n_to_tensor(boundaries)
    rates = convert_n_to_tensor(values)
    kind = convert_to_tensor(x).dtype
    if any(bound.dtype.is_integer != kind.is_integer for bound in bounds):
        raise ValueError(f"the boundaries must have the dtype of x, {kind.name}")
    if len({rate.dtype.base_dtype for rate in rates}) > 1:
        raise ValueError("the values must all have one dtype")
    return _at(PiecewiseConstantDecay([casts.cast(bound, kind) for bound in bounds], rates, name), x)


@dataclasses.dataclass(eq=False)
class PolynomialDecay(_Decay):
    """(rate - end) * (1 - step / decay_steps) ** power + end; a cycle stretches `decay_steps` to fit."""

    decay_steps: Any
    end_learning_rate: Any = 0.0001
    power: Any = 1.0
    cycle: bool = False
    name: str | None = None

    def _decayed(self, rate: Tensor, step: Any, cast: Any, name: str) -> Tensor:
        end, power, step, length = map(cast, (self.end_learning_rate, self.power, step, self.decay_steps))
        if self.cycle:
            cycles = cond.cond(
                logic.equal(step, 0), lambda: 1.0, lambda: arithmetic.ceil(step / self.decay_steps)
            )
            length = arithmetic.multiply(length, cycles)
        else:
            step = arithmetic.minimum(step, self.decay_steps)
        progress = step / length
        return arithmetic.add(arithmetic.multiply(rate - end, arithmetic.pow(1 - progress, power)), end, name)


def polynomial_decay(
    learning_rate: Any,
    global_step: Any,
    decay_steps: Any,
    end_learning_rate: Any = 0.0001,
    power: Any = 1.0,
    cycle: bool = False,
    name: str | None = None,
) -> Any:
    """A rate that falls to `end_learning_rate` over `decay_steps`, along a polynomial."""
    return _at(
        PolynomialDecay(learning_rate, decay_steps, end_learning_rate, power, cycle, name), global_step
    )


def _half_wave(fraction: Tensor) -> Tensor:
    """From 1 down to 0 along a cosine, as `fraction` goes from 0 to 1."""
    return 0.5 * (1.0 + transcendental.cos(constant(math.pi, fraction.dtype) * fraction))


@dataclasses.dataclass(eq=False)
class CosineDecay(_Decay):
    """Half a cosine wave from the rate down to `alpha` times it (Loshchilov and Hutter, 2017)."""

    decay_steps: Any
    alpha: Any = 0.0
    name: str | None = None

    def _decayed(self, rate: Tensor, step: Any, cast: Any, name: str) -> Tensor:
        length = cast(self.decay_steps)
        wave = _half_wave(arithmetic.minimum(cast(step), length) / length)
        return arithmetic.multiply(rate, (1 - self.alpha) * wave + self.alpha)


def cosine_decay(
    learning_rate: Any, global_step: Any, decay_steps: Any, alpha: Any = 0.0, name: str | None = None
) -> Any:
    """A rate that falls along a cosine over `decay_steps`, to `alpha` times what it was."""
    return _at(CosineDecay(learning_rate, decay_steps, alpha, name), global_step)


@dataclasses.dataclass(eq=False)
class CosineDecayRestarts(_Decay):
    """Cosine decays in a row, each `t_mul` times as long and `m_mul` times as high as the last."""

    first_decay_steps: Any
    t_mul: Any = 2.0
    m_mul: Any = 1.0
    alpha: Any = 0.0
    name: str | None = "SGDRDecay"

    def _decayed(self, rate: Tensor, step: Any, cast: Any, name: str) -> Tensor:
        length, alpha, stretch, damping = map(
            cast, (self.first_decay_steps, self.alpha, self.t_mul, self.m_mul)
        )
        progress = cast(step) / length

        def even() -> tuple[Tensor, Tensor]:
            restarts = arithmetic.floor(progress)
            return restarts, progress - restarts

        def geometric() -> tuple[Tensor, Tensor]:
            restarts = arithmetic.floor(
                transcendental.log(1.0 - progress * (1.0 - stretch)) / transcendental.log(stretch)
            )
            elapsed = (1.0 - stretch**restarts) / (1.0 - stretch)
            return restarts, (progress - elapsed) / stretch**restarts

        restarts, fraction = cond.cond(logic.equal(stretch, 1.0), even, geometric)
        wave = 0.5 * damping**restarts * (1.0 + transcendental.cos(constant(math.pi, rate.dtype) * fraction))
        return arithmetic.multiply(rate, (1 - alpha) * wave + alpha, name)


def cosine_decay_restarts(
    learning_rate: Any,
    global_step: Any,
    first_decay_steps: Any,
    t_mul: Any = 2.0,
    m_mul: Any = 1.0,
    alpha: Any = 0.0,
    name: str | None = None,
) -> Any:
    """Cosine decay with warm restarts."""
    return _at(
        CosineDecayRestarts(learning_rate, first_decay_steps, t_mul, m_mul, alpha, name or "SGDRDecay"),
        global_step,
    )


@dataclasses.dataclass(eq=False)
class LinearCosineDecay(_Decay):
    """A cosine wave under a falling line (Bello et al., 2017)."""

    decay_steps: Any
    num_periods: Any = 0.5
    alpha: Any = 0.0
    beta: Any = 0.001
    name: str | None = None

    def _decayed(self, rate: Tensor, step: Any, cast: Any, name: str) -> Tensor:
        length, periods, alpha, beta = map(cast, (self.decay_steps, self.num_periods, self.alpha, self.beta))
        step = arithmetic.minimum(cast(step), length)
        line, progress = (length - step) / length, step / length
        wave = _half_wave(2.0 * periods * progress)
        return arithmetic.multiply(rate, (alpha + line) * wave + beta, name)


def linear_cosine_decay(
    learning_rate: Any,
    global_step: Any,
    decay_steps: Any,
    num_periods: Any = 0.5,
    alpha: Any = 0.0,
    beta: Any = 0.001,
    name: str | None = None,
) -> Any:
    """A rate that follows a cosine wave under a falling line."""
    return _at(LinearCosineDecay(learning_rate, decay_steps, num_periods, alpha, beta, name), global_step)


@dataclasses.dataclass(eq=False)
class NoisyLinearCosineDecay(_Decay):
    """LinearCosineDecay, with noise on the line that fades as the steps go by."""

    decay_steps: Any
    initial_variance: Any = 1.0
    variance_decay: Any = 0.55
    num_periods: Any = 0.5
    alpha: Any = 0.0
    beta: Any = 0.001
    name: str | None = None

    def _decayed(self, rate: Tensor, step: Any, cast: Any, name: str) -> Tensor:
        length, variance, fading = map(cast, (self.decay_steps, self.initial_variance, self.variance_decay))
        periods, alpha, beta = map(cast, (self.num_periods, self.alpha, self.beta))
        step = arithmetic.minimum(cast(step), length)
        line = (length - step) / length
        spread = arithmetic.sqrt(variance / arithmetic.pow(1.0 + step, fading))
        line += sampling.random_normal(line.shape, stddev=spread, dtype=rate.dtype)
        progress = step / length
        wave = _half_wave(2.0 * periods * progress)
        return arithmetic.multiply(rate, (alpha + line) * wave + beta, name)


def noisy_linear_cosine_decay(
    learning_rate: Any,
    global_step: Any,
    decay_steps: Any,
    initial_variance: Any = 1.0,
    variance_decay: Any = 0.55,
    num_periods: Any = 0.5,
    alpha: Any = 0.0,
    beta: Any = 0.001,
    name: str | None = None,
) -> Any:
    """Linear cosine decay with fading noise."""
    schedule = NoisyLinearCosineDecay(
        learning_rate, decay_steps, initial_variance, variance_decay, num_periods, alpha, beta, name
    )
    return _at(schedule, global_step)
