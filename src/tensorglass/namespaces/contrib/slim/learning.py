"""`tf.contrib.slim.learning`."""

from typing import TYPE_CHECKING

from tensorglass.namespaces.lazy import on_first_use

if TYPE_CHECKING:
    from tensorglass.api.contrib.learning import train as train, train_step as train_step
    from tensorglass.api.contrib.train_ops import (
        clip_gradient_norms as clip_gradient_norms,
        multiply_gradients as multiply_gradients,
        slim_add_gradients_summaries as add_gradients_summaries,
        slim_create_train_op as create_train_op,
    )

__getattr__, __dir__ = on_first_use(__name__)
