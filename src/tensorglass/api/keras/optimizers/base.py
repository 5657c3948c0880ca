"""Keras's optimizers: hyperparameters that are variables, a step count, and slots."""

from __future__ import annotations

import functools
from collections.abc import Iterable, Sequence
from typing import Any

from tensorglass.api.layers import environment, initializers, serialization
from tensorglass.api.train import schedules
from tensorglass.api.train.optimizer import summed_by_row, taped_gradients
from tensorglass.api.train.schedules import LearningRateSchedule
from tensorglass.graph import defaults, dtypes, nest
from tensorglass.graph.composite import IndexedSlices
from tensorglass.graph.conversion import convert_to_tensor
from tensorglass.graph.tensor import Operand, Tensor
from tensorglass.ops import core
from tensorglass.ops.math import casts, clipping
from tensorglass.ops.state.variables import Variable

_SCHEDULES = {name: one for name, one in vars(schedules).items() if hasattr(one, "from_config")}


def deserialize_schedule(config: Any, custom_objects: Any = None) -> Any:
    """The learning-rate schedule that a config stands for."""
    return serialization.deserialize_keras_object(config, _SCHEDULES, custom_objects, "schedule")


def _gradients(loss: Tensor, params: Sequence[Any]) -> list[Any]:
    from tensorglass.autodiff.gradients import gradients

    found = gradients(loss, [loss.graph.capture(one.handle) if one.graph is None else one for one in params])
    if missing := [one.name for one, gradient in zip(params, found) if gradient is None]:
        raise ValueError(f"the loss has no gradient for {missing}")
    return found


class Optimizer:
    """The base class.

    A subclass declares hyperparameters with `_set_hyper`. It defines `_create_slots`, `_resource_apply_dense`
    and `_resource_apply_sparse`. The keywords are `clipnorm`, `clipvalue`, `decay` and `lr`.
    """

    def __init__(self, name: str, **kwargs: Any) -> None:
        if unknown := kwargs.keys() - {"clipnorm", "clipvalue", "lr", "decay"}:
            raise TypeError(f"{type(self).__name__} does not take {sorted(unknown)}")
        if negative := [
            key for key, value in kwargs.items() if isinstance(value, (int, float)) and value < 0
        ]:
            raise ValueError(f"{negative} cannot be negative")
        self._name, self._use_locking, self._initial_decay = name, True, kwargs.get("decay", 0.0)
        self._hyper: dict[str, Any] = {}
        self._slots: dict[str, dict[Any, Variable]] = {}
        self._weights: list[Variable] = []
        self._non_trainable_weights: list[Variable] = []  # all but the slots, which checkpoints name apart
        self._iterations: Any = None
        vars(self).update({key: kwargs[key] for key in ("clipnorm", "clipvalue") if key in kwargs})

    # Hyperparameters, which read and assign as attributes

    def _set_hyper(self, name: str, value: Any) -> None:
        if isinstance(self._hyper.get(name), Variable) and not (
            isinstance(value, Operand) or callable(value)
        ):
            environment.batch_set_value([(self._hyper[name], value)])
        else:
            self._hyper[name] = value

    def _create_hypers(self) -> None:
        for name, value in sorted(self._hyper.items()):
            if not (isinstance(value, Operand) or callable(value)):
                self._hyper[name] = self.add_weight(name, [], initializer=value)

    def _get_hyper(self, name: str, dtype: Any = None) -> Any:
        if not (isinstance(self._hyper[name], Operand) or callable(self._hyper[name])):
            self._create_hypers()
        if isinstance(value := self._hyper[name], LearningRateSchedule):
            return value
        value = value() if callable(value) else value
        return casts.cast(convert_to_tensor(value), dtype) if dtype else value

    def __getattr__(self, name: str) -> Any:
        if (key := "learning_rate" if name == "lr" else name) in vars(self).get("_hyper", ()):
            return self._get_hyper(key)
        raise AttributeError(f"{type(self).__name__} has no attribute {name!r}")

    def __setattr__(self, name: str, value: Any) -> None:
        if (key := "learning_rate" if name == "lr" else name) in vars(self).get("_hyper", ()):
            self._set_hyper(key, value)
        else:
            super().__setattr__(name, value)

    def _decayed_lr(self, var_dtype: Any) -> Tensor:
        rate = self._get_hyper("learning_rate", var_dtype)
        if isinstance(rate, LearningRateSchedule):
            rate = casts.cast(rate(casts.cast(self.iterations, var_dtype)), var_dtype)
        if self._initial_decay > 0:
            rate /= 1 + self._get_hyper("decay", var_dtype) * casts.cast(self.iterations, var_dtype)
        return rate

    # State

    def _variable(self, name: str, shape: Any, dtype: Any, initializer: Any) -> Variable:
        is_rule = isinstance(initializer, str) or callable(initializer)
        initial = (
            functools.partial(initializers.get(initializer), shape, dtype=dtype) if is_rule else initializer
        )
        return environment.track_variable(Variable(initial, False, name=name, dtype=dtype, use_resource=True))

    def add_weight(
        self, name: str, shape: Any, dtype: Any = None, initializer: Any = "zeros", **unused: Any
    ) -> Variable:
        """Make a variable of the optimizer's own."""
        self._non_trainable_weights.append(self._variable(name, shape, dtype or dtypes.float32, initializer))
        return self._non_trainable_weights[-1]

    @property
    def iterations(self) -> Any:
        """The variable that counts the steps."""
        if self._iterations is None:
            self._iterations = self.add_weight("iter", [], dtypes.int64)
            self._weights.append(self._iterations)
        return self._iterations

    @iterations.setter
    def iterations(self, variable: Variable) -> None:
        if self._iterations is not None:
            raise RuntimeError("the optimizer already has a variable that counts its steps")
        self._iterations = variable
        self._weights.append(variable)

    def add_slot(self, var: Any, slot_name: str, initializer: Any = "zeros") -> Variable:
        """A variable that shadows `var`, made the first time that it is asked for."""
        if var not in (slots := self._slots.setdefault(slot_name, {})):
            name = f"{var._shared_name}/{slot_name}"
            slots[var] = self._variable(name, var.shape, var.dtype.base_dtype, initializer)
            self._weights.append(slots[var])
        return slots[var]

    def get_slot(self, var: Any, slot_name: str) -> Any:
        return self._slots[slot_name][var]

    def get_slot_names(self) -> list[str]:
        return list(self._slots)

    def _create_all_weights(self, var_list: Sequence[Any]) -> None:
        with defaults.name_scope(self._name):
            self._create_weights(var_list)

    def _create_weights(self, var_list: Sequence[Any]) -> None:
        _ = self.iterations
        self._create_hypers()
        self._create_slots(var_list)

    @property
    def weights(self) -> list[Variable]:
        return self._weights

    def variables(self) -> list[Variable]:
        return self._weights

    def get_weights(self) -> list[Any]:
        return environment.batch_get_value(self.weights)

    def set_weights(self, weights: Sequence[Any]) -> None:
        wanted, given = [weight.dims for weight in self.weights], [value.shape for value in weights]
        if wanted != given:
            raise ValueError(f"optimizer {self._name} has weights of shapes {wanted}, but was given {given}")
        environment.batch_set_value(list(zip(self.weights, weights)))

    # Steps

    def _clipped(self, gradients: list[Any]) -> list[Any]:
        if norm := getattr(self, "clipnorm", None):
            gradients = [one if one is None else clipping.clip_by_norm(one, norm) for one in gradients]
        if limit := getattr(self, "clipvalue", None):
            gradients = [
                one if one is None else clipping.clip_by_value(one, -limit, limit) for one in gradients
            ]
        return gradients

    def minimize(self, loss: Any, var_list: Any, grad_loss: Any = None, name: str | None = None) -> Any:
        """One step on what the function `loss` computes."""
        gradients, variables = zip(*taped_gradients(loss, var_list, grad_loss))
        return self.apply_gradients(zip(self._clipped(list(gradients)), variables), name)

    def get_gradients(self, loss: Tensor, params: Any) -> list[Any]:
        """The gradients of a symbolic loss, clipped."""
        with loss.graph.as_default(), defaults.name_scope(f"{self._name}/gradients"):
            return self._clipped(_gradients(loss, nest.flatten(params)))

    def get_updates(self, loss: Tensor, params: Sequence[Any]) -> list[Any]:
        """The ops of one step on a symbolic loss."""
        return [self.apply_gradients(zip(self.get_gradients(loss, params), params))] if params else []

    def apply_gradients(self, grads_and_vars: Iterable[Any], name: str | None = None) -> Any:
        """Update each variable that has a gradient, and then count the step."""
        given = list(grads_and_vars)
        if not (pairs := [(grad, var) for grad, var in given if grad is not None]):
            raise ValueError(f"No gradients provided for any variable: {[var.name for _, var in given]}")
        with defaults.name_scope(self._name):
            with defaults.init_scope():
                self._create_weights([var for _, var in pairs])
            self._prepare([var for _, var in pairs])
            with defaults.name_scope(name or self._name):
                updates = [self._update(grad, var) for grad, var in pairs]
                with defaults.control_dependencies([update for update in updates if update is not None]):
                    step = self.iterations.assign_add(1)
        return step if defaults.executing_eagerly() else step.op

    def _update(self, grad: Any, var: Any) -> Any:
        with defaults.name_scope("update" if var.graph is None else f"update_{var.op.name}"):
            if isinstance(grad, IndexedSlices):
                if var.constraint is not None:
                    raise RuntimeError(f"{var.name} has a constraint, which a sparse update cannot keep")
                values, rows = summed_by_row(grad.values, grad.indices)
                return self._resource_apply_sparse(values, var, rows)
            update = self._resource_apply_dense(convert_to_tensor(grad), var)
            if var.constraint is None:
                return update
            with defaults.control_dependencies([update]):
                return var.assign(var.constraint(var))

    # For subclasses to define

    def _create_slots(self, var_list: Sequence[Any]) -> None:
        """Make the variables that the updates need."""

    def _prepare(self, var_list: Sequence[Any]) -> None:
        """Compute what all the updates share."""

    def _resource_apply_dense(self, grad: Tensor, var: Any) -> Any:
        raise NotImplementedError(f"{type(self).__name__} must define _resource_apply_dense")

    def _resource_apply_sparse(self, grad: Tensor, var: Any, indices: Tensor) -> Any:
        raise NotImplementedError(f"{type(self).__name__} cannot apply sparse gradients")

    # As a config

    def _serialize_hyperparameter(self, hyperparameter_name: str) -> Any:
        if isinstance(value := self._hyper[hyperparameter_name], LearningRateSchedule):
            return serialization.serialize_keras_object(value)
        value = value() if callable(value) else value
        return environment.batch_get_value([value])[0] if isinstance(value, Operand) else value

    def get_config(self) -> dict[str, Any]:
        return {"name": self._name} | {key: one for key, one in vars(self).items() if key.startswith("clip")}

    @classmethod
    def from_config(cls, config: dict[str, Any], custom_objects: Any = None) -> Any:
        config = {"learning_rate" if key == "lr" else key: value for key, value in config.items()}
        if isinstance(config.get("learning_rate"), dict):
            config["learning_rate"] = deserialize_schedule(config["learning_rate"], custom_objects)
        return cls(**config)


class TFOptimizer:
    """An optimizer of tf.train, as a model uses one."""

    def __init__(self, optimizer: Any) -> None:
        self.optimizer = optimizer
        self.iterations = environment.track_variable(
            Variable(0, False, name="iterations", dtype=dtypes.int64, use_resource=True)
        )

    def _clipped(self, gradients: list[Any]) -> list[Any]:
        return gradients

    def _create_all_weights(self, var_list: Sequence[Any]) -> None:
        """It makes them with its first step."""

    def apply_gradients(self, grads_and_vars: Iterable[Any]) -> Any:
        step = self.optimizer.apply_gradients(grads_and_vars, self.iterations)
        for variable in self.optimizer.variables():
            environment.track_variable(variable)
        return step

    def get_updates(self, loss: Tensor, params: Sequence[Any]) -> list[Any]:
        return [self.apply_gradients(zip(_gradients(loss, params), params)) if params else core.no_op()]
