"""`tf.saved_model.tag_constants`."""

from typing import TYPE_CHECKING

from tensorglass.namespaces.lazy import on_first_use

if TYPE_CHECKING:
    from tensorglass.api.saving.saved_model.constants import (
        GPU as GPU,
        SERVING as SERVING,
        TPU as TPU,
        TRAINING as TRAINING,
    )

__getattr__, __dir__ = on_first_use(__name__)
