"""LevelDB's sorted table, the container of checkpoint indexes and of version 1 checkpoints.

    data block ...   metaindex block   index block   footer

Each block is followed by its compression and a checksum. The footer points to the index
block, whose entries point to the data blocks.
"""

import bisect
import os
import struct
from collections.abc import Iterable, Iterator
from typing import BinaryIO

from tensorglass.formats import files, kinds
from tensorglass.formats.encoding import checksum, read_varints, varint
from tensorglass.graph import errors

Entry = tuple[bytes, bytes]

_FOOTER_SIZE = 48
_TRAILER_SIZE = 5
_BLOCK_SIZE = 256 * 1024
_PLAIN, _SNAPPY = 0, 1
_MOST_SNAPPY_GAIN = 22  # its densest code spends 3 bytes on 64


class Table:
    """Reads a table a block at a time, verifying each."""

    def __init__(self, path: str) -> None:
        self.path = path
        self._last_block: tuple[bytes, dict[bytes, bytes]] | None = None
        with files.reporting(path), open(path, "rb") as file:
            self._size = file.seek(0, os.SEEK_END)
            file.seek(max(0, self._size - _FOOTER_SIZE))
            footer = file.read()
        if len(footer) < _FOOTER_SIZE or not footer.endswith(kinds.TABLE_MAGIC):
            raise errors.DataLossError.because(kinds.mistaken(path, kinds.Kind.TABLE))
        try:
            _, after_metaindex = read_varints(footer, 0, 2)
        except ValueError as error:
            raise files.damaged(path, error) from None
        self._index = self._block(footer[after_metaindex:])

    def __iter__(self) -> Iterator[Entry]:
        for _, handle in self._index:
            yield from self._block(handle)

    def get(self, key: bytes) -> bytes | None:
        """The value stored under `key`."""
        # A block's key in the index is at least its last key, and below all keys of the next block.
        position = bisect.bisect_left(self._index, key, key=lambda entry: entry[0])
        if position == len(self._index):
            return None
        handle, block = self._index[position][1], self._last_block
        if block is None or block[0] != handle:
            block = self._last_block = handle, dict(self._block(handle))
        return block[1].get(key)

    def _block(self, handle: bytes) -> list[Entry]:
        try:
            (offset, size), _ = read_varints(handle, 0, 2)
            if offset + size + _TRAILER_SIZE > self._size:
                raise ValueError("a block lies beyond the end of the file")
            with files.reporting(self.path), open(self.path, "rb") as file:
                file.seek(offset)
                stored = memoryview(file.read(size + _TRAILER_SIZE))
            if checksum(stored[:-4]) != stored[-4:]:
                raise ValueError(f"the block at byte {offset} does not match its checksum")
            return list(_entries(_decompress(stored[:size], compression=stored[size])))
        except ValueError as error:
            raise files.damaged(self.path, error) from None


def _decompress(stored: memoryview, compression: int) -> bytes:
    if compression == _PLAIN:
        return bytes(stored)
    if compression != _SNAPPY:
        raise ValueError(f"a block has the unknown compression {compression}")
    import cramjam

    try:
        if cramjam.snappy.decompress_raw_len(stored) > _MOST_SNAPPY_GAIN * len(stored):
            raise ValueError("a compressed block claims an impossible size")
        return bytes(cramjam.snappy.decompress_raw(stored))
    except cramjam.DecompressionError as error:
        raise ValueError(error) from None


def _entries(block: bytes) -> Iterator[Entry]:
    """Each key is stored as the length that it shares with the key before, and the rest."""
    restart_count = int.from_bytes(block[-4:], "little")
    end = len(block) - 4 * (restart_count + 1)
    key, position = b"", 0
    while position < end:
        (shared, unshared, value_size), position = read_varints(block, position, 3)
        if shared > len(key):
            raise ValueError("a key shares more than the key before it has")
        key = key[:shared] + block[position : position + unshared]
        position += unshared + value_size
        yield key, block[position - value_size : position]
    if position != end:
        raise ValueError("an entry runs past the end of its block")


def write(file: BinaryIO, entries: Iterable[Entry]) -> None:
    """Writes `entries`, which are sorted by key, as a table."""
    index = [(block[-1][0], _write_block(file, block)) for block in _in_blocks(entries)]
    handles = _write_block(file, []) + _write_block(file, index)
    file.write(handles.ljust(_FOOTER_SIZE - len(kinds.TABLE_MAGIC), b"\0") + kinds.TABLE_MAGIC)


def _in_blocks(entries: Iterable[Entry]) -> Iterator[list[Entry]]:
    block, size = [], 0
    for key, value in entries:
        block.append((key, value))
        size += len(key) + len(value)
        if size >= _BLOCK_SIZE:
            yield block
            block, size = [], 0
    if block:
        yield block


def _write_block(file: BinaryIO, entries: list[Entry]) -> bytes:
    """Returns the block's handle. Keys are stored whole, so each is a restart point for searches."""
    block, restarts = bytearray(), []
    for key, value in entries:
        restarts.append(len(block))
        block += varint(0) + varint(len(key)) + varint(len(value)) + key + value
    restarts = restarts or [0]
    block += struct.pack(f"<{len(restarts) + 1}I", *restarts, len(restarts))
    handle = varint(file.tell()) + varint(len(block))
    block.append(_PLAIN)
    file.writelines([block, checksum(block)])
    return handle
