"""Tensors as text for people, in a template."""

from __future__ import annotations

from typing import Any

import numpy as np

from tensorglass.graph.conversion import is_tensor
from tensorglass.graph.errors import require
from tensorglass.graph.notation import Array, Arrays, T, string
from tensorglass.graph.registry import op, scalar_shape
from tensorglass.graph.tensor import Tensor
from tensorglass.ops.strings.elements import as_data


def string_format(
    template: str, inputs: Any, placeholder: str = "{}", summarize: int = 3, name: str | None = None
) -> Tensor:
    """The template with a tensor for each placeholder. Only the ends of long axes are shown."""
    inputs = [inputs] if is_tensor(inputs) else inputs
    if template.count(placeholder) != len(inputs):
        raise ValueError(
            f"the template has {template.count(placeholder)} placeholders for {len(inputs)} tensors"
        )
    return StringFormat(inputs, template, placeholder, summarize, name)


@op(shape=scalar_shape)
def StringFormat(
    inputs: Arrays[T], *, template: str = "%s", placeholder: str = "%s", summarize: int = 3
) -> Array[string]:
    """The template, with its placeholders replaced by the inputs in order."""
    first, *pieces = template.split(placeholder)
    require(len(pieces) == len(inputs), "there must be one placeholder for each input")
    return as_data(
        first + "".join(_summary(array, summarize) + piece for array, piece in zip(inputs, pieces))
    )


def _summary(array: np.ndarray, edge: int, depth: int = 0) -> str:
    """Laid out as NumPy prints, with `edge` entries at each end of an axis, or all if that is negative."""
    if array.ndim == 0:
        return _element(array[()])
    shown: list[int | None] = list(range(len(array)))
    if 0 <= 2 * edge < len(array):
        shown[edge : len(array) - edge] = [None]
    gap = "\n" * (array.ndim - 1) + " " * (depth + 1) if array.ndim > 1 else " "
    return (
        "[" + gap.join("..." if i is None else _summary(array[i, ...], edge, depth + 1) for i in shown) + "]"
    )


def _element(value: Any) -> str:
    if isinstance(value, bytes):
        escaped = value.decode("latin-1").translate(_ESCAPES)
        return f'"{escaped}"'
    return number_text(value)


_ESCAPES = {code: f"\\{code:03o}" for code in (*range(32), *range(127, 256))} | str.maketrans(
    {"\n": r"\n", "\r": r"\r", "\t": r"\t", '"': r"\"", "'": r"\'", "\\": r"\\"}
)


def number_text(value: Any) -> str:
    """A float has six digits if those identify it, and otherwise all that are needed."""
    if isinstance(value, np.floating):
        short, long = (15, 17) if value.itemsize == 8 else (6, 9)
        return f"{value:.{short if type(value)(f'{value:.{short}g}') == value else long}g}"
    return str(int(value) if isinstance(value, np.bool_) else value)
