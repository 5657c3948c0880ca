"""Keeps compiled kernels on disk. Whatever goes wrong here costs a recompile and nothing more."""

import contextlib
import hashlib
import os
import tempfile
from pathlib import Path

import platformdirs

MAX_BYTES = 128 * 2**20
_DIGEST_BYTES = 32


def directory() -> Path:
    """Where the object files are."""
    return Path(platformdirs.user_cache_dir("tensorglass")) / "kernels"


def _digest(key: str, code: bytes) -> bytes:
    return hashlib.sha256(key.encode() + code).digest()


def read(key: str) -> bytes | None:
    """The object code stored under `key`, or None if it is missing or damaged."""
    try:
        stored = (directory() / key).read_bytes()
    except OSError:
        return None
    code = stored[_DIGEST_BYTES:]
    return code if stored[:_DIGEST_BYTES] == _digest(key, code) else None


def write(key: str, code: bytes) -> None:
    """Stores object code. Another process sees all of the file or none of it."""
    with contextlib.suppress(OSError):
        folder = directory()
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        with tempfile.NamedTemporaryFile(dir=folder, delete=False) as file:
            file.write(_digest(key, code) + code)
        os.replace(file.name, folder / key)
        if key.endswith("00"):  # Keys are hashes, so this lists the folder once in 256 writes.
            trim()


def trim(limit: int = MAX_BYTES) -> None:
    """Deletes the oldest files until the rest fit in `limit` bytes."""
    files = [(path.stat(), path) for path in directory().iterdir()]
    for status, path in sorted(files, key=lambda file: -file[0].st_mtime):
        limit -= status.st_size
        if limit < 0:
            path.unlink(missing_ok=True)
