"""The private helpers of TensorFlow's RNN modules, which the cells in many programs call."""

from __future__ import annotations

from typing import Any

from tensorglass.api.rnn import base
from tensorglass.api.rnn.variants import Linear
from tensorglass.graph import dims
from tensorglass.graph.tensor import Tensor

_WEIGHTS_VARIABLE_NAME, _BIAS_VARIABLE_NAME = "kernel", "bias"
_Linear = Linear


def assert_like_rnncell(cell_name: str, cell: Any) -> None:
    base.check_cell(cell, cell_name)


def _zero_state_tensors(state_size: Any, batch_size: Any, dtype: Any) -> Any:
    return base.zeros_of_size(state_size, batch_size, dtype)


def _concat(prefix: Any, suffix: Any, static: bool = False) -> Any:
    """Two sizes or shapes as one: a tensor, or with `static` a list of what is known."""
    if not static:
        return base.batch_shape(prefix, suffix)
    known = base.static_shape(prefix, suffix)
    return None if dims.rank(known) is None else list(known or ())


def _linear(
    args: Any, output_size: Any, bias: bool, bias_initializer: Any = None, kernel_initializer: Any = None
) -> Tensor:
    return Linear(args, output_size, bias, bias_initializer, kernel_initializer)(args)
