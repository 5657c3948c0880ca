import itertools
import os
import random
import tracemalloc
from pathlib import Path

import numpy as np
import pytest

from tensorglass import proto
from tensorglass.formats import bundle, checkpoint, checkpoint_v1, encoding, table
from tensorglass.formats.slices import Slice
from tensorglass.formats.stored import ToSave
from tensorglass.graph import dtypes, errors

WRITERS = [bundle.write, checkpoint_v1.write]
MATRIX = np.arange(24, dtype=np.float32).reshape(6, 4)
NUMBERS = "float16 float32 float64 int8 int16 int32 int64 uint8 uint16 bool complex64 complex128 bfloat16"


def sample():
    tensors = [
        ToSave("words", dtypes.string, np.array([[b"", b"a\0"], [b"\xff" * 200, b"b"]], object)),
        ToSave("scalar", dtypes.int64, np.array(-7)),
        ToSave("empty", dtypes.float32, np.zeros((0, 3), np.float32)),
        ToSave("transposed/é", dtypes.float32, MATRIX.T),
        ToSave("cut", dtypes.float32, MATRIX[:2], Slice.parse("6 4 0,2:-")),
        ToSave("cut", dtypes.float32, MATRIX[2:], Slice.parse("6 4 2,4:0,4")),
    ]
    return tensors, {tensor.name: tensor.value for tensor in tensors} | {"cut": MATRIX}


def contents(path):
    opened = checkpoint.load(path)
    return {name: opened.read(name) for name in opened.tensors}


def assert_same(got, expected):
    assert got.keys() == expected.keys()
    for name in got:
        np.testing.assert_array_equal(got[name], expected[name], strict=True)


def counted(number):
    return [ToSave(name, dtypes.int32, np.full(5, number, np.int32)) for name in "ab"]


@pytest.mark.parametrize("write", WRITERS)
def test_round_trip(tmp_path, write):
    tensors, expected = sample()
    for dtype in map(dtypes.as_dtype, NUMBERS.split()):
        expected[dtype.name] = MATRIX.astype(dtype.numpy)
        tensors.append(ToSave(dtype.name, dtype, expected[dtype.name]))
    write(str(tmp_path / "a [1] é"), tensors)
    assert_same(contents(tmp_path / "a [1] é"), expected)


@pytest.mark.parametrize("write", WRITERS)
def test_a_read_may_span_pieces(tmp_path, write):
    write(str(tmp_path / "m"), sample()[0])
    opened = checkpoint.load(tmp_path / "m")
    np.testing.assert_array_equal(opened.read("cut", Slice.parse("6 4 1,3:2,2")), MATRIX[1:4, 2:])
    with pytest.raises(errors.InvalidArgumentError, match="shape"):
        opened.read("cut", Slice.parse("7 4 1,3:-"))
    with pytest.raises(errors.NotFoundError, match="other"):
        opened.read("other")


def test_missing_pieces_are_not_made_up(tmp_path):
    bundle.write(str(tmp_path / "m"), sample()[0][:-1])
    with pytest.raises(errors.InvalidArgumentError, match="only some slices"):
        checkpoint.load(tmp_path / "m").read("cut")


def test_bytes_are_tensorflows(tmp_path):
    """The expected bytes were written by TensorFlow 1.15."""
    assert Slice.parse("20000 300 70,9000:-").key("big") == b"\0big\0\1\1\2\xc0F\xe0#(\x80\x7f"
    assert Slice.whole(()).key("c") == b"\0c\0\1\0"
    bundle.write(str(tmp_path / "m"), [ToSave("a", dtypes.string, np.array([b"x", b"y" * 200], object))])
    assert (tmp_path / "m.data-00000-of-00001").read_bytes()[:9] == b"\x01\xc8\x01\x84\x7f\xaa\x17xy"
    assert table.Table(str(tmp_path / "m.index")).get(b"a").endswith(b"5h\x12P\x84")


@pytest.mark.parametrize("spec", ["4", "4 5,1", "4 2 0,1", "4 -1,2", "a 0,1", "4 0,1:"])
def test_bad_slices_are_refused(spec):
    with pytest.raises(errors.InvalidArgumentError):
        Slice.parse(spec)


def test_merge(tmp_path):
    tensors, expected = sample()
    parts = [str(tmp_path / "parts" / name) for name in "ab"]
    for _ in range(2):
        bundle.write(parts[0], tensors[:-1])
        bundle.write(parts[1], tensors[-1:])
        bundle.merge(parts, str(tmp_path / "m"))
    assert_same(contents(tmp_path / "m"), expected)
    files = sorted(path.name for path in tmp_path.rglob("*") if path.is_file())
    assert files == ["m.data-00000-of-00002", "m.data-00001-of-00002", "m.index"]


def test_tables_of_many_blocks(tmp_path):
    entries = [(b"%06d" % number, bytes([number % 256]) * 3000) for number in range(0, 600, 2)]
    with open(tmp_path / "t", "wb") as file:
        table.write(file, entries)
    opened = table.Table(str(tmp_path / "t"))
    assert list(opened) == entries
    assert all(opened.get(key) == value for key, value in entries)
    assert opened.get(b"000001") is opened.get(b"z") is None


def test_snappy_blocks_with_shared_prefixes(tmp_path):
    import cramjam

    def stored_block(raw):
        block = bytes(cramjam.snappy.compress_raw(raw + bytes(4) + b"\1\0\0\0")) + b"\1"
        return block + encoding.checksum(block)

    data = stored_block(b"\0\2\1abX" + b"\1\1\1cY")
    index = stored_block(b"\0\1\2b\0" + bytes([len(data) - 5]))
    footer = bytes([0, 0, len(data), len(index) - 5]).ljust(40, b"\0") + bytes.fromhex("57fb808b247547db")
    (tmp_path / "t").write_bytes(data + index + footer)
    assert list(table.Table(str(tmp_path / "t"))) == [(b"ab", b"X"), (b"ac", b"Y")]


@pytest.mark.parametrize("write", WRITERS)
def test_damage_never_gives_wrong_values(tmp_path, write):
    tensors, expected = sample()
    write(str(tmp_path / "m"), tensors)
    generator, noticed = random.Random(0), 0
    for path in sorted(tmp_path.iterdir()):
        good = path.read_bytes()
        for position in generator.sample(range(len(good)), 150):
            flipped = bytearray(good)
            flipped[position] ^= 1 << generator.randrange(8)
            for data in good[:position], flipped:
                path.write_bytes(data)
                try:
                    assert_same(contents(tmp_path / "m"), expected)
                except errors.DataLossError as error:
                    assert path.name in error.message
                    noticed += 1
        path.write_bytes(good)
    assert noticed > 270  # the rest fell in padding


def test_nonsense_with_right_checksums_is_refused(tmp_path):
    """Entries are garbled before the table is written, so only the reader's own checks stand in the way."""
    tensors, expected = sample()
    bundle.write(str(tmp_path / "m"), tensors)
    good, generator = list(table.Table(str(tmp_path / "m.index"))), random.Random(1)
    for _ in range(400):
        entries, which = list(good), generator.randrange(len(good))
        value = bytearray(good[which][1])
        value[generator.randrange(len(value))] = generator.randrange(256)
        entries[which] = good[which][0], bytes(value)
        with open(tmp_path / "m.index", "wb") as file:
            table.write(file, entries)
        try:
            assert contents(tmp_path / "m").keys() == expected.keys()
        except errors.OpError as error:
            assert str(tmp_path) in error.message


def test_a_claimed_size_is_checked_before_memory_is_taken(tmp_path):
    bundle.write(str(tmp_path / "m"), counted(1))
    entries = dict(table.Table(str(tmp_path / "m.index")))
    huge = proto.BundleEntryProto(dtype=proto.DT_INT32, shape={"dim": [{"size": 2**28}]}, size=2**30)
    with open(tmp_path / "m.index", "wb") as file:
        table.write(file, (entries | {b"a": huge.SerializeToString()}).items())
    tracemalloc.start()
    try:
        with pytest.raises(errors.DataLossError, match="ends too soon"):
            contents(tmp_path / "m")
        assert tracemalloc.get_traced_memory()[1] < 2**24
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("name", ["m.index", "m.data-00000-of-00001"])
def test_lfs_pointers_are_named(tmp_path, name):
    bundle.write(str(tmp_path / "m"), counted(1))
    (tmp_path / name).write_text("version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 40\n")
    with pytest.raises(errors.DataLossError, match="Git LFS"):
        contents(tmp_path / "m")


@pytest.mark.parametrize("has_links", [True, False])
def test_overwriting_is_whole_at_every_step(tmp_path, monkeypatch, has_links):
    prefix, seen = str(tmp_path / "m"), []
    bundle.write(prefix, counted(1))

    def watched(action):
        def act(*paths):
            action(*paths)
            seen.append(set(itertools.chain(*contents(prefix).values())))

        return act

    def no_links(*_):
        raise PermissionError

    monkeypatch.setattr(os, "replace", watched(os.replace))
    monkeypatch.setattr(os, "remove", watched(os.remove))
    monkeypatch.setattr(os, "link", watched(os.link) if has_links else no_links)
    bundle.write(prefix, counted(2))
    assert [values for values, _ in itertools.groupby(seen)] == [{1}, {2}]
    assert sorted(os.listdir(tmp_path)) == ["m.data-00000-of-00001", "m.index"]


def test_a_failed_save_leaves_the_old_files(tmp_path):
    bundle.write(str(tmp_path / "m"), counted(1))
    before = {path: path.read_bytes() for path in Path(tmp_path).iterdir()}
    with pytest.raises(errors.InvalidArgumentError, match="two tensors"):
        bundle.write(str(tmp_path / "m"), counted(2) * 2)
    assert {path: path.read_bytes() for path in Path(tmp_path).iterdir()} == before
