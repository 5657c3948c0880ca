"""Event files, which TensorBoard reads: TFRecord files of Event messages."""

import os
import platform
import threading
import time
from collections.abc import Iterator
from typing import Any

from tensorglass import proto
from tensorglass.formats import files, records, stored

FILE_VERSION = "brain.Event:2"


def read(path: files.Path) -> Iterator[Any]:
    """The events in a file."""
    path = files.local(path)
    return (stored.parse(proto.Event, record, path) for record in records.read(path))


class Writer:
    """Writes events to a new file named from `prefix`, the time, the host and `suffix`.

    Each event reaches the file at once, so a killed program loses none. Threads may share a writer.
    """

    def __init__(self, prefix: str, suffix: str = "") -> None:
        self._lock = threading.Lock()
        self.path = _claim_name(prefix, suffix)
        self._records = records.Writer(self.path)
        self.write(proto.Event(wall_time=time.time(), file_version=FILE_VERSION))

    @property
    def closed(self) -> bool:
        return self._records.closed

    def write(self, event: Any) -> None:
        with self._lock:
            self._records.write(event.SerializeToString())
            self._records.flush()

    def close(self) -> None:
        with self._lock:
            self._records.close()


def _claim_name(prefix: str, suffix: str) -> str:
    """A second writer within one second takes the next second's name, and leaves the first file alone."""
    seconds = int(time.time())
    while True:
        path = f"{prefix}.out.tfevents.{seconds:010}.{platform.node()}{suffix}"
        with files.reporting(path):
            try:
                os.close(os.open(path, os.O_CREAT | os.O_EXCL | os.O_WRONLY, 0o666))
                return path
            except FileExistsError:
                seconds += 1
