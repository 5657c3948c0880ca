"""`tf.contrib.slim.parallel_reader`."""

from typing import TYPE_CHECKING

from tensorglass.namespaces.lazy import on_first_use

if TYPE_CHECKING:
    from tensorglass.api.contrib.data.providers import (
        get_data_files as get_data_files,
        parallel_read as parallel_read,
    )

__getattr__, __dir__ = on_first_use(__name__)
