"""`tf.contrib.summary`: summaries that go straight to a default writer, in a graph or eagerly."""

import contextlib
import threading
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from typing import Any

from tensorglass.api.summary.summaries import tagged
from tensorglass.api.train.global_step import get_or_create_global_step
from tensorglass.formats import files
from tensorglass.graph import defaults, dtypes, literals
from tensorglass.graph.conversion import constant
from tensorglass.graph.graph import Graph
from tensorglass.graph.tensor import Tensor
from tensorglass.ops.control.cond import smart_cond
from tensorglass.ops.io import summaries, summary_writers
from tensorglass.ops.math import casts, logic

_WRITES, _INITIALIZERS = "_SUMMARY_V2", "_SUMMARY_WRITER_V2"  # collections


class _Current(threading.local):
    writer: "SummaryWriter | None" = None
    should_record: Callable[[], Any] | None = None


_current = _Current()


@contextlib.contextmanager
def _setting(field: str, value: Any) -> Iterator[Any]:
    outer = getattr(_current, field)
    setattr(_current, field, value)
    try:
        yield value
    finally:
        setattr(_current, field, outer)


class SummaryWriter:
    """An event file that summaries go to while it is the default."""

    def __init__(self, handle: Tensor, init: Callable[[], Any]) -> None:
        self.handle, self.init = handle, init

    def set_as_default(self) -> None:
        _current.writer = self

    def as_default(self) -> AbstractContextManager["SummaryWriter"]:
        return _setting("writer", self)

    def flush(self) -> Any:
        return summary_writers.FlushSummaryWriter(self.handle)

    def close(self) -> Any:
        return summary_writers.CloseSummaryWriter(self.handle)


def create_file_writer(
    logdir: files.Path,
    max_queue: int | None = None,
    flush_millis: int | None = None,
    filename_suffix: str | None = None,
    name: str | None = None,
) -> SummaryWriter:
    """A writer for `logdir`. In a graph, `initialize` opens its file."""
    folder = files.local(logdir)
    handle = summary_writers.SummaryWriter(shared_name=name or f"logdir:{folder}")
    options = max_queue or 10, flush_millis or 120_000, ".v2" if filename_suffix is None else filename_suffix
    writer = SummaryWriter(handle, lambda: summary_writers.CreateSummaryFileWriter(handle, folder, *options))
    if (initializer := writer.init()) is not None:
        defaults.add_to_collection(_INITIALIZERS, initializer)
    return writer


def summary_writer_initializer_op() -> list[Any]:
    """The ops that open the default graph's writers."""
    return defaults.get_collection(_INITIALIZERS)


def all_summary_ops() -> list[Tensor] | None:
    """What to run so that the default graph's summaries are written."""
    return None if defaults.executing_eagerly() else defaults.get_collection(_WRITES)


def initialize(graph: Any = None, session: Any = None) -> None:
    """Opens the writers in a session, and writes `graph` if one is given."""
    if defaults.executing_eagerly():
        return
    if _current.writer is None:
        raise RuntimeError("there is no default summary writer")
    if (session := session or defaults.get_default_session()) is None:
        raise ValueError("there is no default session: pass `session=`")
    session.run(summary_writer_initializer_op())
    if graph is not None:
        graph_def = graph.as_graph_def(add_shapes=True) if isinstance(graph, Graph) else graph
        session.run(
            summary_writers.WriteGraphSummary(_current.writer.handle, 0, graph_def.SerializeToString())
        )


def flush(writer: SummaryWriter | None = None, name: str | None = None) -> Any:
    writer = writer or _current.writer
    return summary_writers.FlushSummaryWriter(writer.handle, name=name) if writer else None


# When to record


def should_record_summaries() -> Any:
    return _current.should_record() if _current.should_record else False


def record_if(condition: Any) -> AbstractContextManager[Any]:
    """The condition is a bool, a tensor, or a function that gives one."""
    return _setting("should_record", condition if callable(condition) else lambda: condition)


def always_record_summaries() -> AbstractContextManager[Any]:
    return _setting("should_record", lambda: True)


def never_record_summaries() -> AbstractContextManager[Any]:
    return _setting("should_record", lambda: False)


def record_summaries_every_n_global_steps(n: int, global_step: Any = None) -> AbstractContextManager[Any]:
    step = get_or_create_global_step() if global_step is None else global_step
    return _setting("should_record", lambda: logic.equal(step % n, 0))


# Summaries. Each gives True if it was written.


def _record(name: str, value: Any, family: str | None, step: Any, summarize: Callable[[str], Tensor]) -> Any:
    if (writer := _current.writer) is None:
        return constant(False)
    step = get_or_create_global_step() if step is None else step

    def write() -> Tensor:
        written = summary_writers.WriteRawProtoSummary(
            writer.handle, casts.cast(step, dtypes.int64), summarize(tag)
        )
        with defaults.control_dependencies([written]):
            return constant(True)

    with tagged(name, family, value) as (tag, _):
        outcome = smart_cond(should_record_summaries(), write, lambda: constant(False))
    if not defaults.executing_eagerly():
        defaults.add_to_collection(_WRITES, outcome)
    return outcome


def scalar(name: str, tensor: Any, family: str | None = None, step: Any = None) -> Any:
    return _record(name, tensor, family, step, lambda tag: summaries.ScalarSummary(tag, tensor))


def histogram(name: str, tensor: Any, family: str | None = None, step: Any = None) -> Any:
    return _record(name, tensor, family, step, lambda tag: summaries.HistogramSummary(tag, tensor))


def image(
    name: str,
    tensor: Any,
    bad_color: Any = None,
    max_images: int = 3,
    family: str | None = None,
    step: Any = None,
) -> Any:
    color = None if bad_color is None else literals.to_constant(bad_color, dtypes.uint8)
    return _record(
        name, tensor, family, step, lambda tag: summaries.ImageSummary(tag, tensor, max_images, color)
    )


def audio(
    name: str, tensor: Any, sample_rate: Any, max_outputs: int, family: str | None = None, step: Any = None
) -> Any:
    return _record(
        name,
        tensor,
        family,
        step,
        lambda tag: summaries.AudioSummaryV2(tag, tensor, sample_rate, max_outputs),
    )


def generic(name: str, tensor: Any, metadata: Any = None, family: str | None = None, step: Any = None) -> Any:
    serialized = metadata.SerializeToString() if hasattr(metadata, "SerializeToString") else metadata or b""
    return _record(name, tensor, family, step, lambda tag: summaries.TensorSummaryV2(tag, tensor, serialized))


def _as_in_version_2(summarize: Callable[..., Any]) -> Callable[..., Any]:
    def summary(name: str, data: Any, step: Any = None, description: str | None = None) -> Any:
        """Recorded unless `record_if` says otherwise. The step is needed; the description is not kept."""
        if step is None and _current.writer:
            raise ValueError(f"the summary '{name}' needs a step")
        with record_if(_current.should_record or True):
            return summarize(name, casts.cast(data, dtypes.float32), step=step)

    return summary


scalar_v2, histogram_v2 = _as_in_version_2(scalar), _as_in_version_2(histogram)
