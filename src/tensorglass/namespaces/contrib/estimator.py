"""`tf.contrib.estimator`."""

from typing import TYPE_CHECKING

from tensorglass.namespaces.lazy import on_first_use

if TYPE_CHECKING:
    from tensorglass.api.contrib.optimizers import clip_gradients_by_norm as clip_gradients_by_norm
    from tensorglass.api.estimator.estimator import add_metrics as add_metrics

__getattr__, __dir__ = on_first_use(__name__)
