"""Padding with a constant or with a mirror image."""

from __future__ import annotations

from typing import Any, Literal

import numpy as np

from tensorglass.graph import dims, literals
from tensorglass.graph.dims import Dims, Sizes
from tensorglass.graph.dtypes import DType
from tensorglass.graph.errors import require
from tensorglass.graph.notation import INDEX, Array, Scalar, T, Tpaddings
from tensorglass.graph.operation import Operation
from tensorglass.graph.registry import op
from tensorglass.graph.static_values import constant_value, known_value
from tensorglass.graph.tensor import Operand, Tensor, TensorLike
from tensorglass.ops.array import joining, shaping, slicing

Mirror = Literal["REFLECT", "SYMMETRIC"]


def pad(
    tensor: TensorLike,
    paddings: TensorLike,
    mode: str = "CONSTANT",
    name: str | None = None,
    constant_values: TensorLike = 0,
) -> Tensor:
    """Add `paddings[i] = [before, after]` elements along each axis `i`."""
    mode = mode.upper()
    if mode != "CONSTANT":
        result = MirrorPad(tensor, paddings, mode, name)
    elif isinstance(constant_values, Operand) or constant_values != 0:
        result = PadV2(tensor, paddings, constant_values, name)
    else:
        result = Pad(tensor, paddings, name)
    if result.dims and None in result.dims:
        result.set_shape(_partly_padded(result.op.inputs[0].dims, result.op.inputs[1]))
    return result


def _partly_padded(shape: Dims, paddings: Tensor) -> Dims:
    """An axis with constant padding has a known size, even if another axis's padding is not known."""
    if shape is None or paddings.op.type != "Pack" or paddings.op.attrs["axis"] != 0:
        return None
    pairs = [constant_value(pair) for pair in paddings.op.inputs]
    return tuple(None if n is None or pair is None else n + int(pair.sum()) for n, pair in zip(shape, pairs))


def _grown(shape: Sizes, paddings: np.ndarray, sign: int = 1) -> Sizes:
    if paddings.shape != (len(shape), 2):
        raise ValueError(f"paddings must have shape ({len(shape)}, 2), not {paddings.shape}")
    pairs = paddings.tolist()
    require(all(min(pair) >= 0 for pair in pairs), "paddings cannot be negative")
    return tuple([None if n is None else n + sign * sum(pair) for n, pair in zip(shape, pairs)])


def _padded_shape(input: Tensor, paddings: Tensor, *others: Tensor, op: Operation) -> Dims:
    rank, _ = dims.merge(paddings.dims, (dims.rank(input.dims), 2)) or ()
    if (amounts := known_value(paddings)) is None:
        return dims.unknown(rank)
    return _grown(dims.with_rank(input.dims, rank), amounts, -1 if op.type == "MirrorPadGrad" else 1)


@op(Tpaddings=INDEX, shape=_padded_shape)
def PadV2(input: Array[T], paddings: Array[Tpaddings], constant_values: Scalar[T]) -> Array[T]:
    """Its input, surrounded by one value."""
    result: Any = np.full(_grown(input.shape, paddings), constant_values)
    inside: list[Any] = [slice(before, before + n) for n, (before, _) in zip(input.shape, paddings.tolist())]
    result[(*inside, ...)] = input
    return result


@op(Tpaddings=INDEX, shape=_padded_shape, variant_of=PadV2)
def Pad(input: Array[T], paddings: Array[Tpaddings], *, T: DType) -> Array[T]:
    """Its input, surrounded by zeros."""
    return PadV2.kernel(input, paddings, literals.zero(T))


@Pad.gradient
@PadV2.gradient
def _pad_gradient(op: Operation, grad: Tensor) -> list[Tensor | None]:
    input, paddings = op.inputs[:2]
    before = shaping.reshape(slicing.slice(paddings, [0, 0], joining.stack([shaping.rank(input), 1])), [-1])
    inside = slicing.slice(grad, before, shaping.shape(input, out_type=paddings.dtype))
    return [inside, None, None][: len(op.inputs)]


def _check_mirror(shape: Sizes, paddings: np.ndarray, mode: str) -> None:
    for size, pair in zip(shape, paddings.tolist()):
        if max(pair) > size - (mode == "REFLECT"):
            raise ValueError(f"an axis of size {size} is too short for {mode} padding of {pair}")


@op(Tpaddings=INDEX, shape=_padded_shape)
def MirrorPad(input: Array[T], paddings: Array[Tpaddings], *, mode: Mirror) -> Array[T]:
    """Its input, mirrored at each edge. SYMMETRIC repeats the edge itself, and REFLECT does not."""
    _grown(input.shape, paddings)
    _check_mirror(input.shape, paddings, mode)
    return (
        np.pad(input, paddings, "reflect" if mode == "REFLECT" else "symmetric")
        if input.ndim
        else input.copy()
    )


@op(Tpaddings=INDEX, shape=_padded_shape)
def MirrorPadGrad(input: Array[T], paddings: Array[Tpaddings], *, mode: Mirror) -> Array[T]:
    """Folds each margin back onto the elements that it mirrors, one axis at a time."""
    shape = _grown(input.shape, paddings, -1)
    _check_mirror(shape, paddings, mode)
    edge, result = int(mode == "REFLECT"), input.copy()
    for axis, (size, (before, after)) in enumerate(zip(shape, paddings.tolist())):
        padded = result.swapaxes(0, axis)
        inside = padded[before : before + size]
        inside[edge : edge + before] += padded[:before][::-1]
        inside[size - edge - after : size - edge] += padded[before + size :][::-1]
        result = inside.swapaxes(0, axis)
    return result


@MirrorPad.gradient
@MirrorPadGrad.gradient
def _mirror_gradient(op: Operation, grad: Tensor) -> tuple[Tensor, None]:
    return (MirrorPadGrad if op.type == "MirrorPad" else MirrorPad)(
        grad, op.inputs[1], op.attrs["mode"]
    ), None
