"""Exponential moving averages of variables and tensors."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from tensorglass.api.train import slots
from tensorglass.api.variables import collections, initializers, scopes
from tensorglass.graph import defaults, dtypes
from tensorglass.graph.conversion import convert_to_tensor
from tensorglass.graph.keys import GraphKeys
from tensorglass.graph.tensor import Tensor, TensorLike
from tensorglass.ops import core
from tensorglass.ops.math import arithmetic, casts
from tensorglass.ops.state import assignment
from tensorglass.ops.state.variables import Variable


def assign_moving_average(
    variable: Any, value: TensorLike, decay: TensorLike, zero_debias: bool = True, name: str | None = None
) -> Tensor:
    """Move `variable` toward `value` by `1 - decay` of the way.

    `zero_debias` corrects, as Adam does, for the average's having started at zero.
    """
    with defaults.name_scope(name, "AssignMovingAvg", [variable, value, decay]) as scope:
        weight = casts.cast(convert_to_tensor(1.0 - decay, name="decay"), variable.dtype.base_dtype)
        if zero_debias:
            return _assign_debiased(variable, value, weight)
        with defaults.colocate_with(variable):
            return assignment.assign_sub(variable, (variable - value) * weight, name=scope)


def _unused(name: str) -> str:
    taken = {variable.op.name for variable in scopes.get_variable_scope().global_variables()}
    candidates = (f"{name}_{number}" if number else name for number in range(len(taken) + 1))
    return next(one for one in candidates if scopes.get_variable_scope().full_name(one) not in taken)


def _assign_debiased(average: Any, value: TensorLike, weight: Tensor) -> Tensor:
    with (
        scopes.variable_scope(slots.base_name(average), values=[average, value, weight]),
        defaults.colocate_with(average),
    ):
        options = {"dtype": average.dtype, "initializer": initializers.Zeros(), "trainable": False}
        biased = scopes.get_variable(_unused("biased"), average.shape, **options)
        count = scopes.get_variable(_unused("local_step"), [], **options)
    with defaults.colocate_with(average):
        biased = assignment.assign_sub(biased, (biased - value) * weight)
        count = count.assign_add(1)
        correction = 1 - arithmetic.pow(1.0 - weight, count)
        return assignment.assign(
            average, biased / correction, name=defaults.get_default_graph().get_name_scope() + "/"
        )


def weighted_moving_average(
    value: Tensor,
    decay: TensorLike,
    weight: Tensor,
    truediv: bool = True,
    collections: Any = None,
    name: str | None = None,
) -> Tensor:
    """The moving average of `value * weight`, divided by that of `weight`."""
    with scopes.variable_scope(name, "WeightedMovingAvg", [value, weight, decay]) as scope:
        options = {"initializer": initializers.Zeros(), "trainable": False, "collections": collections}
        products = scopes.get_variable("value_x_weight", value.shape, value.dtype, **options)
        weights = scopes.get_variable("weight", weight.shape, weight.dtype, **options)
        numerator = assign_moving_average(products, value * weight, decay, zero_debias=False)
        denominator = assign_moving_average(weights, weight, decay, zero_debias=False)
        return (arithmetic.truediv if truediv else arithmetic.divide)(numerator, denominator, name=scope.name)


class ExponentialMovingAverage:
    """Keeps a shadow variable for each value that it is applied to.

    With `num_updates`, the decay is at most (1 + n) / (10 + n), so that the averages move quickly at first.
    """

    def __init__(
        self,
        decay: TensorLike,
        num_updates: Any = None,
        zero_debias: bool = False,
        name: str = "ExponentialMovingAverage",
    ) -> None:
        self._decay, self._num_updates, self._zero_debias, self.name = decay, num_updates, zero_debias, name
        self._averages: dict[Any, Variable] = {}

    def apply(self, var_list: Iterable[Any] | None = None) -> Any:
        """An op that updates the averages. A variable's starts at its value, and a tensor's at zero."""
        values = list(collections.trainable_variables() if var_list is None else var_list)
        for value in values:
            if not value.dtype.is_floating:
                raise TypeError(f"only floats can be averaged, not {value}")
            if value not in self._averages:
                with defaults.init_scope():
                    self._averages[value] = self._shadow(value)
        with defaults.name_scope(self.name) as scope:
            decay = convert_to_tensor(self._decay, name="decay")
            if self._num_updates is not None:
                count = casts.cast(self._num_updates, dtypes.float32, "num_updates")
                decay = arithmetic.minimum(decay, (1.0 + count) / (10.0 + count))
            updates = [
                assign_moving_average(
                    self._averages[v], v, decay, self._zero_debias and not isinstance(v, Variable)
                )
                for v in values
            ]
            return core.group(*updates, name=scope)

    def _shadow(self, value: Any) -> Variable:
        if not isinstance(value, Variable):
            return slots.create_zeros_slot(value, self.name, colocate_with_primary=value.dtype.is_ref)
        start = value.read_value() if value.graph is None else value.initialized_value()
        shadow = slots.create_slot(value, start, self.name)
        defaults.add_to_collection(GraphKeys.MOVING_AVERAGE_VARIABLES, value)
        return shadow

    def average(self, var: Any) -> Variable | None:
        """The variable that holds the average of `var`, if there is one."""
        return self._averages.get(var)

    def average_name(self, var: Any) -> str:
        """The name that the average of `var` has, or would have, in a checkpoint."""
        if var in self._averages:
            return slots.base_name(self._averages[var])
        return defaults.get_default_graph().unique_name(
            f"{slots.base_name(var)}/{self.name}", mark_as_used=False
        )

    def variables_to_restore(
        self, moving_avg_variables: Iterable[Variable] | None = None
    ) -> dict[str, Variable]:
        """For a Saver: loads each averaged variable from its average, and the others from themselves."""
        if moving_avg_variables is None:
            moving_avg_variables = collections.trainable_variables() + collections.moving_average_variables()
        names = {self.average_name(variable): variable for variable in moving_avg_variables}
        averaged = set(names.values())
        return {v.op.name: v for v in collections.global_variables() if v not in averaged} | names
