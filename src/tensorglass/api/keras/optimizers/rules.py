"""The built-in optimizers. Each names its slots and hyperparameters; most formulas are in `ops/training`."""

from __future__ import annotations

import types
from collections.abc import Sequence
from typing import Any

from tensorglass.api.keras.optimizers.base import Optimizer
from tensorglass.api.layers import environment
from tensorglass.api.train.optimizers import apply_update
from tensorglass.api.variables.initializers import Constant
from tensorglass.graph import defaults
from tensorglass.graph.conversion import constant
from tensorglass.graph.registry import OpDef
from tensorglass.graph.tensor import Tensor
from tensorglass.ops import core
from tensorglass.ops.array import gathering, shaping
from tensorglass.ops.math import arithmetic, casts, segments
from tensorglass.ops.state import scatter
from tensorglass.ops.training import adadelta, adagrad, adam, descent, ftrl, rmsprop


def _dense(grad: Tensor, var: Any, rows: Tensor | None) -> Tensor:
    """For a rule under which even the rows without a gradient move."""
    return grad if rows is None else segments.unsorted_segment_sum(grad, rows, shaping.shape(var)[0])


class _BuiltIn(Optimizer):
    """`_step` serves dense and sparse gradients. It is given the hyperparameters in the variable's dtype."""

    _hypers: tuple[str, ...] = ()  # besides the learning rate and its decay
    _slot_names: Sequence[str] = ()

    def _configure(self, arguments: dict[str, Any]) -> None:
        """Initialize the optimizer from its constructor's `locals()`."""
        given = {key: value for key, value in arguments.items() if key not in ("self", "__class__")}
        kwargs = given.pop("kwargs")
        super().__init__(given.pop("name"), **kwargs)
        self._set_hyper("learning_rate", kwargs.get("lr", given.pop("learning_rate")))
        self._set_hyper("decay", self._initial_decay)
        for key in self._hypers:
            self._set_hyper(key, given.pop(key))
        if "epsilon" in given and given["epsilon"] is None:
            given["epsilon"] = environment.settings.epsilon
        self._options = tuple(given)
        vars(self).update(given)

    def get_config(self) -> dict[str, Any]:
        hypers = {key: self._serialize_hyperparameter(key) for key in self._hyper}
        return super().get_config() | hypers | {key: getattr(self, key) for key in self._options}

    def _create_slots(self, var_list: Sequence[Any]) -> None:
        for name in self._slot_names:
            for var in var_list:
                start = getattr(self, "initial_accumulator_value", 0) if name == "accumulator" else 0
                self.add_slot(var, name, Constant(start) if start else "zeros")

    def _prepare(self, var_list: Sequence[Any]) -> None:
        self._shared = {
            dtype: self._coefficients(dtype) for dtype in {var.dtype.base_dtype for var in var_list}
        }

    def _coefficients(self, dtype: Any) -> Any:
        shared = types.SimpleNamespace(**{key: self._get_hyper(key, dtype) for key in self._hypers})
        shared.rate, shared.epsilon = self._decayed_lr(dtype), constant(vars(self).get("epsilon", 0), dtype)
        if "beta_1" in self._hypers:
            shared.step = casts.cast(self.iterations + 1, dtype)
            shared.powers = [shared.beta_1**shared.step, shared.beta_2**shared.step]
        return shared

    def _resource_apply_dense(self, grad: Tensor, var: Any) -> Any:
        return self._step(grad, var, None, self._shared[var.dtype.base_dtype])

    def _resource_apply_sparse(self, grad: Tensor, var: Any, indices: Tensor) -> Any:
        return self._step(grad, var, indices, self._shared[var.dtype.base_dtype])

    def _step(self, grad: Tensor, var: Any, rows: Tensor | None, shared: Any) -> Any:
        raise NotImplementedError

    def _fused(
        self, op: OpDef, var: Any, inputs: list[Any], rows: Any, slots: Any = None, **attrs: Any
    ) -> Any:
        variables = [var, *(self.get_slot(var, name) for name in slots or self._slot_names)]
        return apply_update(op, variables, inputs, rows, **attrs)


class SGD(_BuiltIn):
    """Gradient descent, with momentum if that is given."""

    _hypers = ("momentum",)

    def __init__(
        self,
        learning_rate: Any = 0.01,
        momentum: Any = 0.0,
        nesterov: bool = False,
        name: str = "SGD",
        **kwargs: Any,
    ) -> None:
        if isinstance(momentum, (int, float)) and not 0 <= momentum <= 1:
            raise ValueError(f"momentum must be between 0 and 1, not {momentum}")
        self._configure(locals())
        self._slot_names = [] if isinstance(momentum, (int, float)) and not momentum else ["momentum"]

    def _step(self, grad: Tensor, var: Any, rows: Tensor | None, shared: Any) -> Any:
        if self._slot_names:
            inputs = [shared.rate, grad, shared.momentum]
            return self._fused(descent._ApplyKerasMomentum, var, inputs, rows, use_nesterov=self.nesterov)
        if rows is None:
            return self._fused(descent.ApplyGradientDescent, var, [shared.rate, grad], None)
        return scatter.ResourceScatterAdd(var.handle, rows, -grad * shared.rate)


class RMSprop(_BuiltIn):
    """Divides the gradient by the root of its running mean square (Hinton, 2012)."""

    _hypers = ("rho", "momentum")

    def __init__(
        self,
        learning_rate: Any = 0.001,
        rho: Any = 0.9,
        momentum: Any = 0.0,
        epsilon: float | None = 1e-7,
        centered: bool = False,
        name: str = "RMSprop",
        **kwargs: Any,
    ) -> None:
        self._configure(locals())
        has_momentum = not isinstance(momentum, (int, float)) or momentum > 0
        self._slot_names = ["rms", *["momentum"] * has_momentum, *["mg"] * centered]

    def _step(self, grad: Tensor, var: Any, rows: Tensor | None, shared: Any) -> Any:
        if "momentum" in self._slot_names:
            inputs = [shared.rate, shared.rho, shared.momentum, shared.epsilon, grad]
            if self.centered:
                return self._fused(rmsprop.ApplyCenteredRMSProp, var, inputs, rows, ["mg", "rms", "momentum"])
            return self._fused(rmsprop.ApplyRMSProp, var, inputs, rows)
        grad = _dense(grad, var, rows)  # without momentum, epsilon is outside the root, unlike in the op
        seen = {"rms": arithmetic.square(grad)} | ({"mg": grad} if self.centered else {})
        means = {
            key: shared.rho * self.get_slot(var, key) + (1 - shared.rho) * one for key, one in seen.items()
        }
        spread = means["rms"] - arithmetic.square(means["mg"]) if self.centered else means["rms"]
        step = var.assign_sub(
            shared.rate * grad / (arithmetic.sqrt(spread) + shared.epsilon), read_value=False
        )
        return _all(
            step, *(self.get_slot(var, key).assign(one, read_value=False) for key, one in means.items())
        )


def _all(*updates: Any) -> Any:
    return None if defaults.executing_eagerly() else core.group(*updates)


class Adam(_BuiltIn):
    """Adam (Kingma and Ba, 2014), or AMSGrad (Reddi et al., 2018)."""

    _hypers = ("beta_1", "beta_2")

    def __init__(
        self,
        learning_rate: Any = 0.001,
        beta_1: Any = 0.9,
        beta_2: Any = 0.999,
        epsilon: float | None = 1e-7,
        amsgrad: bool = False,
        name: str = "Adam",
        **kwargs: Any,
    ) -> None:
        self._configure(locals())
        self._slot_names = ["m", "v", *["vhat"] * amsgrad]

    def _step(self, grad: Tensor, var: Any, rows: Tensor | None, shared: Any) -> Any:
        inputs = [
            *shared.powers,
            shared.rate,
            shared.beta_1,
            shared.beta_2,
            shared.epsilon,
            _dense(grad, var, rows),
        ]
        return self._fused(adam._ApplyAdamWithAmsgrad if self.amsgrad else adam.ApplyAdam, var, inputs, None)

    def set_weights(self, weights: Sequence[Any]) -> None:
        """Files from standalone Keras have a third slot for each variable, even without AMSGrad."""
        has_spares = len(weights) == 3 * (len(self.weights) // 2) + 1
        super().set_weights(weights[: len(self.weights)] if has_spares else weights)


class Adamax(_BuiltIn):
    """Adam with the running maximum in place of the mean square."""

    _hypers, _slot_names = ("beta_1", "beta_2"), ("m", "v")

    def __init__(
        self,
        learning_rate: Any = 0.001,
        beta_1: Any = 0.9,
        beta_2: Any = 0.999,
        epsilon: float | None = 1e-7,
        name: str = "Adamax",
        **kwargs: Any,
    ) -> None:
        self._configure(locals())

    def _step(self, grad: Tensor, var: Any, rows: Tensor | None, shared: Any) -> Any:
        if rows is None:
            inputs = [shared.powers[0], shared.rate, shared.beta_1, shared.beta_2, shared.epsilon, grad]
            return self._fused(adam.ApplyAdaMax, var, inputs, None)
        m, v = self.get_slot(var, "m"), self.get_slot(var, "v")
        mean = gathering.gather(m, rows) * shared.beta_1 + grad * (1 - shared.beta_1)
        peak = arithmetic.maximum(gathering.gather(v, rows) * shared.beta_2, abs(grad))
        change = -shared.rate / (1 - shared.powers[0]) * mean / (peak + shared.epsilon)
        return _all(
            scatter.ResourceScatterUpdate(m.handle, rows, mean),
            scatter.ResourceScatterUpdate(v.handle, rows, peak),
            scatter.ResourceScatterAdd(var.handle, rows, change),
        )


class Nadam(_BuiltIn):
    """Adam with Nesterov momentum, which warms up on a schedule (Dozat, 2015)."""

    _hypers, _slot_names = ("beta_1", "beta_2"), ("m", "v")
    _m_cache: Any = None  # the product of the momenta so far

    def __init__(
        self,
        learning_rate: Any = 0.001,
        beta_1: Any = 0.9,
        beta_2: Any = 0.999,
        epsilon: float | None = 1e-7,
        name: str = "Nadam",
        **kwargs: Any,
    ) -> None:
        if hasattr(kwargs.get("lr", learning_rate), "get_config"):
            raise ValueError("Nadam has a schedule of its own, so its learning rate cannot be one")
        kwargs["decay"] = kwargs.pop("schedule_decay", kwargs.get("decay", 0.004))
        self._configure(locals())
        self._initial_decay = 0.0  # it is the momentum that follows `decay`

    def _create_slots(self, var_list: Sequence[Any]) -> None:
        if self._m_cache is None:
            self._m_cache = self.add_weight("momentum_cache", [], var_list[0].dtype.base_dtype, "ones")
            self._weights.append(self._m_cache)
        super()._create_slots(var_list)

    def _coefficients(self, dtype: Any) -> Any:
        shared, decay = super()._coefficients(dtype), self._get_hyper("decay", dtype)
        shared.now, shared.next = (
            shared.beta_1 * (1 - 0.5 * 0.96 ** (decay * (shared.step + i))) for i in (0, 1)
        )
        shared.product = casts.cast(self._m_cache, dtype) * shared.now
        if dtype is self._m_cache.dtype:
            shared.product = core.identity(self._m_cache.assign(shared.product))
        return shared

    def _step(self, grad: Tensor, var: Any, rows: Tensor | None, shared: Any) -> Any:
        grad, m, v = _dense(grad, var, rows), self.get_slot(var, "m"), self.get_slot(var, "v")
        mean = shared.beta_1 * m + (1 - shared.beta_1) * grad
        square = shared.beta_2 * v + (1 - shared.beta_2) * arithmetic.square(grad)
        ahead = (1 - shared.now) * grad / (1 - shared.product) + shared.next * mean / (
            1 - shared.product * shared.next
        )
        change = shared.rate * ahead / (arithmetic.sqrt(square / (1 - shared.powers[1])) + shared.epsilon)
        if rows is not None:  # the slots decay everywhere, but only these rows move
            change = _dense(gathering.gather(change, rows), var, rows)
        step = var.assign_sub(change, read_value=False)
        return _all(step, m.assign(mean, read_value=False), v.assign(square, read_value=False))


class Adagrad(_BuiltIn):
    """Divides the gradient by the root of the sum of its squares (Duchi et al., 2011)."""

    _slot_names = ("accumulator",)

    def __init__(
        self,
        learning_rate: Any = 0.001,
        initial_accumulator_value: float = 0.1,
        epsilon: float | None = 1e-7,
        name: str = "Adagrad",
        **kwargs: Any,
    ) -> None:
        if initial_accumulator_value < 0:
            raise ValueError(f"initial_accumulator_value cannot be negative: {initial_accumulator_value}")
        self._configure(locals())

    @classmethod
    def from_config(cls, config: dict[str, Any], custom_objects: Any = None) -> Any:
        """Standalone Keras starts the sums at zero, and so does the name "adagrad"."""
        return super().from_config({"initial_accumulator_value": 0.0} | config, custom_objects)

    def _step(self, grad: Tensor, var: Any, rows: Tensor | None, shared: Any) -> Any:
        return self._fused(adagrad.ApplyAdagradV2, var, [shared.rate, shared.epsilon, grad], rows)


class Adadelta(_BuiltIn):
    """Adadelta (Zeiler, 2012)."""

    _hypers, _slot_names = ("rho",), ("accum_grad", "accum_var")

    def __init__(
        self,
        learning_rate: Any = 0.001,
        rho: Any = 0.95,
        epsilon: float | None = 1e-7,
        name: str = "Adadelta",
        **kwargs: Any,
    ) -> None:
        self._configure(locals())

    def _step(self, grad: Tensor, var: Any, rows: Tensor | None, shared: Any) -> Any:
        return self._fused(adadelta.ApplyAdadelta, var, [shared.rate, shared.rho, shared.epsilon, grad], rows)


class Ftrl(_BuiltIn):
    """Follow the regularized leader (McMahan et al., 2013)."""

    _hypers = ("learning_rate_power", "l1_regularization_strength", "l2_regularization_strength")
    _slot_names = ("accumulator", "linear")

    def __init__(
        self,
        learning_rate: Any = 0.001,
        learning_rate_power: float = -0.5,
        initial_accumulator_value: float = 0.1,
        l1_regularization_strength: float = 0.0,
        l2_regularization_strength: float = 0.0,
        name: str = "Ftrl",
        l2_shrinkage_regularization_strength: float = 0.0,
        **kwargs: Any,
    ) -> None:
        self._configure(locals())

    def _create_slots(self, var_list: Sequence[Any]) -> None:
        for var in var_list:  # a variable's two slots are neighbours in saved files
            super()._create_slots([var])

    def _step(self, grad: Tensor, var: Any, rows: Tensor | None, shared: Any) -> Any:
        strengths = [shared.l1_regularization_strength, shared.l2_regularization_strength]
        shrinkage = constant(self.l2_shrinkage_regularization_strength, grad.dtype)
        inputs = [grad, shared.rate, *strengths, shrinkage, shared.learning_rate_power]
        return self._fused(ftrl.ApplyFtrlV2, var, inputs, rows)
