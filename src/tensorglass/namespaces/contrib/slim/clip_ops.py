"""`tf.contrib.slim.clip_ops`."""

from typing import TYPE_CHECKING

from tensorglass.namespaces.lazy import on_first_use

if TYPE_CHECKING:
    from tensorglass.ops.math.clipping import (
        clip_by_average_norm as clip_by_average_norm,
        clip_by_global_norm as clip_by_global_norm,
        clip_by_norm as clip_by_norm,
        clip_by_value as clip_by_value,
        global_norm as global_norm,
    )

__getattr__, __dir__ = on_first_use(__name__)
