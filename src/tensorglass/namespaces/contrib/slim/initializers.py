"""`tf.contrib.slim.initializers`."""

from typing import TYPE_CHECKING

from tensorglass.namespaces.lazy import on_first_use

if TYPE_CHECKING:
    from tensorglass.api.contrib.weights import (
        variance_scaling_initializer as variance_scaling_initializer,
        xavier_initializer as xavier_initializer,
        xavier_initializer as xavier_initializer_conv2d,
    )

__getattr__, __dir__ = on_first_use(__name__)
