"""`tf.contrib.util`."""

from typing import TYPE_CHECKING

from tensorglass.namespaces.lazy import on_first_use

if TYPE_CHECKING:
    from tensorglass.graph.static_values import constant_value as constant_value
    from tensorglass.graph.tensor_proto import (
        make_ndarray as make_ndarray,
        make_tensor_proto as make_tensor_proto,
    )

__getattr__, __dir__ = on_first_use(__name__)
