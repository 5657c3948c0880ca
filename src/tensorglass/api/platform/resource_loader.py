"""`tf.resource_loader`: the paths of files that lie beside a program's source."""

from __future__ import annotations

import os
import sys


def _callers_folder() -> str:
    return os.path.dirname(sys._getframe(2).f_code.co_filename)


def get_data_files_path() -> str:
    """The folder of the file that calls this."""
    return _callers_folder()


def get_path_to_datafile(path: str) -> str:
    """A path that is relative to the file that calls this."""
    return os.path.join(_callers_folder(), path)


def readahead_file_path(path: str, readahead: str = "128M") -> str:
    """The same path: local files need no hint."""
    return path
