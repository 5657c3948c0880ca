"""`tf.contrib.slim.queues`."""

from typing import TYPE_CHECKING

from tensorglass.namespaces.lazy import on_first_use

if TYPE_CHECKING:
    from tensorglass.api.contrib.learning import QueueRunners as QueueRunners

__getattr__, __dir__ = on_first_use(__name__)
