"""Layers that make one tensor of several."""

from __future__ import annotations

import functools
import operator
from typing import Any

from tensorglass.api.keras.backend import tensors
from tensorglass.api.layers.weighted import ConfiguredLayer
from tensorglass.graph import dtypes
from tensorglass.graph.tensor import Tensor
from tensorglass.ops.array import filling, shaping
from tensorglass.ops.math import arithmetic


class _Merge(ConfiguredLayer):
    """An input of lower rank gains axes after the batch's."""

    supports_masking = True
    _combine: Any
    _count: int | None = None

    def build(self, input_shape: Any) -> None:
        if not isinstance(input_shape, (list, tuple)) or len(input_shape) != (
            self._count or max(len(input_shape), 2)
        ):
            raise ValueError(f"{type(self).__name__} takes a list of {self._count or 'at least 2'} inputs")
        self.built = True

    def call(self, inputs: Any) -> Tensor:
        rank = max(len(one.dims or ()) for one in inputs)
        inputs = [
            one[(slice(None), *[None] * (rank - len(one.dims)))] if one.dims and len(one.dims) < rank else one
            for one in inputs
        ]
        return functools.reduce(type(self)._combine, inputs)

    def compute_mask(self, inputs: Any, mask: Any = None) -> Tensor | None:
        masks = [shaping.expand_dims(one, 0) for one in mask or () if one is not None]
        return tensors.all(tensors.concatenate(masks, 0), 0) if masks else None


class Add(_Merge):
    """The sum."""

    _combine = operator.add


class Subtract(_Merge):
    """The first minus the second."""

    _combine, _count = operator.sub, 2


class Multiply(_Merge):
    """The product, element by element."""

    _combine = operator.mul


class Average(Add):
    """The mean."""

    def call(self, inputs: Any) -> Tensor:
        return super().call(inputs) / len(inputs)


class Maximum(_Merge):
    """The greatest, element by element."""

    _combine = arithmetic.maximum


class Minimum(_Merge):
    """The least, element by element."""

    _combine = arithmetic.minimum


class Concatenate(_Merge):
    """The inputs end to end, along an axis."""

    def __init__(self, axis: int = -1, **kwargs: Any) -> None:
        self._configure(locals())

    def call(self, inputs: Any) -> Tensor:
        return tensors.concatenate(inputs, self.axis)

    def compute_mask(self, inputs: Any, mask: Any = None) -> Tensor | None:
        if mask is None:
            return None
        masks = [
            filling.ones_like(tensor, dtypes.bool)
            if one is None
            else shaping.expand_dims(one, -1)
            if len(one.dims) < len(tensor.dims)
            else one
            for tensor, one in zip(inputs, mask)
        ]
        return tensors.all(tensors.concatenate(masks, self.axis), -1)


class Dot(_Merge):
    """The dot product of each example of two inputs. With `normalize`, their cosine."""

    _count = 2

    def __init__(self, axes: Any, normalize: bool = False, **kwargs: Any) -> None:
        self._configure(locals())

    def call(self, inputs: Any) -> Tensor:
        axes = [self.axes] * 2 if isinstance(self.axes, int) else self.axes
        x, y = map(tensors.l2_normalize, inputs, axes) if self.normalize else inputs
        return tensors.batch_dot(x, y, axes)

    def compute_mask(self, inputs: Any, mask: Any = None) -> None:
        """Steps do not survive."""


def concatenate(inputs: Any, axis: int = -1, **kwargs: Any) -> Tensor:
    """A new Concatenate layer's output."""
    return Concatenate(axis, **kwargs)(inputs)


def dot(inputs: Any, axes: Any, normalize: bool = False, **kwargs: Any) -> Tensor:
    """A new Dot layer's output."""
    return Dot(axes, normalize, **kwargs)(inputs)


def add(inputs: Any, **kwargs: Any) -> Tensor:
    """A new Add layer's output."""
    return Add(**kwargs)(inputs)


def subtract(inputs: Any, **kwargs: Any) -> Tensor:
    """A new Subtract layer's output."""
    return Subtract(**kwargs)(inputs)


def multiply(inputs: Any, **kwargs: Any) -> Tensor:
    """A new Multiply layer's output."""
    return Multiply(**kwargs)(inputs)


def average(inputs: Any, **kwargs: Any) -> Tensor:
    """A new Average layer's output."""
    return Average(**kwargs)(inputs)


def maximum(inputs: Any, **kwargs: Any) -> Tensor:
    """A new Maximum layer's output."""
    return Maximum(**kwargs)(inputs)


def minimum(inputs: Any, **kwargs: Any) -> Tensor:
    """A new Minimum layer's output."""
    return Minimum(**kwargs)(inputs)
