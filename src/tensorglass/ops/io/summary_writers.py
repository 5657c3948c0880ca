"""Ops that write summaries to an event file themselves, as eager programs need."""

import os
import time

from tensorglass import proto
from tensorglass.formats import events, files
from tensorglass.graph import errors
from tensorglass.graph.notation import Array, Resource, Scalar, int32, int64, string
from tensorglass.graph.registry import not_differentiable, op, scalar_shape
from tensorglass.graph.state import Context


class EventFile:
    """The state behind a writer's handle."""

    def __init__(self) -> None:
        self.writer: events.Writer | None = None

    def write(self, step: int, **contents: object) -> None:
        if self.writer is None:
            raise errors.NotFoundError.because(
                "the summary writer is not open: run summary.initialize() first"
            )
        self.writer.write(proto.Event(wall_time=time.time(), step=step, **contents))

    def release(self) -> None:
        writer, self.writer = self.writer, None
        if writer is not None:
            writer.close()


@op(outputs="writer", stateful=True, shape=scalar_shape)
def SummaryWriter(*, shared_name: str = "", container: str = "", context: Context) -> Resource[EventFile]:
    """The handle of a writer."""
    return context.shared("SummaryWriter", EventFile)


@op(stateful=True)
def CreateSummaryFileWriter(
    writer: Resource[EventFile],
    logdir: Scalar[string],
    max_queue: Scalar[int32],
    flush_millis: Scalar[int32],
    filename_suffix: Scalar[string],
) -> None:
    """Opens a new event file, unless the writer has one. Events are never queued, so both limits hold."""
    if writer.writer is None:
        folder = files.local(logdir.item())
        files.make_folders(folder)
        writer.writer = events.Writer(os.path.join(folder, "events"), os.fsdecode(filename_suffix.item()))


@op(stateful=True)
def WriteRawProtoSummary(writer: Resource[EventFile], step: Scalar[int64], tensor: Array[string]) -> None:
    """Writes serialized Summary messages as one event."""
    writer.write(int(step), summary=proto.Summary.FromString(b"".join(tensor.flat)))


@op(stateful=True)
def WriteGraphSummary(writer: Resource[EventFile], step: Scalar[int64], tensor: Scalar[string]) -> None:
    """Writes a serialized GraphDef."""
    writer.write(int(step), graph_def=tensor.item())


@op(stateful=True)
def FlushSummaryWriter(writer: Resource[EventFile]) -> None:
    """Has nothing to do: no event is ever held back."""


@op(stateful=True)
def CloseSummaryWriter(writer: Resource[EventFile]) -> None:
    """Closes the event file."""
    writer.release()


not_differentiable(SummaryWriter, CreateSummaryFileWriter, FlushSummaryWriter, CloseSummaryWriter)
not_differentiable(WriteRawProtoSummary, WriteGraphSummary)
