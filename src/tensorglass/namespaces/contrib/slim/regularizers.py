"""`tf.contrib.slim.regularizers`."""

from typing import TYPE_CHECKING

from tensorglass.namespaces.lazy import on_first_use

if TYPE_CHECKING:
    from tensorglass.api.contrib.weights import (
        apply_regularization as apply_regularization,
        l1_l2_regularizer as l1_l2_regularizer,
        l1_regularizer as l1_regularizer,
        l2_regularizer as l2_regularizer,
        sum_regularizer as sum_regularizer,
    )

__getattr__, __dir__ = on_first_use(__name__)
