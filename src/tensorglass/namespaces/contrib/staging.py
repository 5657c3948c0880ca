"""`tf.contrib.staging`."""

from typing import TYPE_CHECKING

from tensorglass.namespaces.lazy import on_first_use

if TYPE_CHECKING:
    from tensorglass.ops.queues.staging import StagingArea as StagingArea

__getattr__, __dir__ = on_first_use(__name__)
