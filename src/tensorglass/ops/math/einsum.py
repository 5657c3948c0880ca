"""Einstein summation, as a chain of transposes and matrix products."""

from __future__ import annotations

import collections
import functools
import math
import re
import string
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from tensorglass.graph import defaults, dims
from tensorglass.graph.conversion import convert
from tensorglass.graph.dims import Dims
from tensorglass.graph.errors import require
from tensorglass.graph.notation import Array, Arrays, N, T
from tensorglass.graph.registry import op
from tensorglass.graph.tensor import Tensor, TensorLike
from tensorglass.ops.array import shaping
from tensorglass.ops.math import arithmetic, matmul, reductions

_TERM = r"[a-zA-Z]*(\.\.\.)?[a-zA-Z]*"


class _Term(NamedTuple):
    """A tensor, and a letter for each of its axes."""

    tensor: Tensor
    labels: str

    def arranged(self, labels: str) -> Tensor:
        order = [self.labels.index(label) for label in labels]
        return self.tensor if order == sorted(order) else shaping.transpose(self.tensor, order)


def _parse(equation: str, shapes: Sequence[Dims]) -> tuple[list[str], str]:
    """The labels of each input and of the output, with unused letters in place of each ellipsis."""
    equation = equation.replace(" ", "")
    require(
        re.fullmatch(f"{_TERM}(,{_TERM})*(->{_TERM})?", equation), f"'{equation}' is not an einsum equation"
    )
    left, arrow, output = equation.partition("->")
    terms = left.split(",")
    spare = "".join(letter for letter in string.ascii_letters if letter not in equation)
    require(len(terms) == len(shapes), f"'{equation}' takes {len(terms)} inputs, not {len(shapes)}")
    widths = []
    for term, shape in zip(terms, shapes):
        if "..." not in term:
            dims.with_rank(shape, len(term))
        elif shape is None:
            raise ValueError(f"the input for '{term}' must have a known rank")
        widths.append(len(dims.at_least(shape, len(term) - 3) or ()) - len(term) + 3 if "..." in term else 0)
    batch = spare[: max(widths)]
    if not arrow:
        output = "..." + "".join(
            sorted(label for label in left if label.isalpha() and left.count(label) == 1)
        )
    terms = [term.replace("...", batch[len(batch) - width :]) for term, width in zip(terms, widths)]
    output = output.replace("...", batch)
    require(set(output) <= set("".join(terms)), f"the output of '{equation}' has an axis that no input has")
    return terms, output


def einsum(equation: str, *inputs: TensorLike, name: str | None = None) -> Tensor:
    """The sum of products that an equation such as "ij,jk->ik" describes."""
    with defaults.name_scope(name, "einsum", inputs):
        tensors = [convert(one) for one in inputs]
        labels, output = _parse(equation, [tensor.dims for tensor in tensors])
        if len(labels) == 1 and len(labels[0]) == 2 and len(set(labels[0])) == 1 and not output:
            from tensorglass.ops.linalg import diagonals

            return diagonals.trace(tensors[0])
        for word in [*labels, output]:
            require(len(set(word)) == len(word), f"einsum cannot take the same axis twice, as in '{word}'")
        terms = list(map(_Term, tensors, labels))
        uses = collections.Counter("".join(labels))
        result = terms[0]
        for term in terms[1:]:
            shared = set(result.labels) & set(term.labels)
            uses.subtract(shared)
            result = _contract(result, term, {label for label in shared if uses[label] == 1} - set(output))
        if summed := [axis for axis, label in enumerate(result.labels) if label not in output]:
            kept = "".join(label for label in result.labels if label in output)
            result = _Term(reductions.reduce_sum(result.tensor, summed), kept)
        return result.arranged(output)


def _contract(a: _Term, b: _Term, summed_labels: set[str]) -> _Term:
    """The product of two terms. Axes that both have, and that are not summed, are batch axes."""
    in_a, in_b = set(a.labels), set(b.labels)
    batch, rows, summed, columns = (
        "".join(sorted(group))
        for group in ((in_a & in_b) - summed_labels, in_a - in_b, summed_labels, in_b - in_a)
    )
    left, right = a.arranged(batch + rows + summed), b.arranged(batch + summed + columns)
    if not summed:
        for _ in columns:
            left = shaping.expand_dims(left, -1)
        for _ in rows:
            right = shaping.expand_dims(right, len(batch))
        return _Term(arithmetic.multiply(left, right), batch + rows + columns)
    left_sizes = _sizes(left, a.labels)
    row_count, depth = math.prod(left_sizes[len(batch) : -len(summed)]), math.prod(left_sizes[-len(summed) :])
    left = _reshaped(left, [*left_sizes[: len(batch)], row_count, depth])
    right_sizes = _sizes(right, b.labels)
    column_sizes = right_sizes[len(batch + summed) :]
    right = _reshaped(right, [*right_sizes[: len(batch)], depth, math.prod(column_sizes)])
    product = _reshaped(matmul.matmul(left, right), left_sizes[: -len(summed)] + column_sizes)
    return _Term(product, batch + rows + columns)


def _sizes(x: Tensor, labels: str) -> list[Any]:
    """Each size, as a number if it is known and otherwise as a tensor."""
    sizes = dims.with_rank(x.dims, len(labels))
    shape = shaping.shape(x) if None in sizes else sizes
    return [shape[axis] if size is None else size for axis, size in enumerate(sizes)]


def _reshaped(x: Tensor, sizes: list[Any]) -> Tensor:
    return x if x.dims == tuple(sizes) else shaping.reshape(x, sizes or np.zeros(0, np.int32))


@op()
def Einsum(inputs: Arrays[T, N], *, equation: str) -> Array[T]:
    """Einstein summation as a single op, which is how TensorFlow 2 writes it."""
    labels, output = _parse(equation, [array.shape for array in inputs])
    return np.array(np.einsum(f"{','.join(labels)}->{output}", *inputs, optimize=len(inputs) > 1))


@Einsum.shape_rule
def _einsum_shape(inputs: list[Tensor], *, equation: str) -> Dims:
    if any(tensor.dims is None for tensor in inputs):
        return None
    labels, output = _parse(equation, [tensor.dims for tensor in inputs])
    sizes: dict[str, list[Dims]] = collections.defaultdict(list)
    for term, tensor in zip(labels, inputs):
        for label, size in zip(term, tensor.dims or ()):
            sizes[label].append((size,))
    return dims.concatenate(*[functools.reduce(dims.broadcast, sizes[label]) for label in output])
