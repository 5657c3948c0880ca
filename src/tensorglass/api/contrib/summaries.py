"""contrib's summaries of many tensors at once, each named after its op."""

import re
from collections.abc import Callable, Iterable
from typing import Any

from tensorglass.api.summary import summaries
from tensorglass.graph import defaults, dtypes
from tensorglass.graph.keys import GraphKeys
from tensorglass.graph.tensor import Tensor
from tensorglass.ops.math import casts, reductions

Summarizer = Callable[[Any], Tensor]


def summarize_tensor(tensor: Any, tag: str | None = None) -> Tensor:
    """A scalar summary of a scalar, and otherwise a histogram."""
    summarize = summaries.scalar if tensor.shape.ndims == 0 else summaries.histogram
    return summarize(tag or f"{tensor.op.name}_summary", tensor)


def summarize_activation(op: Tensor) -> Tensor:
    """A histogram, and for a rectifier also the share of its outputs that are at a limit."""

    def share(limit: str, is_there: Tensor) -> None:
        summaries.scalar(
            f"{op.op.name}/{limit}", reductions.reduce_mean(casts.cast(is_there, dtypes.float32))
        )

    if op.op.type in ("Relu", "Softplus", "Relu6"):
        share("zeros", op.op.inputs[0] < 0)
    if op.op.type == "Relu6":
        share("sixes", op.op.inputs[0] > 6)
    return summaries.histogram(f"{op.op.name}/activation", op)


def summarize_tensors(tensors: Iterable[Any], summarizer: Summarizer = summarize_tensor) -> list[Tensor]:
    return [summarizer(tensor) for tensor in tensors]


def summarize_collection(
    collection: str, name_filter: str | None = None, summarizer: Summarizer = summarize_tensor
) -> list[Tensor]:
    """A summary of each member of a collection whose name matches a regular expression."""
    members = defaults.get_collection(collection)
    return [summarizer(one) for one in members if re.match(name_filter or "", one.op.name)]


def summarize_activations(
    name_filter: str | None = None, summarizer: Summarizer = summarize_activation
) -> list[Tensor]:
    return summarize_collection(GraphKeys.ACTIVATIONS, name_filter, summarizer)
