"""Printing tensors while a graph runs."""

import itertools
import logging
import pprint
import sys
from typing import Any

import numpy as np

from tensorglass.formats import files
from tensorglass.graph import nest
from tensorglass.graph.composite import SparseTensor
from tensorglass.graph.conversion import is_tensor
from tensorglass.graph.notation import Array, Arrays, Scalar, T, U, string
from tensorglass.graph.operation import Operation
from tensorglass.graph.registry import not_differentiable, op, same_shape
from tensorglass.graph.state import Context
from tensorglass.graph.tensor import Tensor
from tensorglass.ops.strings import formatting

_LOG_LEVELS = {"log(info)": logging.INFO, "log(warning)": logging.WARNING, "log(error)": logging.ERROR}


@op(stateful=True, views=True, shape=same_shape)
def Print(
    input: Array[T],
    data: Arrays[U],
    *,
    message: str = "",
    first_n: int = -1,
    summarize: int = 3,
    context: Context,
) -> Array[T]:
    """Hands on `input`, and prints the first `summarize` values of each of `data` to standard error."""
    if first_n < 0 or next(context.state(itertools.count)) < first_n:
        limit = summarize if summarize >= 0 else sys.maxsize
        print(
            message + "".join(f"[{_beginning(array, limit)}]" for array in data), file=sys.stderr, flush=True
        )
    return input


def _beginning(array: np.ndarray, limit: int) -> str:
    """The first `limit` values, with brackets around each row, and dots for the rest."""
    shown = " ".join(map(_value_text, array.flat[:limit])) if array.ndim <= 1 else _rows(array, limit)
    return shown + "..." * (array.size > limit)


def _rows(array: np.ndarray, limit: int) -> str:
    if array.ndim == 1 or not array.size:
        return _beginning(array.ravel(), limit)
    starts = range(0, min(limit, array.size), array[0].size)
    return "".join(f"[{_rows(row, limit - start)}]" for row, start in zip(array, starts))


def _value_text(value: Any) -> str:
    return (
        value.decode(errors="backslashreplace") if isinstance(value, bytes) else formatting.number_text(value)
    )


@Print.gradient
def _print_gradient(op: Operation, grad: Tensor) -> list[Tensor | None]:
    return [grad, *[None] * (len(op.inputs) - 1)]


@op(stateful=True)
def PrintV2(input: Scalar[string], *, output_stream: str = "stderr", end: str = "\n") -> None:
    """Prints a string to "stdout", "stderr", a log level such as "log(info)", or the end of "file://PATH"."""
    text = input.item().decode(errors="backslashreplace")
    if output_stream in ("stdout", "stderr"):
        print(text, end=end, file=getattr(sys, output_stream), flush=True)
    elif output_stream in _LOG_LEVELS:
        logging.getLogger("tensorflow").log(_LOG_LEVELS[output_stream], "%s", text)
    elif output_stream.startswith("file://"):
        with open(files.local(output_stream), "ab") as file:
            file.write(input.item() + end.encode())
    else:
        raise ValueError(f"there is no output stream {output_stream!r}")


not_differentiable(PrintV2)


def print_and_pass(
    input_: Any,
    data: list[Any],
    message: str | None = None,
    first_n: int | None = None,
    summarize: int | None = None,
    name: str | None = None,
) -> Tensor:
    """`tf.Print`: `input_`, which prints `data` whenever it is computed."""
    return Print(input_, data, message, first_n, summarize, name)


class _Slot:
    """Stands for a tensor in the template of `print_values`."""

    def __init__(self, mark: str) -> None:
        self.mark = mark

    def __repr__(self) -> str:
        return self.mark


def print_values(
    *inputs: Any,
    output_stream: Any = None,
    summarize: int = 3,
    sep: str = " ",
    end: str = "\n",
    name: str | None = None,
) -> Operation | None:
    """`tf.print`: an op that prints tensors, and Python values with tensors in them, as `print` would."""
    literal = "".join(str(leaf) for leaf in nest.flatten(inputs) if not is_tensor(leaf))
    mark = next(mark for depth in itertools.count(1) if (mark := "{" * depth + "}" * depth) not in literal)
    tensors = []

    def slot(leaf: Any) -> Any:
        if isinstance(leaf, SparseTensor):
            tensors.extend([leaf.indices, leaf.values, leaf.dense_shape])
            return _Slot(f"'SparseTensor(indices={mark}, values={mark}, shape={mark})'")
        if is_tensor(leaf):
            tensors.append(leaf)
            return _Slot(mark)
        return leaf

    parts = [one if isinstance(one, str) else pprint.pformat(nest.map_structure(slot, one)) for one in inputs]
    text = formatting.StringFormat(tensors, sep.join(parts), mark, summarize, name=name and f"{name}_format")
    return PrintV2(text, _stream_name(output_stream), end, name=name)


def _stream_name(stream: Any) -> str:
    if isinstance(stream, str) and stream.startswith("file://"):
        return stream
    if stream in (None, sys.stderr, sys.stdout):
        return "stdout" if stream is sys.stdout else "stderr"
    level = {"warn": "warning"}.get(name := getattr(stream, "__name__", ""), name)
    if f"log({level})" not in _LOG_LEVELS:
        raise ValueError(
            "output_stream must be sys.stdout, sys.stderr, a tf.logging function or 'file://PATH'"
        )
    return f"log({level})"
