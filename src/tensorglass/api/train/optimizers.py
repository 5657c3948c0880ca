"""The optimizers of tf.train. Each names its slots and hyperparameters; the formulas are in ops/training."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, ClassVar

from tensorglass.api.train.optimizer import Optimizer
from tensorglass.api.variables import initializers
from tensorglass.graph import defaults, registry
from tensorglass.graph.composite import IndexedSlices
from tensorglass.graph.conversion import constant, convert_to_tensor
from tensorglass.graph.registry import OpDef
from tensorglass.graph.tensor import Tensor
from tensorglass.ops import core
from tensorglass.ops.array import filling, shaping
from tensorglass.ops.math import arithmetic, casts
from tensorglass.ops.state import assignment, scatter
from tensorglass.ops.state.resource import is_resource_variable
from tensorglass.ops.state.variables import Variable
from tensorglass.ops.training import adadelta, adagrad, adam, descent, ftrl, proximal, rmsprop


def apply_update(
    dense: OpDef, variables: Sequence[Any], inputs: Sequence[Any], indices: Any = None, **attrs: Any
) -> Any:
    """Build the variant of an update op that suits the variables' kind and the gradient's."""
    is_resource = is_resource_variable(variables[0])
    prefix = "Resource" * is_resource + "Sparse" * (indices is not None)
    arguments = [*(variable.handle if is_resource else variable for variable in variables), *inputs]
    if indices is not None:  # they come right after the gradient
        arguments.insert([arg.form for arg in dense.signature.inputs].index("Array") + 1, indices)
    return registry.lookup(prefix + dense.name.lstrip("_"))(*arguments, **attrs)


class FusedOptimizer(Optimizer):
    """An optimizer whose update is one op, so that `_step` serves all four kinds of update."""

    # The attributes that hold hyperparameters, each with the name of its tensor. `_prepare` converts them,
    # and keeps each tensor as the attribute with `_suffix` added, where subclasses expect it.
    _hyperparameters: ClassVar[dict[str, str]]
    _suffix = "_tensor"

    def _step(self, grad: Tensor, var: Any, indices: Tensor | None = None) -> Any:
        raise NotImplementedError

    def _prepare(self) -> None:
        for attribute, name in self._hyperparameters.items():
            value = self._call_if_callable(getattr(self, attribute))
            setattr(self, attribute + self._suffix, convert_to_tensor(value, name=name))

    def _cast(self, var: Any, *attributes: str) -> list[Tensor]:
        """Some hyperparameters, or all of them, in the variable's dtype."""
        tensors = [
            getattr(self, attribute + self._suffix) for attribute in attributes or self._hyperparameters
        ]
        return [casts.cast(tensor, var.dtype.base_dtype) for tensor in tensors]

    def _fused(
        self, dense: OpDef, var: Any, slots: str, inputs: Sequence[Any], indices: Any, **attrs: Any
    ) -> Any:
        variables = [var, *(self.get_slot(var, slot) for slot in slots.split())]
        update = apply_update(dense, variables, inputs, indices, use_locking=self._use_locking, **attrs)
        return update.op if isinstance(update, Tensor) else update

    def _constant_slot(self, var: Any, value: float, slot_name: str, op_name: str) -> None:
        with defaults.colocate_with(var):
            filled = constant(value, var.dtype.base_dtype, var.shape)
        self._get_or_make_slot(var, filled, slot_name, op_name)

    def _apply_dense(self, grad: Tensor, var: Any) -> Any:
        return self._step(grad, var)

    def _resource_apply_dense(self, grad: Tensor, handle: Any) -> Any:
        return self._step(grad, handle)

    def _apply_sparse(self, grad: IndexedSlices, var: Any) -> Any:
        return self._step(grad.values, var, grad.indices)

    def _resource_apply_sparse(self, grad: Tensor, handle: Any, indices: Tensor) -> Any:
        return self._step(grad, handle, indices)


class GradientDescentOptimizer(FusedOptimizer):
    """Plain gradient descent."""

    _hyperparameters: ClassVar = {"_learning_rate": "learning_rate"}

    def __init__(self, learning_rate: Any, use_locking: bool = False, name: str = "GradientDescent") -> None:
        super().__init__(use_locking, name)
        self._learning_rate = learning_rate

    def _step(self, grad: Tensor, var: Any, indices: Tensor | None = None) -> Any:
        return self._fused(descent.ApplyGradientDescent, var, "", [*self._cast(var), grad], None)

    # The update is linear, so repeated rows need not be summed first.

    def _apply_sparse_duplicate_indices(self, grad: IndexedSlices, var: Any) -> Any:
        return scatter.ScatterSub(var, grad.indices, grad.values * self._cast(var)[0], self._use_locking)

    def _resource_apply_sparse_duplicate_indices(self, grad: Tensor, handle: Any, indices: Tensor) -> Any:
        return scatter.ResourceScatterAdd(
            handle.handle, indices, -grad * self._call_if_callable(self._learning_rate)
        )


class MomentumOptimizer(FusedOptimizer):
    """Gradient descent with momentum."""

    _hyperparameters: ClassVar = {"_learning_rate": "learning_rate", "_momentum": "momentum"}

    def __init__(
        self,
        learning_rate: Any,
        momentum: Any,
        use_locking: bool = False,
        name: str = "Momentum",
        use_nesterov: bool = False,
    ) -> None:
        super().__init__(use_locking, name)
        self._learning_rate, self._momentum, self._use_nesterov = learning_rate, momentum, use_nesterov

    def _create_slots(self, var_list: Sequence[Variable]) -> None:
        for var in var_list:
            self._zeros_slot(var, "momentum", self._name)

    def _step(self, grad: Tensor, var: Any, indices: Tensor | None = None) -> Any:
        rate, momentum = self._cast(var)
        inputs = [rate, grad, momentum]
        return self._fused(
            descent.ApplyMomentum, var, "momentum", inputs, indices, use_nesterov=self._use_nesterov
        )


class AdagradOptimizer(FusedOptimizer):
    """Adagrad."""

    _hyperparameters: ClassVar = {"_learning_rate": "learning_rate"}

    def __init__(
        self,
        learning_rate: Any,
        initial_accumulator_value: float = 0.1,
        use_locking: bool = False,
        name: str = "Adagrad",
    ) -> None:
        _check_positive(initial_accumulator_value=initial_accumulator_value)
        super().__init__(use_locking, name)
        self._learning_rate, self._initial_accumulator_value = learning_rate, initial_accumulator_value

    def _create_slots(self, var_list: Sequence[Variable]) -> None:
        for var in var_list:
            self._create_accumulator(var)

    def _create_accumulator(self, var: Variable) -> None:
        dtype, value = var.dtype.base_dtype, self._initial_accumulator_value

        def filled() -> Tensor:
            return casts.cast(filling.fill(shaping.shape(var), value), dtype)

        initializer = initializers.Constant(value, dtype) if var.shape.is_fully_defined() else filled
        self._get_or_make_slot_with_initializer(var, initializer, var.shape, dtype, "accumulator", self._name)

    def _step(self, grad: Tensor, var: Any, indices: Tensor | None = None) -> Any:
        return self._fused(adagrad.ApplyAdagrad, var, "accumulator", [*self._cast(var), grad], indices)


class AdadeltaOptimizer(FusedOptimizer):
    """Adadelta."""

    _hyperparameters, _suffix = {"_lr": "lr", "_rho": "rho", "_epsilon": "epsilon"}, "_t"

    def __init__(
        self,
        learning_rate: Any = 0.001,
        rho: Any = 0.95,
        epsilon: Any = 1e-8,
        use_locking: bool = False,
        name: str = "Adadelta",
    ) -> None:
        super().__init__(use_locking, name)
        self._lr, self._rho, self._epsilon = learning_rate, rho, epsilon

    def _create_slots(self, var_list: Sequence[Variable]) -> None:
        for var in var_list:
            self._zeros_slot(var, "accum", self._name)
            self._zeros_slot(var, "accum_update", self._name)

    def _step(self, grad: Tensor, var: Any, indices: Tensor | None = None) -> Any:
        return self._fused(
            adadelta.ApplyAdadelta, var, "accum accum_update", [*self._cast(var), grad], indices
        )


class RMSPropOptimizer(FusedOptimizer):
    """RMSProp, with optional momentum and centering."""

    _hyperparameters: ClassVar = {
        "_learning_rate": "learning_rate",
        "_decay": "decay",
        "_momentum": "momentum",
        "_epsilon": "epsilon",
    }

    def __init__(
        self,
        learning_rate: Any,
        decay: Any = 0.9,
        momentum: Any = 0.0,
        epsilon: Any = 1e-10,
        use_locking: bool = False,
        centered: bool = False,
        name: str = "RMSProp",
    ) -> None:
        super().__init__(use_locking, name)
        self._learning_rate, self._decay, self._momentum = learning_rate, decay, momentum
        self._epsilon, self._centered = epsilon, centered

    def _create_slots(self, var_list: Sequence[Variable]) -> None:
        for var in var_list:
            ones = initializers.Ones() if var.shape.is_fully_defined() else filling.ones_like(var)
            self._get_or_make_slot_with_initializer(
                var, ones, var.shape, var.dtype.base_dtype, "rms", self._name
            )
            if self._centered:
                self._zeros_slot(var, "mg", self._name)
            self._zeros_slot(var, "momentum", self._name)

    def _step(self, grad: Tensor, var: Any, indices: Tensor | None = None) -> Any:
        inputs = [*self._cast(var), grad]
        if self._centered:
            return self._fused(rmsprop.ApplyCenteredRMSProp, var, "mg rms momentum", inputs, indices)
        return self._fused(rmsprop.ApplyRMSProp, var, "rms momentum", inputs, indices)


class AdamOptimizer(FusedOptimizer):
    """Adam."""

    _hyperparameters: ClassVar = {
        "_lr": "learning_rate",
        "_beta1": "beta1",
        "_beta2": "beta2",
        "_epsilon": "epsilon",
    }
    _suffix = "_t"
    # Those whose powers are kept, to correct the averages' bias.
    _decaying: tuple[str, ...] = ("beta1", "beta2")

    def __init__(
        self,
        learning_rate: Any = 0.001,
        beta1: Any = 0.9,
        beta2: Any = 0.999,
        epsilon: Any = 1e-8,
        use_locking: bool = False,
        name: str = "Adam",
    ) -> None:
        super().__init__(use_locking, name)
        self._lr, self._beta1, self._beta2, self._epsilon = learning_rate, beta1, beta2, epsilon

    def _create_slots(self, var_list: Sequence[Variable]) -> None:
        first = min(var_list, key=lambda var: var.name)
        for beta in self._decaying:
            self._create_non_slot_variable(getattr(self, "_" + beta), beta + "_power", first)
        for var in var_list:
            self._zeros_slot(var, "m", self._name)
            self._zeros_slot(var, "v", self._name)

    def _get_beta_accumulators(self) -> tuple[Variable, ...]:
        with defaults.init_scope():
            graph = None if defaults.executing_eagerly() else defaults.get_default_graph()
        return tuple(self._get_non_slot_variable(beta + "_power", graph) for beta in self._decaying)

    def _scalars(self, var: Any) -> list[Tensor]:
        """The powers of the betas, then the hyperparameters."""
        return [
            casts.cast(power, var.dtype.base_dtype) for power in self._get_beta_accumulators()
        ] + self._cast(var)

    def _step(self, grad: Tensor, var: Any, indices: Tensor | None = None) -> Any:
        if indices is None:
            return self._fused(adam.ApplyAdam, var, "m v", [*self._scalars(var), grad], None)
        # There is no sparse op: the averages of all rows decay, so all rows move.
        beta1_power, beta2_power, rate, beta1, beta2, epsilon = self._scalars(var)
        step_size = rate * arithmetic.sqrt(1 - beta2_power) / (1 - beta1_power)
        m = self._decay_and_add(self.get_slot(var, "m"), beta1, indices, grad * (1 - beta1))
        v = self._decay_and_add(self.get_slot(var, "v"), beta2, indices, (grad * grad) * (1 - beta2))
        root = arithmetic.sqrt(v)
        return core.group(
            assignment.assign_sub(var, step_size * m / (root + epsilon), self._use_locking), m, v
        )

    def _decay_and_add(self, average: Any, beta: Tensor, indices: Tensor, rows: Tensor) -> Tensor:
        with defaults.control_dependencies(
            [assignment.assign(average, average * beta, use_locking=self._use_locking)]
        ):
            return add_rows(average, indices, rows, self._use_locking)

    def _finish(self, update_ops: list[Any], name_scope: str) -> Any:
        powers = self._get_beta_accumulators()
        with defaults.control_dependencies(update_ops), defaults.colocate_with(powers[0]):
            decays = [
                power.assign(power * getattr(self, f"_{beta}_t"), self._use_locking)
                for beta, power in zip(self._decaying, powers)
            ]
        return core.group(*update_ops, *decays, name=name_scope)


def add_rows(variable: Any, indices: Tensor, rows: Tensor, use_locking: bool = False) -> Tensor:
    """The variable's value once `rows` have been added to it."""
    if not is_resource_variable(variable):
        return scatter.ScatterAdd(variable, indices, rows, use_locking)
    with defaults.control_dependencies([scatter.ResourceScatterAdd(variable.handle, indices, rows)]):
        return variable.value()


def _check_positive(**values: float) -> None:
    for name, value in values.items():
        if value <= 0:
            raise ValueError(f"{name} must be positive, not {value}")


_PENALTIES = {
    "_l1_regularization_strength": "l1_regularization_strength",
    "_l2_regularization_strength": "l2_regularization_strength",
}


class ProximalGradientDescentOptimizer(FusedOptimizer):
    """Gradient descent with exact L1 and L2 penalties."""

    _hyperparameters: ClassVar = {"_learning_rate": "learning_rate"} | _PENALTIES

    def __init__(
        self,
        learning_rate: Any,
        l1_regularization_strength: Any = 0.0,
        l2_regularization_strength: Any = 0.0,
        use_locking: bool = False,
        name: str = "ProximalGradientDescent",
    ) -> None:
        super().__init__(use_locking, name)
        self._learning_rate = learning_rate
        self._l1_regularization_strength = l1_regularization_strength
        self._l2_regularization_strength = l2_regularization_strength

    def _step(self, grad: Tensor, var: Any, indices: Tensor | None = None) -> Any:
        return self._fused(proximal.ApplyProximalGradientDescent, var, "", [*self._cast(var), grad], indices)


class ProximalAdagradOptimizer(ProximalGradientDescentOptimizer):
    """Adagrad with exact L1 and L2 penalties."""

    def __init__(
        self,
        learning_rate: Any,
        initial_accumulator_value: float = 0.1,
        l1_regularization_strength: Any = 0.0,
        l2_regularization_strength: Any = 0.0,
        use_locking: bool = False,
        name: str = "ProximalAdagrad",
    ) -> None:
        _check_positive(initial_accumulator_value=initial_accumulator_value)
        super().__init__(
            learning_rate, l1_regularization_strength, l2_regularization_strength, use_locking, name
        )
        self._initial_accumulator_value = initial_accumulator_value

    def _create_slots(self, var_list: Sequence[Variable]) -> None:
        for var in var_list:
            self._constant_slot(var, self._initial_accumulator_value, "accumulator", self._name)

    def _step(self, grad: Tensor, var: Any, indices: Tensor | None = None) -> Any:
        return self._fused(
            proximal.ApplyProximalAdagrad, var, "accumulator", [*self._cast(var), grad], indices
        )


class AdagradDAOptimizer(ProximalGradientDescentOptimizer):
    """Adagrad with dual averaging, for sparse linear models."""

    _hyperparameters: ClassVar = {"_learning_rate": "learning_rate"}

    def __init__(
        self,
        learning_rate: Any,
        global_step: Any,
        initial_gradient_squared_accumulator_value: float = 0.1,
        l1_regularization_strength: Any = 0.0,
        l2_regularization_strength: Any = 0.0,
        use_locking: bool = False,
        name: str = "AdagradDA",
    ) -> None:
        _check_positive(initial_gradient_squared_accumulator_value=initial_gradient_squared_accumulator_value)
        super().__init__(
            learning_rate, l1_regularization_strength, l2_regularization_strength, use_locking, name
        )
        self._global_step, self._initial_value = global_step, initial_gradient_squared_accumulator_value

    def _create_slots(self, var_list: Sequence[Variable]) -> None:
        for var in var_list:
            with defaults.colocate_with(var):
                sums, squares = (
                    constant(value, var.dtype.base_dtype, var.shape) for value in (0.0, self._initial_value)
                )
            self._get_or_make_slot(var, sums, "gradient_accumulator", self._name)
            self._get_or_make_slot(var, squares, "gradient_squared_accumulator", self._name)

    def _prepare(self) -> None:
        super()._prepare()
        self._next_step = core.identity(self._global_step) + 1

    def _step(self, grad: Tensor, var: Any, indices: Tensor | None = None) -> Any:
        step, (rate,) = core.identity(self._next_step), self._cast(var)
        penalties = [casts.cast(getattr(self, attribute), var.dtype.base_dtype) for attribute in _PENALTIES]
        slots = "gradient_accumulator gradient_squared_accumulator"
        return self._fused(proximal.ApplyAdagradDA, var, slots, [grad, rate, *penalties, step], indices)


class FtrlOptimizer(ProximalGradientDescentOptimizer):
    """Follow the regularized leader."""

    _hyperparameters = ProximalGradientDescentOptimizer._hyperparameters | {
        "_l2_shrinkage_regularization_strength": "l2_shrinkage_regularization_strength",
        "_learning_rate_power": "learning_rate_power",
    }

    def __init__(
        self,
        learning_rate: Any,
        learning_rate_power: float = -0.5,
        initial_accumulator_value: float = 0.1,
        l1_regularization_strength: float = 0.0,
        l2_regularization_strength: float = 0.0,
        use_locking: bool = False,
        name: str = "Ftrl",
        accum_name: str | None = None,
        linear_name: str | None = None,
        l2_shrinkage_regularization_strength: float = 0.0,
    ) -> None:
        strengths = (
            l1_regularization_strength,
            l2_regularization_strength,
            l2_shrinkage_regularization_strength,
        )
        if min(initial_accumulator_value, -learning_rate_power, *strengths) < 0:
            raise ValueError(
                "learning_rate_power cannot be positive, nor the accumulator or a penalty negative"
            )
        super().__init__(
            learning_rate, l1_regularization_strength, l2_regularization_strength, use_locking, name
        )
        self._learning_rate_power = learning_rate_power
        self._initial_accumulator_value = initial_accumulator_value
        self._l2_shrinkage_regularization_strength = l2_shrinkage_regularization_strength
        self._accum_name, self._linear_name = accum_name or name, linear_name or name

    def _create_slots(self, var_list: Sequence[Variable]) -> None:
        for var in var_list:
            self._constant_slot(var, self._initial_accumulator_value, "accum", self._accum_name)
            self._zeros_slot(var, "linear", self._linear_name)

    def _step(self, grad: Tensor, var: Any, indices: Tensor | None = None) -> Any:
        if self._l2_shrinkage_regularization_strength > 0:
            return self._fused(ftrl.ApplyFtrlV2, var, "accum linear", [grad, *self._cast(var)], indices)
        scalars = self._cast(var, "_learning_rate", *_PENALTIES, "_learning_rate_power")
        return self._fused(ftrl.ApplyFtrl, var, "accum linear", [grad, *scalars], indices)
