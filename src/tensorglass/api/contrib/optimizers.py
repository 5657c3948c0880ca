"""`tf.contrib.opt`: variations on the optimizers of tf.train."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from tensorglass.api.saving.saver import Saver
from tensorglass.api.train.averages import ExponentialMovingAverage
from tensorglass.api.train.optimizer import Optimizer, WrappingOptimizer
from tensorglass.api.train.optimizers import AdamOptimizer, MomentumOptimizer, add_rows
from tensorglass.api.variables import collections
from tensorglass.graph import defaults
from tensorglass.graph.composite import IndexedSlices
from tensorglass.graph.tensor import Tensor
from tensorglass.ops import core
from tensorglass.ops.array import searching
from tensorglass.ops.array.gathering import gather
from tensorglass.ops.linalg.norms import norm
from tensorglass.ops.math import arithmetic, casts, clipping, logic
from tensorglass.ops.training import adam, descent


def _set_rows(variable: Any, indices: Tensor, rows: Tensor, use_locking: bool) -> Any:
    return variable.scatter_update(IndexedSlices(rows, indices), use_locking)


class LazyAdamOptimizer(AdamOptimizer):
    """Adam whose sparse steps touch only the rows that have a gradient."""

    def _step(self, grad: Tensor, var: Any, indices: Tensor | None = None) -> Any:
        if indices is None:
            return super()._step(grad, var)
        beta1_power, beta2_power, rate, beta1, beta2, epsilon = self._scalars(var)
        m, v, lock = self.get_slot(var, "m"), self.get_slot(var, "v"), self._use_locking
        m_rows = beta1 * gather(m, indices) + (1 - beta1) * grad
        v_rows = beta2 * gather(v, indices) + (1 - beta2) * arithmetic.square(grad)
        step_size = rate * arithmetic.sqrt(1 - beta2_power) / (1 - beta1_power)
        step = add_rows(var, indices, -step_size * m_rows / (arithmetic.sqrt(v_rows) + epsilon), lock)
        return core.group(step, _set_rows(m, indices, m_rows, lock), _set_rows(v, indices, v_rows, lock))


class NadamOptimizer(AdamOptimizer):
    """Adam with Nesterov's momentum (Dozat, 2016)."""

    def _step(self, grad: Tensor, var: Any, indices: Tensor | None = None) -> Any:
        if indices is None:
            return self._fused(
                adam.ApplyAdam, var, "m v", [*self._scalars(var), grad], None, use_nesterov=True
            )
        beta1_power, beta2_power, rate, beta1, beta2, epsilon = self._scalars(var)
        m = self._decay_and_add(self.get_slot(var, "m"), beta1, indices, grad * (1 - beta1))
        v = self._decay_and_add(self.get_slot(var, "v"), beta2, indices, grad * grad * (1 - beta2))
        step_size = rate * arithmetic.sqrt(1 - beta2_power) / (1 - beta1_power)
        direction = grad * (1 - beta1) + beta1 * gather(m, indices)
        rows = -step_size * direction / (arithmetic.sqrt(gather(v, indices)) + epsilon)
        return core.group(add_rows(var, indices, rows, self._use_locking))


class AdaMaxOptimizer(AdamOptimizer):
    """Adam that scales by the largest recent gradient."""

    _decaying = ("beta1",)

    def __init__(
        self,
        learning_rate: Any = 0.001,
        beta1: Any = 0.9,
        beta2: Any = 0.999,
        epsilon: Any = 1e-8,
        use_locking: bool = False,
        name: str = "AdaMax",
    ) -> None:
        super().__init__(learning_rate, beta1, beta2, epsilon, use_locking, name)

    def _step(self, grad: Tensor, var: Any, indices: Tensor | None = None) -> Any:
        if indices is None:
            return self._fused(adam.ApplyAdaMax, var, "m v", [*self._scalars(var), grad], None)
        beta1_power, rate, beta1, beta2, epsilon = self._scalars(var)
        m, v, lock = self.get_slot(var, "m"), self.get_slot(var, "v"), self._use_locking
        m_rows = beta1 * gather(m, indices) + (1 - beta1) * grad
        v_rows = arithmetic.maximum(beta2 * gather(v, indices), arithmetic.abs(grad))
        step = add_rows(var, indices, -rate / (1 - beta1_power) * m_rows / (v_rows + epsilon), lock)
        return core.group(step, _set_rows(m, indices, m_rows, lock), _set_rows(v, indices, v_rows, lock))


class LARSOptimizer(MomentumOptimizer):
    """Momentum with a rate for each layer, from the sizes of its weights and gradient (You et al., 2017)."""

    def __init__(
        self,
        learning_rate: Any,
        momentum: Any = 0.9,
        weight_decay: float = 0.0001,
        eeta: float = 0.001,
        epsilon: float = 0.0,
        name: str = "LARSOptimizer",
        skip_list: Sequence[str] | None = None,
        use_nesterov: bool = False,
    ) -> None:
        super().__init__(learning_rate, momentum, False, name, use_nesterov)
        self._weight_decay, self._eeta, self._epsilon = weight_decay, eeta, epsilon
        self._skip_list = skip_list or ()

    def compute_lr(self, grad: Tensor, var: Any) -> tuple[Tensor, Tensor]:
        """A variable's rate, and its gradient with the weight decay added."""
        rate = self._cast(var, "_learning_rate")[0]
        if any(part in var.name for part in self._skip_list):
            return rate, grad
        size, slope = norm(var), norm(grad)
        trust = self._eeta * size / (slope + self._weight_decay * size + self._epsilon)
        return rate * logic.SelectV2((size > 0) & (slope > 0), trust, 1.0), grad + self._weight_decay * var

    def _step(self, grad: Tensor, var: Any, indices: Tensor | None = None) -> Any:
        if indices is not None:
            return super()._step(grad, var, indices)
        rate, grad = self.compute_lr(grad, var)
        inputs = [1.0, grad * rate, *self._cast(var, "_momentum")]
        return self._fused(
            descent.ApplyMomentum, var, "momentum", inputs, None, use_nesterov=self._use_nesterov
        )


# Weight decay


class DecoupledWeightDecayExtension(Optimizer):
    """Shrinks each variable before its step, apart from the gradient (Loshchilov and Hutter, 2019).

    It comes before an optimizer in a class's bases.
    """

    def __init__(self, weight_decay: Any, **kwargs: Any) -> None:
        self._weight_decay, self._decay_var_list = weight_decay, set[Any]()
        super().__init__(**kwargs)

    def minimize(self, loss: Any, *args: Any, decay_var_list: Any = None, **kwargs: Any) -> Any:
        self._decay_var_list = set(decay_var_list or ())
        try:
            return super().minimize(loss, *args, **kwargs)
        finally:
            self._decay_var_list = set()

    def apply_gradients(
        self,
        grads_and_vars: Any,
        global_step: Any = None,
        name: str | None = None,
        decay_var_list: Any = None,
    ) -> Any:
        """`decay_var_list` names the variables that decay, which are otherwise all of them."""
        self._decaying_variables = set(decay_var_list or self._decay_var_list)
        return super().apply_gradients(grads_and_vars, global_step, name)

    def _update(self, grad: Any, var: Any) -> Any:
        if self._decaying_variables and var not in self._decaying_variables:
            return super()._update(grad, var)
        rate = casts.cast(self._call_if_callable(self._weight_decay), var.dtype.base_dtype)
        if isinstance(grad, IndexedSlices):
            rows = searching.unique(grad.indices)[0]
            decay = add_rows(var, rows, -rate * gather(var, rows), self._use_locking)
        else:
            decay = var.assign_sub(rate * var, self._use_locking)
        with defaults.control_dependencies([decay]):
            return super()._update(grad, var)


def extend_with_decoupled_weight_decay(base_optimizer: Any) -> type:
    """A subclass of an optimizer that takes `weight_decay` first, and its other arguments by name."""
    return type("OptimizerWithDecoupledWeightDecay", (DecoupledWeightDecayExtension, base_optimizer), {})


class AdamWOptimizer(DecoupledWeightDecayExtension, AdamOptimizer):
    """Adam with decoupled weight decay."""

    def __init__(
        self,
        weight_decay: Any,
        learning_rate: Any = 0.001,
        beta1: Any = 0.9,
        beta2: Any = 0.999,
        epsilon: Any = 1e-8,
        use_locking: bool = False,
        name: str = "AdamW",
    ) -> None:
        settings = {"learning_rate": learning_rate, "beta1": beta1, "beta2": beta2, "epsilon": epsilon}
        super().__init__(weight_decay, **settings, use_locking=use_locking, name=name)


class MomentumWOptimizer(DecoupledWeightDecayExtension, MomentumOptimizer):
    """Momentum with decoupled weight decay."""

    def __init__(
        self,
        weight_decay: Any,
        learning_rate: Any,
        momentum: Any,
        use_locking: bool = False,
        name: str = "MomentumW",
        use_nesterov: bool = False,
    ) -> None:
        settings = {"learning_rate": learning_rate, "momentum": momentum, "use_nesterov": use_nesterov}
        super().__init__(weight_decay, **settings, use_locking=use_locking, name=name)


# Optimizers that wrap another


class MovingAverageOptimizer(WrappingOptimizer):
    """Keeps a moving average of each variable that it trains."""

    def __init__(
        self,
        opt: Optimizer,
        average_decay: Any = 0.9999,
        num_updates: Any = None,
        sequential_update: bool = True,
    ) -> None:
        super().__init__(opt, "MovingAverageOptimizer")
        self._ema, self._sequential = ExponentialMovingAverage(average_decay, num_updates), sequential_update
        self._twins: dict[Any, Any] = {}

    def apply_gradients(self, grads_and_vars: Any, global_step: Any = None, name: str | None = None) -> Any:
        pairs = list(grads_and_vars)
        step, trained = (
            self._opt.apply_gradients(pairs, global_step, name),
            [v for g, v in pairs if g is not None],
        )
        with defaults.control_dependencies([step] if self._sequential else []):
            averaging = self._ema.apply(trained)
        self._twins = {var: self._ema.average(var) for var in trained}
        self._twins |= {average: var for var, average in self._twins.items()}
        return core.group(step, averaging, name="train_with_avg")

    def swapping_saver(self, var_list: Any = None, name: str = "swapping_saver", **kwargs: Any) -> Saver:
        """A Saver that writes each average under its variable's name, and the other way round."""
        if not self._twins:
            raise RuntimeError("call minimize or apply_gradients before swapping_saver")
        var_list = collections.global_variables() if var_list is None else var_list
        named = var_list if isinstance(var_list, Mapping) else {var.op.name: var for var in var_list}
        saved = set(named.values())
        if lone := [key for key, var in named.items() if self._twins.get(var, var) not in saved]:
            raise ValueError(f"a variable and its average are saved together, but {lone} are alone")
        return Saver({key: self._twins.get(var, var) for key, var in named.items()}, name=name, **kwargs)


class _Clipping(WrappingOptimizer):
    def __init__(self, opt: Optimizer, clip_norm: Any) -> None:
        super().__init__(opt, "ClipByNorm" + opt.get_name())
        self._clip_norm = clip_norm

    def apply_gradients(self, grads_and_vars: Any, global_step: Any = None, name: str | None = None) -> Any:
        grads, variables = zip(*grads_and_vars)
        clipped, _ = clipping.clip_by_global_norm(grads, self._clip_norm)
        return self._opt.apply_gradients(list(zip(clipped, variables)), global_step, name)


def clip_gradients_by_norm(optimizer: Optimizer, clip_norm: Any) -> Optimizer:
    """An optimizer that limits the gradients' global norm before `optimizer` applies them."""
    return _Clipping(optimizer, clip_norm)
