"""Version 2 checkpoints, or tensor bundles.

`PREFIX.index` is a table from each tensor's name to its place in `PREFIX.data-00000-of-00001`
and that file's sister shards, which hold nothing but the values, one after another.
"""

import contextlib
import io
import itertools
import math
import os
import re
import shutil
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, BinaryIO

import numpy as np

from tensorglass import proto
from tensorglass.formats import files, kinds, stored, table
from tensorglass.formats.encoding import checksum, crc32c, mask, read_varints, varint
from tensorglass.formats.slices import Slice
from tensorglass.graph import dtypes, errors
from tensorglass.graph.errors import require

FORMAT_VERSION = 1
SHARD_SUFFIX = r"\.data-\d{5}-of-\d{5}"
_CHUNK = 1 << 20  # small enough to be still in the cache when its checksum is taken

Entries = dict[bytes, Any]  # table key to BundleEntryProto


def index_path(prefix: str) -> str:
    return prefix + ".index"


def shard_path(prefix: str, shard: int, count: int) -> str:
    return f"{prefix}.data-{shard:05}-of-{count:05}"


class Bundle(stored.Checkpoint):
    """Reads a bundle. Every value is verified against its checksum."""

    version = 2

    def __init__(self, prefix: str) -> None:
        super().__init__(prefix)
        self.header, self.entries = _read_index(index_path(prefix))
        for key, entry in self.entries.items():
            if not key.startswith(b"\0"):  # those are the pieces, which their tensor's entry lists
                self._register(key.decode(errors="replace"), entry.dtype, entry.shape, entry.slices)

    def verified(self, name: str, part: Slice | None = None) -> stored.Verified:
        """A large value is read twice, once to verify it and once into its array, and is never held."""
        dtype, shape, pieces = self.describe(name)
        part = part or Slice.whole(shape)
        piece = next(
            (one for one in pieces if (one.full_shape, one.ranges) == (part.full_shape, part.ranges)), None
        )
        if piece is None or dtype.numpy.hasobject or math.prod(piece.shape) * dtype.size <= _CHUNK:
            return super().verified(name, part)
        entry, window = self._entry(name, piece), np.empty(_CHUNK, np.uint8)
        self._read_chunks(
            name, entry, (window[: entry.size - start] for start in range(0, entry.size, _CHUNK))
        )
        return stored.Verified(piece.shape, lambda target: self._fill(name, entry, target))

    def _locate(self, name: str, piece: Slice) -> Callable[[], np.ndarray]:
        dtype, entry = self.tensors[name].dtype, self._entry(name, piece)
        if dtype is dtypes.string:
            return lambda: self._read_strings(name, entry).reshape(piece.shape)
        return lambda: self._fill(name, entry, np.empty(piece.shape, dtype.numpy))

    def _entry(self, name: str, piece: Slice) -> Any:
        dtype, entry = self.tensors[name].dtype, self.entries.get(name.encode())
        stored.check_has_values(name, dtype)
        if entry is not None and entry.slices:
            entry = self.entries.get(piece.key(name))
        if entry is None or not _is_consistent(entry, dtype, piece.shape):
            raise files.damaged(index_path(self.path), f"the entry of {name} contradicts itself")
        with self._shard(name, entry) as file:
            require(entry.offset + entry.size <= os.fstat(file.fileno()).st_size, "the file ends too soon")
        return entry

    @contextlib.contextmanager
    def _shard(self, name: str, entry: Any) -> Iterator[io.BufferedReader]:
        """The data file, at the start of an entry. A ValueError in the block means that it is damaged."""
        path = shard_path(self.path, entry.shard_id, self.header.num_shards)
        try:
            with files.reporting(path), open(path, "rb") as file:
                file.seek(min(entry.offset, os.path.getsize(path)))
                yield file
        except ValueError as error:
            kind = kinds.kind_of(path)
            problem = f"it is {kind.value}" if kind is kinds.Kind.LFS_POINTER else f"for {name}, {error}"
            raise files.damaged(path, problem) from None

    def _fill(self, name: str, entry: Any, target: np.ndarray) -> np.ndarray:
        self._read_chunks(name, entry, _chunks(target))
        return target.byteswap(inplace=True) if self.header.endianness == self.header.BIG else target

    def _read_chunks(self, name: str, entry: Any, chunks: Iterable[Any]) -> None:
        crc = 0
        with self._shard(name, entry) as file:
            for chunk in chunks:
                require(file.readinto(chunk) == chunk.size, "the file ends too soon")
                crc = crc32c(chunk, crc)
            require(mask(crc) == entry.crc32c, "the checksum does not match")

    def _read_strings(self, name: str, entry: Any) -> np.ndarray:
        with self._shard(name, entry) as file:
            data = file.read(entry.size)
            lengths, position = read_varints(data, 0, math.prod(stored.shape_of(entry.shape)))
            crc = crc32c(memoryview(data)[position:], crc32c(_fixed_width(lengths)))
            position += 4  # a checksum of the lengths alone, which the whole one covers
            require(mask(crc) == entry.crc32c, "the checksum does not match")
            require(position + sum(lengths) == len(data), "the lengths of the strings do not add up")
        bounds = itertools.pairwise(itertools.accumulate(lengths, initial=position))
        return np.array([data[start:end] for start, end in bounds], object)


def _read_index(path: str) -> tuple[Any, Entries]:
    values = dict(table.Table(path))
    header = stored.parse(proto.BundleHeaderProto, values.pop(b"", None), path)
    if header.version.min_consumer > FORMAT_VERSION:
        raise errors.InvalidArgumentError.because(f"{path} is in a newer format than this reader knows")
    return header, {key: stored.parse(proto.BundleEntryProto, value, path) for key, value in values.items()}


def _is_consistent(entry: Any, dtype: dtypes.DType, shape: tuple[int, ...]) -> bool:
    count = math.prod(shape)
    has_room = entry.size >= count + 4 if dtype is dtypes.string else entry.size == count * dtype.size
    return has_room and entry.offset >= 0 and stored.shape_of(entry.shape) == shape


def _chunks(array: np.ndarray) -> list[np.ndarray]:
    raw = array.reshape(-1).view(np.uint8)
    return [raw[start : start + _CHUNK] for start in range(0, raw.size, _CHUNK)]


def _write_numbers(file: BinaryIO, value: np.ndarray) -> int:
    crc = 0
    for chunk in _chunks(np.ascontiguousarray(value)):
        # A copy keeps checksum and data in step while another thread trains the variable.
        snapshot = chunk.tobytes()
        crc = crc32c(snapshot, crc)
        file.write(snapshot)
    return crc


def _fixed_width(lengths: Sequence[int]) -> bytes:
    """Strings are stored after their lengths as varints, but checksummed after these."""
    return b"".join(length.to_bytes(4 if length < 2**32 else 8, "little") for length in lengths)


def _write_strings(file: BinaryIO, value: np.ndarray) -> int:
    lengths = [len(string) for string in value.flat]
    fixed_width = _fixed_width(lengths)
    rest = b"".join([checksum(fixed_width), *value.flat])
    file.writelines([*map(varint, lengths), rest])
    return crc32c(rest, crc32c(fixed_width))


def write(prefix: str, tensors: Iterable[stored.ToSave]) -> None:
    """Saves `tensors` as a bundle of one shard, replacing any bundle at `prefix` atomically."""
    files.make_folders(os.path.dirname(prefix))
    entries: Entries = {}
    with files.scratch_beside(prefix) as scratch:
        with open(scratch, "wb") as file:
            for tensor in tensors:
                _write_tensor(file, tensor, entries)
        _publish(prefix, [scratch], entries)


def _write_tensor(file: BinaryIO, tensor: stored.ToSave, entries: Entries) -> None:
    name, dtype, value, part = tensor
    stored.check_has_values(name, dtype)
    offset, number = file.tell(), dtype.as_datatype_enum
    crc = _write_strings(file, value) if dtype is dtypes.string else _write_numbers(file, value)
    entry = proto.BundleEntryProto(dtype=number, shape=stored.shape_message(value.shape), offset=offset)
    entry.size, entry.crc32c = file.tell() - offset, mask(crc)
    if part is None or part.shape == part.full_shape:
        _add_entry(entries, name.encode(), entry)
    else:
        listing = proto.BundleEntryProto(dtype=number, shape=stored.shape_message(part.full_shape))
        listing.slices.append(part.to_proto())
        _add_entry(entries, name.encode(), listing)
        _add_entry(entries, part.key(name), entry)


def _add_entry(entries: Entries, key: bytes, entry: Any) -> None:
    """Only the listings of a partitioned tensor's pieces may share a key, and they are joined."""
    if not key:
        raise errors.InvalidArgumentError.because("a tensor in a checkpoint needs a name")
    known: Any = entries.setdefault(key, entry)
    if known is entry:
        return
    if not (known.slices and entry.slices and (known.dtype, known.shape) == (entry.dtype, entry.shape)):
        raise errors.InvalidArgumentError.because(f"two tensors are saved under the key {key!r}")
    known.slices.extend(entry.slices)


def merge(sources: Sequence[str], prefix: str) -> None:
    """Moves the bundles at the prefixes `sources` into one. No values are copied."""
    entries: Entries = {}
    shards: list[str] = []
    for source in sources:
        header, its_entries = _read_index(index_path(source))
        for key, entry in its_entries.items():
            if not entry.slices:
                entry.shard_id += len(shards)
            _add_entry(entries, key, entry)
        shards += [shard_path(source, shard, header.num_shards) for shard in range(header.num_shards)]
    files.make_folders(os.path.dirname(prefix))
    with files.reporting(prefix):
        _publish(prefix, shards, entries)
    for source in set(sources) - {prefix}:
        remove(source)


def _publish(prefix: str, shards: list[str], entries: Entries) -> None:
    """Makes finished data files the bundle at `prefix`, which is whole at every moment on the way.

    Renaming a new shard over an old one would leave the old index describing the wrong data until it is
    replaced too. But the shards' names depend on their count, which the index states. So the new bundle
    first appears under a count that is not in use; then the old shards are free to be replaced.
    """
    count = len(shards)
    if _shard_count(prefix) == count:
        _point_index_at(prefix, shards, count + 1, entries)
    _point_index_at(prefix, shards, count, entries)
    current = {os.path.basename(shard_path(prefix, shard, count)) for shard in range(count)}
    files.remove(*(path for path in shard_files(prefix) if os.path.basename(path) not in current))


def _shard_count(prefix: str) -> int | None:
    path = index_path(prefix)
    try:
        return stored.parse(proto.BundleHeaderProto, table.Table(path).get(b""), path).num_shards
    except (errors.NotFoundError, errors.DataLossError):
        return None  # there is no checkpoint to protect


def _point_index_at(prefix: str, shards: list[str], count: int, entries: Entries) -> None:
    header = proto.BundleHeaderProto(num_shards=count, version={"producer": FORMAT_VERSION})
    with files.replacing(index_path(prefix)) as index:
        messages = sorted({b"": header, **entries}.items())
        table.write(index, [(key, message.SerializeToString()) for key, message in messages])
        index.flush()
        for shard, source in enumerate(shards):
            _link(source, shard_path(prefix, shard, count))


def _link(source: str, target: str) -> None:
    with files.scratch_beside(target) as scratch:
        try:
            os.link(source, scratch)
        except OSError:  # FAT and many mounted drives have no hard links
            shutil.copyfile(source, scratch)
        os.replace(scratch, target)


def shard_files(prefix: str) -> list[str]:
    """The data files at `prefix`, whether or not the index refers to them."""
    folder, base = os.path.split(prefix)
    is_shard = re.compile(re.escape(base) + SHARD_SUFFIX).fullmatch
    return [os.path.join(folder, name) for name in files.names_in(folder) if is_shard(name)]


def remove(prefix: str) -> None:
    """Deletes a bundle; the index first, so that it never names data that is gone."""
    files.remove(index_path(prefix), *shard_files(prefix))
