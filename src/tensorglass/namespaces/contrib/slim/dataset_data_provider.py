"""`tf.contrib.slim.dataset_data_provider`."""

from typing import TYPE_CHECKING

from tensorglass.namespaces.lazy import on_first_use

if TYPE_CHECKING:
    from tensorglass.api.contrib.data.providers import DatasetDataProvider as DatasetDataProvider

__getattr__, __dir__ = on_first_use(__name__)
