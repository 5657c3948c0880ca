"""Where a functional model starts."""

from __future__ import annotations

from typing import Any

from tensorglass.api.layers import environment, history
from tensorglass.api.layers.base import Layer
from tensorglass.graph import nest
from tensorglass.graph.shapes import TensorShape, as_dims
from tensorglass.ops import core
from tensorglass.ops.sparse import construction


class InputLayer(Layer):
    """A layer whose output is a new placeholder, or else `input_tensor`."""

    def __init__(
        self,
        input_shape: Any = None,
        batch_size: int | None = None,
        dtype: Any = None,
        input_tensor: Any = None,
        sparse: bool = False,
        name: str | None = None,
        ragged: bool = False,
        batch_input_shape: Any = None,
    ) -> None:
        if ragged:
            raise NotImplementedError("tensorglass has no ragged tensors")
        if input_shape is not None and batch_input_shape is not None:
            raise ValueError("an input takes its shape with the batch's size or without it, not both")
        if input_tensor is not None and not history.is_symbolic(input_tensor):
            raise ValueError("an input's tensor must be symbolic, not an eager tensor or an array")
        dtype = dtype or (environment.settings.floatx if input_tensor is None else input_tensor.dtype)
        super().__init__(name=name or f"input_{environment.get_uid('input')}", dtype=dtype)
        if input_shape is not None:
            batch_input_shape = (batch_size, *TensorShape(input_shape).as_list())
        self.sparse, self.built, self.is_placeholder = sparse, True, input_tensor is None
        tensor = self._placeholder(batch_input_shape) if input_tensor is None else input_tensor
        self._batch_input_shape = as_dims(tensor.shape if batch_input_shape is None else batch_input_shape)
        for part in nest.flatten(tensor, expand_composites=True):
            part._comes_from_input = True
        history.Node(self, [tensor], [tensor], {}).claim_outputs()

    def _placeholder(self, shape: Any) -> Any:
        with environment.get_graph().as_default():
            placeholder = construction.sparse_placeholder if self.sparse else core.placeholder
            return placeholder(self.dtype, shape, self.name)

    @property
    def output(self) -> Any:
        return self.get_output_at(0)[0]

    input = output

    def get_config(self) -> dict[str, Any]:
        shape = self._batch_input_shape
        return {"batch_input_shape": shape, "dtype": self.dtype, "sparse": self.sparse, "name": self.name}


def Input(
    shape: Any = None,
    batch_size: int | None = None,
    name: str | None = None,
    dtype: Any = None,
    sparse: bool = False,
    tensor: Any = None,
    ragged: bool = False,
    batch_shape: Any = None,
) -> Any:
    """A symbolic tensor for a model's input. `shape` leaves out the batch's axis."""
    if shape is None and batch_shape is None and tensor is None:
        raise ValueError("an Input needs a shape or a tensor")
    return InputLayer(shape, batch_size, dtype, tensor, sparse, name, ragged, batch_shape).output
