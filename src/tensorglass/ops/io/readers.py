"""The readers as Python objects."""

from __future__ import annotations

from typing import Any

from tensorglass.graph import defaults
from tensorglass.graph.tensor import Tensor
from tensorglass.ops.io import reader_ops


class ReaderBase:
    """Reads the files that a queue names, a record at a time. Each record is a key and a value."""

    def __init__(self, reader_ref: Tensor, supports_serialize: bool = False) -> None:
        if defaults.executing_eagerly():
            raise RuntimeError("readers need a graph; under eager execution, use tf.data")
        self.reader_ref, self.supports_serialize = reader_ref, supports_serialize

    def read(self, queue: Any, name: str | None = None) -> Any:
        """The next key and value."""
        return reader_ops.ReaderReadV2(self.reader_ref, getattr(queue, "queue_ref", queue), name)

    def read_up_to(self, queue: Any, num_records: Any, name: str | None = None) -> Any:
        """The next keys and values, which are fewer at the end of a file."""
        return reader_ops.ReaderReadUpToV2(
            self.reader_ref, getattr(queue, "queue_ref", queue), num_records, name
        )

    def num_records_produced(self, name: str | None = None) -> Tensor:
        return reader_ops.ReaderNumRecordsProducedV2(self.reader_ref, name)

    def num_work_units_completed(self, name: str | None = None) -> Tensor:
        return reader_ops.ReaderNumWorkUnitsCompletedV2(self.reader_ref, name)

    def serialize_state(self, name: str | None = None) -> Tensor:
        return reader_ops.ReaderSerializeStateV2(self.reader_ref, name)

    def restore_state(self, state: Any, name: str | None = None) -> Any:
        return reader_ops.ReaderRestoreStateV2(self.reader_ref, state, name)

    def reset(self, name: str | None = None) -> Any:
        return reader_ops.ReaderResetV2(self.reader_ref, name)


class IdentityReader(ReaderBase):
    """Gives each string of the queue as both key and value."""

    def __init__(self, name: str | None = None) -> None:
        super().__init__(reader_ops.IdentityReaderV2(name=name), supports_serialize=True)


class WholeFileReader(ReaderBase):
    """Gives each file's name and contents."""

    def __init__(self, name: str | None = None) -> None:
        super().__init__(reader_ops.WholeFileReaderV2(name=name), supports_serialize=True)


class TextLineReader(ReaderBase):
    """Gives the lines of text files, without their ends."""

    def __init__(self, skip_header_lines: int | None = None, name: str | None = None) -> None:
        super().__init__(reader_ops.TextLineReaderV2(skip_header_lines, name=name))


class FixedLengthRecordReader(ReaderBase):
    """Gives records of one length, from between each file's header and footer."""

    def __init__(
        self,
        record_bytes: int,
        header_bytes: int | None = None,
        footer_bytes: int | None = None,
        hop_bytes: int | None = None,
        name: str | None = None,
        encoding: str | None = None,
    ) -> None:
        layout = record_bytes, header_bytes, footer_bytes, hop_bytes
        super().__init__(reader_ops.FixedLengthRecordReaderV2(*layout, encoding=encoding, name=name))


class TFRecordReader(ReaderBase):
    """Gives the records of TFRecord files. `options` is a TFRecordOptions, or what one is made from."""

    def __init__(self, name: str | None = None, options: Any = None) -> None:
        kind = getattr(options, "compression_type", options)
        compression = ("", "ZLIB", "GZIP")[kind] if isinstance(kind, int) else kind
        super().__init__(reader_ops.TFRecordReaderV2(compression_type=compression, name=name))
