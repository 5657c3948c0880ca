"""Functions that add a summary op to the graph, and to the collection that `merge_all` reads."""

import contextlib
import re
from collections.abc import Iterator, Sequence
from typing import Any

from tensorglass import proto
from tensorglass.graph import defaults, dtypes
from tensorglass.graph.conversion import convert_to_tensor
from tensorglass.graph.keys import GraphKeys
from tensorglass.graph.tensor import Tensor
from tensorglass.ops.io import summaries as ops

Collections = Sequence[str] | None


def _clean(name: str) -> str:
    """A name that an op can have."""
    return re.sub(r"[^-/\w.]", "_", name).lstrip("/")


@contextlib.contextmanager
def tagged(name: str, family: str | None, value: Any) -> Iterator[tuple[str, str]]:
    """Opens the summary's scope, and yields its tag and its op's name.

    TensorBoard groups tags by their first part, so a family comes before the enclosing scopes as well.
    """
    group = "" if family is None else _clean(family) + "/"
    with defaults.name_scope(group + _clean(name), values=[value]) as scope:
        yield group + scope.rstrip("/"), scope


def _collected(summary: Tensor, collections: Collections) -> Tensor:
    defaults.add_to_collections([GraphKeys.SUMMARIES] if collections is None else collections, summary)
    return summary


def scalar(name: str, tensor: Any, collections: Collections = None, family: str | None = None) -> Tensor:
    """A summary of one number."""
    with tagged(name, family, tensor) as (tag, scope):
        return _collected(ops.ScalarSummary(tag, tensor, name=scope), collections)


def histogram(name: str, values: Any, collections: Collections = None, family: str | None = None) -> Tensor:
    """A summary of how the values are distributed. It fails on NaN and infinity."""
    with tagged(name, family, values) as (tag, scope):
        return _collected(ops.HistogramSummary(tag, values, name=scope), collections)


def image(
    name: str, tensor: Any, max_outputs: int = 3, collections: Collections = None, family: str | None = None
) -> Tensor:
    """A summary of the first images in [batch, height, width, channels]."""
    with tagged(name, family, tensor) as (tag, scope):
        return _collected(ops.ImageSummary(tag, tensor, max_images=max_outputs, name=scope), collections)


def audio(
    name: str,
    tensor: Any,
    sample_rate: Any,
    max_outputs: int = 3,
    collections: Collections = None,
    family: str | None = None,
) -> Tensor:
    """A summary of the first sounds in [batch, frames] or [batch, frames, channels]."""
    with tagged(name, family, tensor) as (tag, scope):
        rate = convert_to_tensor(sample_rate, dtypes.float32, "sample_rate")
        return _collected(ops.AudioSummaryV2(tag, tensor, rate, max_outputs, name=scope), collections)


def text(name: str, tensor: Tensor, collections: Collections = None) -> Tensor:
    """A summary of strings, which TensorBoard shows as Markdown."""
    if tensor.dtype.base_dtype is not dtypes.string:
        raise ValueError(f"a text summary takes strings, not {tensor.dtype.name}")
    metadata = proto.SummaryMetadata(plugin_data={"plugin_name": "text"})
    return tensor_summary(name, tensor, collections=collections, summary_metadata=metadata)


def tensor_summary(
    name: str,
    tensor: Any,
    summary_description: str | None = None,
    collections: Collections = None,
    summary_metadata: Any = None,
    family: str | None = None,
    display_name: str | None = None,
) -> Tensor:
    """A summary of a whole tensor, for the TensorBoard plugin that `summary_metadata` names."""
    metadata = proto.SummaryMetadata.FromString(
        summary_metadata.SerializeToString() if summary_metadata else b""
    )
    metadata.MergeFrom(
        proto.SummaryMetadata(summary_description=summary_description, display_name=display_name)
    )
    with tagged(name, family, tensor) as (tag, scope):
        return _collected(
            ops.TensorSummaryV2(tag, tensor, metadata.SerializeToString(), name=scope), collections
        )


def merge(inputs: Sequence[Any], collections: Collections = None, name: str | None = None) -> Tensor:
    """One summary with the values of all `inputs`."""
    if defaults.executing_eagerly():
        raise RuntimeError("tf.summary.merge needs a graph, but eager execution is on")
    name = name and _clean(name)
    with defaults.name_scope(name, "Merge", inputs):
        return _collected(ops.MergeSummary(inputs, name=name), collections or [])


def merge_all(
    key: str = GraphKeys.SUMMARIES, scope: str | None = None, name: str | None = None
) -> Tensor | None:
    """All summaries of a collection, merged; None if there are none."""
    summaries = defaults.get_collection(key, scope)
    return merge(summaries, name=name) if summaries else None


def get_summary_description(node_def: Any) -> Any:
    """The SummaryDescription that a TensorSummary node holds as JSON."""
    from google.protobuf import json_format

    if node_def.op != "TensorSummary":
        raise ValueError(f"a {node_def.op} node has no summary description")
    return json_format.Parse(node_def.attr["description"].s, proto.SummaryDescription())
