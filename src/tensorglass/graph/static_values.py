"""What can be known about a tensor's value while the graph is built."""

from __future__ import annotations

from typing import Any

import numpy as np

from tensorglass.graph import binding, dims
from tensorglass.graph.dims import Dims
from tensorglass.graph.eager import EagerTensor
from tensorglass.graph.operation import Operation
from tensorglass.graph.shapes import TensorShape
from tensorglass.graph.state import Context, Host
from tensorglass.graph.tensor import Operand, Tensor

# TensorFlow's Python functions see through these ops and no others. They build different nodes when
# they know a value, so ours must be exactly as clever.
_SEEN_BY_PYTHON = frozenset([
    "Const", "Shape", "Size", "Rank", "Range", "Cast", "Concat", "ConcatV2", "Pack", "Fill", "Equal",
    "NotEqual",
])  # fmt: skip
_OPAQUE = frozenset(["Placeholder", "PlaceholderWithDefault", "Switch", "Merge", "Enter", "Exit"])
_MAX_DEPTH = 32
_MAX_ELEMENTS = 4096  # shape rules need only small values


def constant_value(tensor: Any, partial: bool = False) -> Any:
    """The tensor's value if it is a constant or simply follows from some, else None.

    With `partial`, a stacked vector gives an array with None for each unknown entry. A value that is
    not a tensor is returned as it is.
    """
    if type(tensor) is EagerTensor:
        return tensor.numpy()
    if not isinstance(tensor, Tensor):
        return None if isinstance(tensor, Operand) else tensor
    value = _Folder(_SEEN_BY_PYTHON).value(tensor)
    if value is None and partial and tensor.op.type == "Pack" and tensor.op.attrs["axis"] == 0:
        value = np.array([constant_value(part, partial) for part in tensor.op.inputs], dtype=object)
    if value is not None:
        tensor.graph.prevent_feeding(tensor)  # the caller is about to build on this value
    return value


def known_value(tensor: Tensor) -> Any:
    """For shape rules: the array that a small tensor must have, through any pure ops; else None."""
    return tensor.value if type(tensor) is EagerTensor else _Folder(None).value(tensor)


def known_sizes(tensor: Tensor) -> list[int | None] | None:
    """For shape rules: each entry of an integer vector, None where it is unknown; None if its length is."""
    if (value := known_value(tensor)) is not None:
        return value.reshape(-1).tolist()
    op, length = tensor.op, dims.product(tensor.dims)
    if op.type in ("Shape", "ShapeN") and (shape := op.inputs[tensor.value_index].dims) is not None:
        return list(shape)
    if op.type in ("Cast", "Identity") and op.inputs[0].dtype.is_integer:
        return known_sizes(op.inputs[0])
    if op.type in ("Pack", "ConcatV2", "Concat") and dims.rank(tensor.dims) == 1:
        parts = {"Pack": op.inputs, "ConcatV2": op.inputs[:-1], "Concat": op.inputs[1:]}[op.type]
        sizes = [known_sizes(part) for part in parts]
        if None not in sizes:
            return [size for part in sizes for size in part or ()]
    if op.type == "StridedSlice" and dims.rank(op.inputs[0].dims) == 1:
        whole, bounds = known_sizes(op.inputs[0]), [known_value(bound) for bound in op.inputs[1:]]
        if whole is not None and all(bound is not None for bound in bounds):
            picked = _evaluate(op, [np.arange(len(whole)), *bounds])
            if picked is not None:
                return [whole[index] for index in picked[0].flat]
    return None if length is None or length > _MAX_ELEMENTS else [None] * length


def known_dims(tensor: Tensor) -> Dims:
    """For shape rules: the shape that an integer vector describes. Negative entries are unknown sizes."""
    sizes = known_sizes(tensor)
    if sizes is None or (tensor.dims == () and sizes in ([-1], [None])):
        return None
    return tuple([None if size is None or size < 0 else size for size in sizes])


def constant_value_as_shape(tensor: Tensor) -> TensorShape:
    """The TensorShape that an integer vector describes, as far as it is known."""
    return TensorShape(known_dims(tensor))


class _Folder:
    """Evaluates a tensor with the ordinary kernels, through the given op types or through all pure ones."""

    def __init__(self, op_types: frozenset[str] | None) -> None:
        self.op_types = op_types
        self.values: dict[Tensor, Any] = {}

    def value(self, tensor: Tensor, depth: int = 0) -> Any:
        if tensor.op.type == "Const":
            constant = tensor.op.attrs["value"]
            # A few bytes of a file can stand for billions of equal elements.
            is_vast = (
                self.op_types is None and constant.listed is not None and constant.array.size > _MAX_ELEMENTS
            )
            return None if is_vast else constant.array
        if tensor not in self.values:
            self.values[tensor] = self._compute(tensor, depth) if depth < _MAX_DEPTH else None
        return self.values[tensor]

    def _compute(self, tensor: Tensor, depth: int) -> Any:
        op = tensor.op
        if self.op_types is not None and op.type not in self.op_types:
            return None
        if op.type in ("Shape", "ShapeN", "Size", "Rank"):
            shape = op.inputs[tensor.value_index].dims
            answers = {"Size": dims.product(shape), "Rank": dims.rank(shape)}
            answer = answers.get(op.type, shape if dims.is_known(shape) else None)
            return None if answer is None else np.array(answer, tensor.dtype.numpy)
        if self.op_types is None:
            # 1.15 sees the value that enters a loop, but not what the loop computes from it.
            if op.type == "Enter" and op.attrs["is_constant"] and depth == 0:
                return self.value(op.inputs[0], depth + 1)
            if op.type == "StridedSlice" and tensor.dtype.is_integer and op.inputs[0].op.type == "Shape":
                return self._slice_of_shape(tensor)
            # A vector whose length depends on the values of small inputs is small too.
            size = 0 if tensor.dims == (None,) else dims.product(tensor.dims)
            if op.definition.stateful or op.type in _OPAQUE or size is None or size > _MAX_ELEMENTS:
                return None
        inputs = []
        for source in op.inputs:
            inputs.append(self.value(source, depth + 1))
            if inputs[-1] is None:
                return None
        outputs = _evaluate(op, inputs)
        return None if outputs is None else outputs[tensor.value_index]

    def _slice_of_shape(self, tensor: Tensor) -> Any:
        """`tf.shape(x)[1]` is known if that one size is."""
        shape = tensor.op.inputs[0].op.inputs[0].dims
        bounds = [self.value(bound) for bound in tensor.op.inputs[1:]]
        if shape is None or any(bound is None for bound in bounds):
            return None
        marked = np.array([-1 if size is None else size for size in shape], tensor.dtype.numpy)
        outputs = _evaluate(tensor.op, [marked, *bounds])
        return None if outputs is None or (outputs[0] < 0).any() else outputs[0]


def _evaluate(op: Operation, inputs: list[Any]) -> Any:
    """An op's outputs, or None if it fails: that error belongs to the run, which may never need the op."""
    try:
        with np.errstate(all="ignore"):
            return binding.bind(op.definition, op.attrs, Context(Host(), op.name, op.attrs))(*inputs)
    except Exception:
        return None
