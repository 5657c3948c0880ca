"""`tf.compat.v2.summary`."""

from typing import TYPE_CHECKING

from tensorglass.namespaces.lazy import on_first_use

if TYPE_CHECKING:
    from tensorglass.api.summary.recording import (
        SummaryWriter as SummaryWriter,
        create_file_writer as create_file_writer,
        flush as flush,
        histogram_v2 as histogram,
        record_if as record_if,
        scalar_v2 as scalar,
    )

__getattr__, __dir__ = on_first_use(__name__)
