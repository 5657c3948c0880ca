"""Making, reading and assigning the variables that Keras's session looks after."""

from __future__ import annotations

from typing import Any

from tensorglass.api.layers import environment
from tensorglass.api.layers.environment import settings
from tensorglass.graph import conversion
from tensorglass.graph.tensor import Tensor
from tensorglass.ops.array import filling
from tensorglass.ops.state.variables import Variable


def variable(value: Any, dtype: Any = None, name: Any = None, constraint: Any = None) -> Any:
    """A variable that Keras's session initializes."""
    made = Variable(
        value, name=name, dtype=dtype or settings.floatx, constraint=constraint, use_resource=True
    )
    return environment.track_variable(made)


def zeros(shape: Any, dtype: Any = None, name: Any = None) -> Any:
    """A variable of zeros, or a tensor if the shape is not known."""
    return _kept(filling.zeros(shape, dtype or settings.floatx, name), name)


def ones(shape: Any, dtype: Any = None, name: Any = None) -> Any:
    """A variable of ones, or a tensor if the shape is not known."""
    return _kept(filling.ones(shape, dtype or settings.floatx, name), name)


def _kept(value: Tensor, name: Any) -> Any:
    return variable(value, value.dtype, name) if value.shape.is_fully_defined() else value


def get_value(x: Any) -> Any:
    """The value of a variable or a tensor."""
    return environment.batch_get_value([x])[0] if conversion.is_tensor(x) else x


def set_value(x: Any, value: Any) -> None:
    """Give a variable a value."""
    environment.batch_set_value([(x, value)])


def update(x: Any, new_x: Any) -> Any:
    """An assignment."""
    return x.assign(new_x)


def update_add(x: Any, increment: Any) -> Any:
    """x += increment"""
    return x.assign_add(increment)


def update_sub(x: Any, decrement: Any) -> Any:
    """x -= decrement"""
    return x.assign_sub(decrement)
