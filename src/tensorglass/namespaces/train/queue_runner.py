"""`tf.train.queue_runner`."""

from typing import TYPE_CHECKING

from tensorglass.namespaces.lazy import on_first_use

if TYPE_CHECKING:
    from tensorglass.api.training.queue_runner import (
        QueueRunner as QueueRunner,
        add_queue_runner as add_queue_runner,
        start_queue_runners as start_queue_runners,
    )

__getattr__, __dir__ = on_first_use(__name__)
