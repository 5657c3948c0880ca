"""`tf.contrib.slim.evaluation`."""

from typing import TYPE_CHECKING

from tensorglass.namespaces.lazy import on_first_use

if TYPE_CHECKING:
    from tensorglass.api.contrib.evaluation import (
        evaluation_loop as evaluation_loop,
        slim_evaluate_once as evaluate_once,
    )
    from tensorglass.api.saving.management import (
        checkpoints_iterator as checkpoints_iterator,
        wait_for_new_checkpoint as wait_for_new_checkpoint,
    )

__getattr__, __dir__ = on_first_use(__name__)
