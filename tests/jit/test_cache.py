"""The disk cache survives whatever happens to its files."""

import pytest

from tensorglass.jit import cache, host, machine
from tensorglass.jit.builder import Builder


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.setattr(cache, "directory", lambda: tmp_path / "kernels")
    return tmp_path / "kernels"


def test_what_is_written_is_read():
    cache.write("key", b"code")
    assert (cache.read("key"), cache.read("other")) == (b"code", None)


@pytest.mark.parametrize("damage", [lambda data: b"", lambda data: data[:-1], lambda data: data[:-1] + b"x"])
def test_a_damaged_file_is_a_miss(folder, damage):
    cache.write("key", b"code")
    (folder / "key").write_bytes(damage((folder / "key").read_bytes()))
    assert cache.read("key") is None


def test_a_file_under_another_name_is_a_miss(folder):
    cache.write("key", b"code")
    (folder / "key").rename(folder / "other")
    assert cache.read("other") is None


def test_a_cache_that_cannot_be_written_costs_only_a_compile(folder):
    folder.write_text("a file, where the folder should be")
    k = Builder(host.current())
    k.leave(20_240_229)
    assert machine.load(k.source(""), host.current())


def test_trimming_keeps_within_the_limit(folder):
    for number in range(10):
        cache.write(f"key{number}", bytes(968))
    cache.trim(3500)
    assert len(list(folder.iterdir())) == 3
