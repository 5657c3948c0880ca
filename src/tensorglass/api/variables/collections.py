"""The standard collections of variables, and the ops that initialize or check a list of them."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from tensorglass.graph import defaults, dtypes
from tensorglass.graph.conversion import constant
from tensorglass.graph.keys import GraphKeys
from tensorglass.graph.tensor import Tensor
from tensorglass.ops import core
from tensorglass.ops.array import gathering, joining, shaping
from tensorglass.ops.math import logic
from tensorglass.ops.state.variables import Variable


def global_variables(scope: str | None = None) -> list[Variable]:
    """The variables that a checkpoint saves, optionally those whose names start with `scope`."""
    return defaults.get_collection(GraphKeys.GLOBAL_VARIABLES, scope)


def local_variables(scope: str | None = None) -> list[Variable]:
    """The variables that are not saved, such as metrics' counters."""
    return defaults.get_collection(GraphKeys.LOCAL_VARIABLES, scope)


def trainable_variables(scope: str | None = None) -> list[Variable]:
    """The variables that an optimizer changes by default."""
    return defaults.get_collection(GraphKeys.TRAINABLE_VARIABLES, scope)


def model_variables(scope: str | None = None) -> list[Variable]:
    """The variables that were marked as part of the model itself."""
    return defaults.get_collection(GraphKeys.MODEL_VARIABLES, scope)


def moving_average_variables(scope: str | None = None) -> list[Variable]:
    """The variables whose moving averages are kept."""
    return defaults.get_collection(GraphKeys.MOVING_AVERAGE_VARIABLES, scope)


def variables_initializer(var_list: Sequence[Variable], name: str = "init") -> Any:
    """An op that gives these variables their initial values."""
    if var_list and not defaults.executing_eagerly():
        return core.group(*[variable.initializer for variable in var_list], name=name)
    return core.no_op(name=name)


def global_variables_initializer() -> Any:
    """An op that initializes the global variables that exist so far."""
    return variables_initializer(global_variables())


def local_variables_initializer() -> Any:
    """An op that initializes the local variables that exist so far."""
    return variables_initializer(local_variables())


def report_uninitialized_variables(
    var_list: Sequence[Variable] | None = None, name: str = "report_uninitialized_variables"
) -> Tensor:
    """A vector of the names of the variables that have no value yet."""
    var_list = global_variables() + local_variables() if var_list is None else var_list
    with defaults.name_scope(name):
        states = [variable.is_initialized() for variable in var_list]
        with defaults.device("/cpu:0"):
            if not var_list:
                return constant([], dtypes.string)
            missing = logic.logical_not(joining.stack(states))
            return gathering.boolean_mask(constant([variable.op.name for variable in var_list]), missing)


def assert_variables_initialized(var_list: Sequence[Variable] | None = None) -> Tensor | None:
    """A tensor whose evaluation raises FailedPreconditionError unless all the variables have values."""
    ranks = []
    for variable in global_variables() + local_variables() if var_list is None else var_list:
        with defaults.colocate_with(variable):
            ranks.append(shaping.Rank(variable))
    return joining.stack(ranks) if len(ranks) > 1 else next(iter(ranks), None)
