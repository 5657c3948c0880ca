"""`tf.contrib.slim.prefetch_queue`."""

from typing import TYPE_CHECKING

from tensorglass.namespaces.lazy import on_first_use

if TYPE_CHECKING:
    from tensorglass.api.contrib.data.providers import prefetch_queue as prefetch_queue

__getattr__, __dir__ = on_first_use(__name__)
