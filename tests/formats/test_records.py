import gzip
import random
import zlib

import pytest

from tensorglass import proto
from tensorglass.formats import compression, encoding, events, records
from tensorglass.graph import errors

RECORDS = [b"first", b"", bytes(range(256)) * 300, b"last"]


def write(path, compression="", contents=RECORDS):
    writer = records.Writer(path, compression)
    for record in contents:
        writer.write(record)
    writer.close()
    return path.read_bytes()


@pytest.mark.parametrize(
    ("compression", "inflate"), [("", bytes), ("GZIP", gzip.decompress), ("ZLIB", zlib.decompress)]
)
def test_round_trip(tmp_path, compression, inflate):
    data = write(tmp_path / "r", compression)
    assert inflate(data) == b"".join(map(records.frame, RECORDS))
    (tmp_path / "twice").write_bytes(data * 2)
    assert list(records.read(tmp_path / "twice", compression)) == RECORDS * 2


@pytest.mark.parametrize("compression", ["", "GZIP", "ZLIB"])
def test_damage_is_reported_and_never_returned(tmp_path, compression):
    contents, generator = [b"a" * 20, b"b" * 20, b"c" * 20], random.Random(0)
    good = write(tmp_path / "data", compression, contents)
    for position in range(1, len(good)):
        flipped = bytearray(good)
        flipped[position] ^= 1 << generator.randrange(8)
        for data in good[:position], flipped:
            (tmp_path / "data").write_bytes(data)
            got = []
            try:
                got.extend(records.read(tmp_path / "data", compression))
                assert got == contents or (not compression and len(data) % 36 == 0)
            except errors.DataLossError as error:
                assert "data" in error.message
            assert got == contents[: len(got)]


@pytest.mark.parametrize(("size", "complaint"), [(2**31, "cut short"), (2**60, "over the limit")])
def test_a_huge_length_takes_no_memory(tmp_path, size, complaint):
    length = size.to_bytes(8, "little")
    (tmp_path / "r").write_bytes(length + encoding.checksum(length) + b"short")
    with pytest.raises(errors.OpError, match=complaint):
        list(records.read(tmp_path / "r"))


def test_inflating_stops_at_the_limit(monkeypatch):
    monkeypatch.setattr(compression, "MAX_PIECE", 1000)
    assert compression.inflate(zlib.compress(bytes(1000)), "ZLIB", "it") == bytes(1000)
    with pytest.raises(errors.ResourceExhaustedError, match="limit of 1,000 bytes"):
        compression.inflate(zlib.compress(bytes(1001)), "ZLIB", "it")


@pytest.mark.parametrize(("written", "read", "hint"), [("GZIP", "", "gzip"), ("", "GZIP", "not compressed")])
def test_the_wrong_compression_is_named(tmp_path, written, read, hint):
    write(tmp_path / "r", written)
    with pytest.raises(errors.DataLossError, match=hint):
        list(records.read(tmp_path / "r", read))


def test_event_writers_never_share_a_file(tmp_path):
    writers = [events.Writer(str(tmp_path / "events")) for _ in range(2)]
    for step, writer in enumerate(writers, 1):
        writer.write(proto.Event(step=step))
    for step, writer in enumerate(writers, 1):
        first, second = events.read(writer.path)
        assert (first.file_version, second.step) == ("brain.Event:2", step)
        writer.close()
