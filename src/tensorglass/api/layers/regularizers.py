"""Regularizers: penalties on a layer's weights or outputs, which are added to the loss."""

from __future__ import annotations

from typing import Any

from tensorglass.api.layers.serialization import Catalog, Configurable
from tensorglass.graph.conversion import constant
from tensorglass.graph.tensor import Tensor
from tensorglass.ops.math import arithmetic, reductions


class Regularizer(Configurable):
    """The base class. A subclass defines `__call__`."""

    def __call__(self, x: Tensor) -> Any:
        return 0.0


class L1L2(Regularizer):
    """l1 * sum(|x|) + l2 * sum(x ** 2)"""

    def __init__(self, l1: float = 0.0, l2: float = 0.0) -> None:
        self.l1, self.l2 = float(l1), float(l2)

    def __call__(self, x: Tensor) -> Any:
        penalty: Any = 0.0 if self.l1 or self.l2 else constant(0.0)
        if self.l1:
            penalty += self.l1 * reductions.reduce_sum(arithmetic.abs(x))
        if self.l2:
            penalty += self.l2 * reductions.reduce_sum(arithmetic.square(x))
        return penalty


def l1(l: float = 0.01) -> L1L2:  # noqa: E741
    """l * sum(|x|)"""
    return L1L2(l1=l)


def l2(l: float = 0.01) -> L1L2:  # noqa: E741
    """l * sum(x ** 2)"""
    return L1L2(l2=l)


def l1_l2(l1: float = 0.01, l2: float = 0.01) -> L1L2:
    """Both penalties."""
    return L1L2(l1, l2)


_CATALOG = Catalog("regularizer", L1L2)
deserialize = _CATALOG.deserialize


def get(identifier: Any) -> Any:
    """The regularizer that a name or a config stands for."""
    by_name: dict[str, Any] = {"l1": l1, "l2": l2, "l1_l2": l1_l2}
    return (
        by_name[identifier]()
        if isinstance(identifier, str) and identifier in by_name
        else deserialize(identifier)
    )
