"""Readers turn a queue of file names into a stream of keyed records."""

from __future__ import annotations

import itertools
import os
import threading
from collections.abc import Callable, Iterator

from google.protobuf.message import DecodeError

from tensorglass import proto
from tensorglass.formats import files, records
from tensorglass.graph import dtypes, errors
from tensorglass.graph.errors import require
from tensorglass.graph.notation import Array, Handle, Resource, Scalar, int64, string
from tensorglass.graph.registry import not_differentiable, op, scalar_shape
from tensorglass.graph.signature import keywords_for
from tensorglass.graph.state import Context
from tensorglass.ops.parsing import lines
from tensorglass.ops.queues.handles import with_old_handles
from tensorglass.ops.queues.storage import Queue

Records = Iterator[tuple[bytes, bytes]]  # keys and values

_FRAME_BYTES = len(records.frame(b""))


class Reader:
    """A place in a unit of work, which is as a rule a file. `is_whole` says that a unit is one record."""

    def __init__(self, records_of: Callable[[bytes], Records], is_whole: bool = False) -> None:
        self._records_of, self.is_whole = records_of, is_whole
        self._lock = threading.Lock()
        self.reset()

    def reset(self) -> None:
        self._current: Records | None = None
        self.unit = b""
        self.units_completed = self.records_produced = 0

    def read(self, count: int, queue: Queue, context: Context) -> list[tuple[bytes, bytes]]:
        """From one to `count` records, all of one unit."""
        while not self._lock.acquire(timeout=0.05):
            context.check_interrupts()
        try:
            while not (found := self._read_on(count, queue, context)):
                context.check_interrupts()
            self.records_produced += len(found)
            return found
        finally:
            self._lock.release()

    def _read_on(self, count: int, queue: Queue, context: Context) -> list[tuple[bytes, bytes]]:
        if self._current is None:
            queue.check_dtypes([dtypes.string])
            (unit,) = queue.dequeue(1, context)[0]
            require(unit.size == 1, f"a reader takes one name at a time from its queue, not {unit.size}")
            self.unit = unit.item()
            self._current = self._records_of(self.unit)
        found = list(itertools.islice(self._current, count))
        if self.is_whole or len(found) < count:
            self._current, self.units_completed = None, self.units_completed + 1
        return found


_reader_op = op(outputs="reader_handle", stateful=True, shape=scalar_shape)


def _shared(context: Context, records_of: Callable[[bytes], Records], is_whole: bool = False) -> Reader:
    return context.shared("reader", lambda: Reader(records_of, is_whole))


@_reader_op
def IdentityReaderV2(*, container: str = "", shared_name: str = "", context: Context) -> Resource[Reader]:
    """Gives each string of the queue as both key and value."""
    return _shared(context, lambda unit: iter([(unit, unit)]), is_whole=True)


@_reader_op
def WholeFileReaderV2(*, container: str = "", shared_name: str = "", context: Context) -> Resource[Reader]:
    """Gives each file's name and contents."""
    return _shared(context, lambda path: iter([(path, files.read(path))]), is_whole=True)


@_reader_op
def TextLineReaderV2(
    *, skip_header_lines: int = 0, container: str = "", shared_name: str = "", context: Context
) -> Resource[Reader]:
    """Gives each line, keyed by "file:number", counting from 1."""
    require(skip_header_lines >= 0, "skip_header_lines cannot be negative")

    def lines_of(path: bytes) -> Records:
        for number, line in enumerate(lines.read_lines(path), 1):
            if number > skip_header_lines:
                yield b"%s:%d" % (path, number), line

    return _shared(context, lines_of)


@_reader_op
def TFRecordReaderV2(
    *, container: str = "", shared_name: str = "", compression_type: str = "", context: Context
) -> Resource[Reader]:
    """Gives each record of TFRecord files, keyed by "file:offset"."""

    def records_of(path: bytes) -> Records:
        offset = 0
        for record in records.read(path, compression_type):
            yield b"%s:%d" % (path, offset), record
            offset += _FRAME_BYTES + len(record)

    return _shared(context, records_of)


def _fixed_records(path: bytes, header: int, size: int, footer: int, hop: int, compression: str) -> Records:
    with lines.opened(path, compression) as file:
        last_start = file.seek(0, os.SEEK_END) - footer - size
        file.seek(header)
        record = b""
        for number, _ in enumerate(range(header, last_start + 1, hop)):
            # Reading on, and never seeking back, is what a compressed file is quick at.
            record = (record + file.read(hop if number else size))[-size:]
            yield b"%s:%d" % (path, number), record


@_reader_op
def FixedLengthRecordReaderV2(
    *,
    record_bytes: int,
    header_bytes: int = 0,
    footer_bytes: int = 0,
    hop_bytes: int = 0,
    container: str = "",
    shared_name: str = "",
    encoding: str = "",
    context: Context,
) -> Resource[Reader]:
    """Gives records of one length that start `hop_bytes` apart, keyed by "file:number", counting from 0."""
    layout = header_bytes, record_bytes, footer_bytes, hop_bytes or record_bytes
    require(record_bytes > 0 and min(layout) >= 0, "record_bytes must be positive, and no length negative")
    return _shared(context, lambda path: _fixed_records(path, *layout, encoding))


@op(outputs="reader_handle", stateful=True, shape=lambda: (2,), variant_of=FixedLengthRecordReaderV2)
def FixedLengthRecordReader(
    *,
    record_bytes: int,
    header_bytes: int = 0,
    footer_bytes: int = 0,
    hop_bytes: int = 0,
    container: str = "",
    shared_name: str = "",
    context: Context,
) -> Handle[Reader]:
    """FixedLengthRecordReaderV2 with an old handle, and without compression."""
    kernel = FixedLengthRecordReaderV2.kernel
    return kernel(**keywords_for(kernel, context.attrs, encoding="", context=context))


@op(outputs="key value", waits=True, shape=scalar_shape)
def ReaderReadV2(
    reader_handle: Resource[Reader], queue_handle: Resource[Queue], *, context: Context
) -> tuple[Array[string], Array[string]]:
    """The next record. At the end of a file, the name of the next is taken from the queue."""
    return reader_handle.read(1, queue_handle, context)[0]


@op(outputs="keys values", waits=True, shape=lambda *inputs: [(None,), (None,)])
def ReaderReadUpToV2(
    reader_handle: Resource[Reader],
    queue_handle: Resource[Queue],
    num_records: Scalar[int64],
    *,
    context: Context,
) -> tuple[Array[string], Array[string]]:
    """The next records, which are fewer at the end of a file."""
    require(num_records >= 0, f"{num_records} records cannot be read")
    found = reader_handle.read(int(num_records), queue_handle, context) if num_records else []
    return [key for key, _ in found], [value for _, value in found]


@op(outputs="records_produced", stateful=True, shape=scalar_shape)
def ReaderNumRecordsProducedV2(reader_handle: Resource[Reader]) -> Array[int64]:
    """The number of records read so far."""
    return reader_handle.records_produced


@op(outputs="units_completed", stateful=True, shape=scalar_shape)
def ReaderNumWorkUnitsCompletedV2(reader_handle: Resource[Reader]) -> Array[int64]:
    """The number of files read to their end."""
    return reader_handle.units_completed


@op(stateful=True)
def ReaderResetV2(reader_handle: Resource[Reader]) -> None:
    """Drops the current file, and sets the counts to zero."""
    reader_handle.reset()


def _check_has_state(reader: Reader) -> None:
    if not reader.is_whole:
        raise errors.UnimplementedError.because("a reader that stops inside files cannot save its state")


@op(outputs="state", stateful=True, shape=scalar_shape)
def ReaderSerializeStateV2(reader_handle: Resource[Reader]) -> Array[string]:
    """The counts of a whole-file or identity reader."""
    _check_has_state(reader_handle)
    units, produced = reader_handle.units_completed, reader_handle.records_produced
    state = proto.ReaderBaseState(
        work_started=units,
        work_finished=units,
        num_records_produced=produced,
        current_work=reader_handle.unit,
    )
    return state.SerializeToString()


@op(stateful=True)
def ReaderRestoreStateV2(reader_handle: Resource[Reader], state: Scalar[string]) -> None:
    """Sets the counts to those that ReaderSerializeStateV2 gave."""
    _check_has_state(reader_handle)
    try:
        counts = proto.ReaderBaseState.FromString(state.item())
    except DecodeError:
        raise ValueError("this is not the state of a reader") from None
    reader_handle.unit, reader_handle.units_completed = counts.current_work, counts.work_finished
    reader_handle.records_produced = counts.num_records_produced


not_differentiable(FixedLengthRecordReader, FixedLengthRecordReaderV2)

IdentityReader = with_old_handles("IdentityReader", IdentityReaderV2)
WholeFileReader = with_old_handles("WholeFileReader", WholeFileReaderV2)
TextLineReader = with_old_handles("TextLineReader", TextLineReaderV2)
TFRecordReader = with_old_handles("TFRecordReader", TFRecordReaderV2)
ReaderRead = with_old_handles("ReaderRead", ReaderReadV2)
ReaderReadUpTo = with_old_handles("ReaderReadUpTo", ReaderReadUpToV2)
ReaderNumRecordsProduced = with_old_handles("ReaderNumRecordsProduced", ReaderNumRecordsProducedV2)
ReaderNumWorkUnitsCompleted = with_old_handles("ReaderNumWorkUnitsCompleted", ReaderNumWorkUnitsCompletedV2)
ReaderReset = with_old_handles("ReaderReset", ReaderResetV2)
ReaderSerializeState = with_old_handles("ReaderSerializeState", ReaderSerializeStateV2)
ReaderRestoreState = with_old_handles("ReaderRestoreState", ReaderRestoreStateV2)
