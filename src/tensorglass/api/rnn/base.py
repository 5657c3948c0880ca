"""RNNCell: one step of a recurrent network, from an input and a state to an output and the next state."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple

from tensorglass.api.layers import legacy
from tensorglass.api.variables import scopes
from tensorglass.api.variables.partitioned import PartitionedVariable
from tensorglass.graph import defaults, dims, dtypes, nest
from tensorglass.graph.conversion import constant
from tensorglass.graph.dims import Dims
from tensorglass.graph.dtypes import DType
from tensorglass.graph.shapes import TensorShape, as_dims
from tensorglass.graph.static_values import constant_value
from tensorglass.graph.tensor import Tensor, TensorLike
from tensorglass.ops.array import filling, joining, shaping


class LSTMStateTuple(NamedTuple):
    """An LSTM's memory and its last output."""

    c: Any
    h: Any

    @property
    def dtype(self) -> DType:
        if self.c.dtype != self.h.dtype:
            raise TypeError(f"the state has two types: {self.c.dtype.name} and {self.h.dtype.name}")
        return self.c.dtype


def _shape_part(part: Any) -> tuple[Tensor | None, Dims]:
    """A size or a shape as a vector, and what is known of it."""
    if not isinstance(part, Tensor):
        shape = TensorShape(part)
        return constant(shape.as_list(), dtypes.int32) if shape.is_fully_defined() else None, as_dims(shape)
    known = constant_value(part)
    vector = shaping.expand_dims(part, 0) if part.dims == () else part
    return vector, dims.unknown(dims.size(vector.dims, 0)) if known is None else tuple(known.ravel().tolist())


def static_shape(leading: Any, size: Any) -> Dims:
    """What is known of `leading + size`. It builds two unused nodes, as 1.15 does."""
    return dims.concatenate(_shape_part(leading)[1], _shape_part(size)[1])


def batch_shape(batch_size: TensorLike, size: Any) -> Tensor:
    """`[batch_size, *size]`, where `size` is a number, a shape or a tensor."""
    parts = [_shape_part(batch_size)[0], _shape_part(size)[0]]
    if parts[0] is None or parts[1] is None:
        raise ValueError(f"the sizes {batch_size} and {size} must be tensors, or fully known")
    return joining.concat(parts, 0)


def zeros_of_size(sizes: Any, batch_size: TensorLike, dtype: Any) -> Any:
    """A batch of zeros for each of some nested sizes."""

    def zeros(size: Any) -> Tensor:
        tensor = filling.zeros(batch_shape(batch_size, size), dtype)
        tensor.set_shape(static_shape(batch_size, size))
        return tensor

    return nest.map_structure(zeros, sizes)


def check_cell(cell: Any, name: str = "cell") -> None:
    """Anything that looks like an RNNCell will do."""
    sizes = all(hasattr(type(cell), key) or hasattr(cell, key) for key in ("output_size", "state_size"))
    if not (callable(cell) and sizes and (hasattr(cell, "zero_state") or hasattr(cell, "get_initial_state"))):
        raise TypeError(
            f"{name} must be an RNNCell, with output_size, state_size and zero_state, not {cell!r}"
        )


def input_depth(shape: TensorShape) -> int:
    if (depth := shape.with_rank(2).as_list()[1]) is None:
        raise ValueError(f"a cell must know the last size of its input, but the shape is {shape}")
    return depth


class RNNCell(legacy.Layer):
    """The base class. A subclass gives `state_size`, `output_size` and `call(inputs, state)`.

    The variables that `call` asks `get_variable` for are made on the first step, and reused on the others.
    """

    def __init__(self, trainable: bool = True, name: Any = None, dtype: Any = None, **kwargs: Any) -> None:
        super().__init__(trainable, name, dtype, **kwargs)

    @property
    def state_size(self) -> Any:
        raise NotImplementedError(f"{type(self).__name__} must define state_size")

    @property
    def output_size(self) -> Any:
        raise NotImplementedError(f"{type(self).__name__} must define output_size")

    def __call__(self, inputs: Any, state: Any, scope: Any = None) -> Any:
        around = scopes.get_variable_scope() if scope is None else scope
        with scopes.variable_scope(around, custom_getter=self._noting_variables) as opened:
            return super().__call__(inputs, state, **({} if scope is None else {"scope": opened}))

    def _noting_variables(self, getter: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
        variable = getter(*args, **kwargs)
        for part in variable if isinstance(variable, PartitionedVariable) else [variable]:
            weights = (
                self._trainable_weights if getattr(part, "trainable", False) else self._non_trainable_weights
            )
            if not isinstance(part, Tensor) and all(part is not known for known in weights):
                weights.append(part)
        return variable

    def zero_state(self, batch_size: TensorLike, dtype: Any) -> Any:
        """A state that is all zeros, nested like `state_size`."""
        with defaults.name_scope(type(self).__name__ + "ZeroState", values=[batch_size]):
            return self._zero_state(batch_size, dtype)

    def _zero_state(self, batch_size: TensorLike, dtype: Any) -> Any:
        return zeros_of_size(self.state_size, batch_size, dtype)

    def get_initial_state(self, inputs: Any = None, batch_size: TensorLike = None, dtype: Any = None) -> Any:
        """`zero_state`, for a batch like `inputs` if those are given."""
        if inputs is not None:
            batch_size, dtype = dims.size(inputs.dims, 0) or shaping.shape(inputs)[0], inputs.dtype
        if batch_size is None or dtype is None:
            raise ValueError("the initial state needs either inputs, or a batch_size and a dtype")
        return self.zero_state(batch_size, dtype)


class LayerRNNCell(RNNCell):
    """A cell that makes its variables in `build`, with `add_weight`."""

    def __call__(self, inputs: Any, state: Any, scope: Any = None, *args: Any, **kwargs: Any) -> Any:
        return legacy.Layer.__call__(self, inputs, state, *args, scope=scope, **kwargs)
