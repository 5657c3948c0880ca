"""Reductions over tensors that live on different devices of one process, as multi-GPU programs use them.

TensorFlow calls NVIDIA's NCCL for these. Here they are ordinary ops, joined by the runtime's Send and Recv.
"""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence

from tensorglass.graph import defaults
from tensorglass.graph.tensor import Tensor
from tensorglass.ops import core
from tensorglass.ops.math import arithmetic


def _reduced(combine: Callable[[Tensor, Tensor], Tensor], tensors: Sequence[Tensor]) -> Tensor:
    if not tensors or not all(tensor.device for tensor in tensors):
        raise ValueError("a reduction over devices needs tensors that have each been given one")
    with defaults.device(tensors[0].device):
        return functools.reduce(combine, tensors)


def _to_each(total: Tensor, tensors: Sequence[Tensor]) -> list[Tensor]:
    copies = []
    for tensor in tensors:
        with defaults.device(tensor.device):
            copies.append(core.identity(total))
    return copies


def reduce_sum(tensors: Sequence[Tensor]) -> Tensor:
    """The sum, on the first tensor's device."""
    return _reduced(arithmetic.add, tensors)


def all_sum(tensors: Sequence[Tensor]) -> list[Tensor]:
    """The sum, on each tensor's device."""
    return _to_each(reduce_sum(tensors), tensors)


def all_prod(tensors: Sequence[Tensor]) -> list[Tensor]:
    """The product, on each tensor's device."""
    return _to_each(_reduced(arithmetic.multiply, tensors), tensors)


def all_min(tensors: Sequence[Tensor]) -> list[Tensor]:
    """The least at each position, on each tensor's device."""
    return _to_each(_reduced(arithmetic.minimum, tensors), tensors)


def all_max(tensors: Sequence[Tensor]) -> list[Tensor]:
    """The greatest at each position, on each tensor's device."""
    return _to_each(_reduced(arithmetic.maximum, tensors), tensors)
