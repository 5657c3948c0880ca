"""`tf.contrib.slim.data_provider`."""

from typing import TYPE_CHECKING

from tensorglass.namespaces.lazy import on_first_use

if TYPE_CHECKING:
    from tensorglass.api.contrib.data.providers import DataProvider as DataProvider

__getattr__, __dir__ = on_first_use(__name__)
