"""The index's file: a zip of JSON records, so that each is read alone and has a checksum."""

import hashlib
import json
import lzma
import os
import tempfile
import zipfile
import zlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import platformdirs

# What reading a zip can raise, depending on which of its bytes went bad.
_READ_ERRORS = (
    OSError,
    EOFError,
    KeyError,
    ValueError,
    RuntimeError,
    zipfile.BadZipFile,
    zlib.error,
    lzma.LZMAError,
)


class DamagedIndexError(Exception):
    """The index cannot be read, and must be built again."""


def cache_file(package: Path) -> Path:
    """Where the index of the tree at `package` is kept."""
    key = hashlib.sha256(os.fsencode(package)).hexdigest()[:16]
    return Path(platformdirs.user_cache_dir("tensorglass")) / "source" / f"{key}.zip"


class Records:
    """The records of a saved index, each read once."""

    def __init__(self, file: Path) -> None:
        self._read: dict[str, Any] = {}
        try:
            self._archive = zipfile.ZipFile(file)
        except _READ_ERRORS as error:
            raise DamagedIndexError(error) from error

    def __getitem__(self, name: str) -> Any:
        if name not in self._read:
            try:
                self._read[name] = json.loads(self._archive.read(ascii(name)))
            except _READ_ERRORS as error:
                raise DamagedIndexError(error) from error
        return self._read[name]


def save(file: Path, records: Mapping[str, Any]) -> None:
    """Write the records in one step, so that a reader never sees half an index."""
    file.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=file.parent) as folder:
        draft = Path(folder) / file.name
        with zipfile.ZipFile(draft, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
            for name, value in records.items():
                archive.writestr(ascii(name), json.dumps(value, separators=(",", ":")))
        draft.replace(file)
