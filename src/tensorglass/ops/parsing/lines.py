"""Text files, line by line."""

from __future__ import annotations

import codecs
import contextlib
import gzip
import io
import zlib
from collections.abc import Iterator
from typing import Any

from tensorglass.formats import files
from tensorglass.formats.compression import MAX_PIECE, check_size, inflate
from tensorglass.graph.errors import require


@contextlib.contextmanager
def opened(filename: files.Path, compression: str) -> Iterator[Any]:
    """A binary file whose `compression` is "", "GZIP" or "ZLIB". Failures become TensorFlow's errors."""
    require(compression in ("", "GZIP", "ZLIB"), f"the compression type cannot be {compression!r}")
    path = files.local(filename)
    with files.reporting(path), open(path, "rb") as file:
        try:
            if compression == "ZLIB":
                yield io.BytesIO(inflate(file.read(), compression, path))
            else:
                yield gzip.GzipFile(fileobj=file) if compression else file
        except (zlib.error, gzip.BadGzipFile, EOFError) as error:
            raise files.damaged(path, error) from None


def read_lines(filename: files.Path, compression: str = "") -> Iterator[bytes]:
    """Each line, without its end. As in TensorFlow, carriage returns are dropped wherever they stand.

    In a file with no line feed at all, they are the line ends, where TensorFlow would see one long line.
    """
    with opened(filename, compression) as file:
        mark = codecs.BOM_UTF8  # an editor's, and no part of the first word
        while line := file.readline(MAX_PIECE + 1):
            check_size(len(line), "a line of text")
            if mark and not line.endswith(b"\n"):
                yield from line.removeprefix(mark).splitlines()
            else:
                yield line.removeprefix(mark).translate(None, b"\r\n")
            mark = b""
