"""TFRecord files: byte strings, one after another, each framed by its length and two checksums.

    length (8 bytes)   checksum of the length   data   checksum of the data

Compression wraps the whole file.
"""

import functools
import io
import zlib
from collections.abc import Iterator
from typing import Any, BinaryIO

from tensorglass.formats import files, kinds
from tensorglass.formats.compression import Inflater, check_size, window_bits
from tensorglass.formats.encoding import checksum
from tensorglass.graph import errors

_CHUNK, _BUFFER = 1 << 20, 1 << 16


def frame(record: bytes) -> bytes:
    """`record` as it lies in a file."""
    length = len(record).to_bytes(8, "little")
    return b"".join([length, checksum(length), record, checksum(record)])


def read(path: files.Path, compression: str = "") -> Iterator[bytes]:
    """The records of a file whose `compression` is "", "ZLIB" or "GZIP". Damage raises DataLossError."""
    path, bits = files.local(path), window_bits(compression)
    with files.reporting(path), open(path, "rb", _BUFFER) as file:
        stream = io.BufferedReader(Inflater(file, bits)) if bits else file
        count = 0
        try:
            while (record := _read_record(stream, path)) is not None:
                yield record
                count += 1
        except (ValueError, zlib.error) as error:
            raise _unreadable(path, compression, count, error) from None


def _read_record(stream: BinaryIO, path: str) -> bytes | None:
    if not (header := stream.read(12)):
        return None
    size = _size_in(header, path)
    record = stream.read(size) if size <= _CHUNK else _read_in_chunks(stream, size)
    if (stored := stream.read(4)) != checksum(record):
        raise ValueError("it is cut short" if len(stored) < 4 else "its data fails the checksum")
    return record


@functools.lru_cache(maxsize=1024)  # Records tend to have few different sizes.
def _size_in(header: bytes, path: str) -> int:
    if checksum(header[:8]) != header[8:]:
        raise ValueError("its header is cut short" if len(header) < 12 else "its length fails the checksum")
    size = int.from_bytes(header[:8], "little")
    check_size(size, f"a record of {path}")
    return size


def _read_in_chunks(stream: BinaryIO, size: int) -> bytes:
    """So that memory is taken only for data that the file really has."""
    chunks = []
    while size and (chunk := stream.read(min(size, _CHUNK))):
        chunks.append(chunk)
        size -= len(chunk)
    return b"".join(chunks)


def _unreadable(path: str, compression: str, count: int, error: Exception) -> errors.DataLossError:
    kind = kinds.kind_of(path)
    if compression and kind is kinds.Kind.RECORDS:
        return errors.DataLossError.because(f"cannot read {path} as {compression}: it is not compressed")
    as_promised = kinds.Kind.GZIP if compression == "GZIP" else kinds.Kind.RECORDS
    if kind in (as_promised, kinds.Kind.UNKNOWN):
        return files.damaged(path, f"record {count}: {error}")
    return errors.DataLossError.because(kinds.mistaken(path, kinds.Kind.RECORDS))


class Writer:
    """Writes records to a new file. `zlib_options` go to `zlib.compressobj`."""

    def __init__(self, path: files.Path, compression: str = "", **zlib_options: Any) -> None:
        self.path, bits = files.local(path), window_bits(compression)
        self._deflater = zlib.compressobj(**{"wbits": bits, **zlib_options}) if compression else None
        with files.reporting(self.path):
            self._file = open(self.path, "wb")  # noqa: SIM115

    @property
    def closed(self) -> bool:
        return self._file.closed

    def write(self, record: bytes) -> None:
        framed = frame(record)
        self._put(self._deflater.compress(framed) if self._deflater else framed)

    def flush(self) -> None:
        """Makes all records so far readable by other processes."""
        self._put(self._deflater.flush(zlib.Z_SYNC_FLUSH) if self._deflater else b"")
        with files.reporting(self.path):
            self._file.flush()

    def close(self) -> None:
        if not self.closed:
            with files.reporting(self.path), self._file:
                self._put(self._deflater.flush() if self._deflater else b"")

    def __del__(self) -> None:
        if hasattr(self, "_file"):  # programs often leave a writer open, and a compressed file needs its end
            self.close()

    def _put(self, data: bytes) -> None:
        if self.closed:
            raise errors.FailedPreconditionError.because(f"the writer of {self.path} is closed")
        with files.reporting(self.path):
            self._file.write(data)
