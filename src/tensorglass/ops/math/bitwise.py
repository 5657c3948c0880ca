"""Integers as rows of bits."""

from __future__ import annotations

import numpy as np

from tensorglass.graph import dims, dtypes
from tensorglass.graph.dims import Dims
from tensorglass.graph.errors import require
from tensorglass.graph.notation import INTEGERS, REALS, Array, T, Types, uint8
from tensorglass.graph.registry import elementwise_op, not_differentiable, op
from tensorglass.graph.tensor import Tensor


@elementwise_op(T=INTEGERS, outputs="z")
def BitwiseAnd(x: Array[T], y: Array[T]) -> Array[T]:
    """The bits that are set in both."""
    return x & y


@elementwise_op(T=INTEGERS, outputs="z")
def BitwiseOr(x: Array[T], y: Array[T]) -> Array[T]:
    """The bits that are set in either."""
    return x | y


@elementwise_op(T=INTEGERS, outputs="z")
def BitwiseXor(x: Array[T], y: Array[T]) -> Array[T]:
    """The bits that are set in just one."""
    return x ^ y


@elementwise_op(T=INTEGERS, outputs="y")
def Invert(x: Array[T]) -> Array[T]:
    """The bits that are not set."""
    return ~x


def _within_width(places: Array[T]) -> Array[T]:
    return np.minimum(np.maximum(places, 0), 8 * places.dtype.itemsize - 1)


@elementwise_op(T=INTEGERS, outputs="z")
def LeftShift(x: Array[T], y: Array[T]) -> Array[T]:
    """x << y, with y kept from 0 to the width less one."""
    return x << _within_width(y)


@elementwise_op(T=INTEGERS, outputs="z")
def RightShift(x: Array[T], y: Array[T]) -> Array[T]:
    """x >> y, with y kept from 0 to the width less one. A signed x keeps its sign."""
    return x >> _within_width(y)


@elementwise_op(T=INTEGERS, outputs="y")
def PopulationCount(x: Array[T]) -> Array[uint8]:
    """The number of bits that are set."""
    return np.bitwise_count(x.astype(f"u{x.dtype.itemsize}"))


bitwise_and = BitwiseAnd.function
bitwise_or = BitwiseOr.function
bitwise_xor = BitwiseXor.function
invert = Invert.function
left_shift = LeftShift.function
right_shift = RightShift.function
not_differentiable(BitwiseAnd, BitwiseOr, BitwiseXor, Invert, LeftShift, RightShift, PopulationCount)


def _packed_shape(input: Dims, threshold: Dims) -> Dims:
    dims.with_rank(threshold, 0)
    length = dims.size(dims.at_least(input, 1), -1)
    require(not length or length % 8 == 0, f"the last size must be a multiple of 8, not {length}")
    return input and (*input[:-1], length and length // 8)


@op(T=REALS | Types(dtypes.bool))
def CompareAndBitpack(input: Array[T], threshold: Array[T]) -> Array[uint8]:
    """input > threshold, eight to a byte from the highest bit. Booleans are packed as they are."""
    _packed_shape(input.shape, threshold.shape)
    return np.packbits(input if input.dtype == bool else input > threshold, axis=-1)


@CompareAndBitpack.shape_rule
def _bitpack_shape(input: Tensor, threshold: Tensor) -> Dims:
    return _packed_shape(input.dims, threshold.dims)
