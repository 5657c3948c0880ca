"""`tf.contrib.losses`."""

from typing import TYPE_CHECKING

from tensorglass.namespaces.lazy import on_first_use

if TYPE_CHECKING:
    from tensorglass.api.contrib.losses import (
        absolute_difference as absolute_difference,
        compute_weighted_loss as compute_weighted_loss,
        cosine_distance as cosine_distance,
        get_total_loss as get_total_loss,
        hinge_loss as hinge_loss,
        log_loss as log_loss,
        mean_squared_error as mean_squared_error,
        sigmoid_cross_entropy as sigmoid_cross_entropy,
        softmax_cross_entropy as softmax_cross_entropy,
        sparse_softmax_cross_entropy as sparse_softmax_cross_entropy,
    )
    from tensorglass.api.losses.functions import (
        add_loss as add_loss,
        get_losses as get_losses,
        get_regularization_losses as get_regularization_losses,
    )

__getattr__, __dir__ = on_first_use(__name__)
