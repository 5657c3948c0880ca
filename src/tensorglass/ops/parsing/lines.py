"""Text files, line by line."""

from __future__ import annotations

import codecs
import gzip
import io
import zlib
from collections.abc import Iterator
from typing import Any

from tensorglass.formats import files
from tensorglass.graph.errors import require


def opened(path: str, compression: str) -> Any:
    """A binary file whose `compression` is "", "GZIP" or "ZLIB"."""
    require(compression in ("", "GZIP", "ZLIB"), f"the compression type cannot be {compression!r}")
    if compression == "ZLIB":
        return io.BytesIO(zlib.decompress(files.read(path)))
    return gzip.open(path) if compression else open(path, "rb")


def read_lines(filename: files.Path, compression: str = "") -> Iterator[bytes]:
    """Each line, without its end. As in TensorFlow, carriage returns are dropped wherever they stand."""
    path = files.local(filename)
    try:
        with files.reporting(path), opened(path, compression) as file:
            mark = codecs.BOM_UTF8  # an editor's, and no part of the first word
            for line in file:
                yield line.removeprefix(mark).translate(None, b"\r\n")
                mark = b""
    except (zlib.error, EOFError) as error:
        raise files.damaged(path, error) from None
