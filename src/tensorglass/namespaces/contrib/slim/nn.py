"""`tf.contrib.slim.nn`."""

from typing import TYPE_CHECKING

from tensorglass.namespaces.lazy import on_first_use

if TYPE_CHECKING:
    from tensorglass.ops.linalg.norms import normalize as normalize
    from tensorglass.ops.math.transcendental import sigmoid as sigmoid, tanh as tanh
    from tensorglass.ops.quantized.layers import (
        quantized_avg_pool as quantized_avg_pool,
        quantized_conv2d as quantized_conv2d,
        quantized_max_pool as quantized_max_pool,
    )

__getattr__, __dir__ = on_first_use(__name__)
