"""`tf.resource_loader`."""

from typing import TYPE_CHECKING

from tensorglass.namespaces.lazy import on_first_use

if TYPE_CHECKING:
    from tensorglass.api.platform.resource_loader import (
        get_data_files_path as get_data_files_path,
        get_path_to_datafile as get_path_to_datafile,
        readahead_file_path as readahead_file_path,
    )

__getattr__, __dir__ = on_first_use(__name__)
