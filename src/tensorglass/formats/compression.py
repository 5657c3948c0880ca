"""ZLIB and GZIP data, inflated within a limit, since a few bytes can stand for a thousand times as many."""

import io
import zlib
from typing import Any, BinaryIO

from tensorglass.graph import errors

MAX_PIECE = 2**31  # bytes in what is held at once: a record, a line or a string

_WINDOW_BITS = {"": 0, "ZLIB": zlib.MAX_WBITS, "GZIP": zlib.MAX_WBITS + 16}


def window_bits(compression: str) -> int:
    """How zlib is told the kind of compression, or 0 for none."""
    if compression not in _WINDOW_BITS:
        raise errors.InvalidArgumentError.because(f'compression is "", ZLIB or GZIP, not {compression!r}')
    return _WINDOW_BITS[compression]


def check_size(size: int, what: str) -> None:
    if size > MAX_PIECE:
        raise errors.ResourceExhaustedError.because(f"{what} is over the limit of {MAX_PIECE:,} bytes")


def inflate(data: bytes, compression: str, what: str) -> bytes:
    """All of `data`, decompressed. Damage raises zlib.error."""
    stream = zlib.decompressobj(window_bits(compression))
    inflated = stream.decompress(data, MAX_PIECE + 1)
    check_size(len(inflated), f"{what}, once decompressed,")
    if not stream.eof:
        raise zlib.error("the compressed stream is cut short")
    return inflated


class Inflater(io.RawIOBase):
    """The decompressed bytes of a file, which may be several compressed files joined together."""

    def __init__(self, file: BinaryIO, bits: int) -> None:
        self._file, self._bits = file, bits
        self._stream: Any = None

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        while True:
            stream = self._stream
            between_streams = stream is None or stream.eof
            left_over = stream and (stream.unused_data if stream.eof else stream.unconsumed_tail)
            compressed = left_over or self._file.read(io.DEFAULT_BUFFER_SIZE)
            if between_streams:
                if not compressed:
                    return 0
                stream = self._stream = zlib.decompressobj(self._bits)
            if data := stream.decompress(compressed, len(buffer)):
                buffer[: len(data)] = data
                return len(data)
            if not compressed and not stream.eof:
                raise ValueError("the compressed stream is cut short")
