"""`tf.contrib.slim.tensor_shape`."""

from typing import TYPE_CHECKING

from tensorglass.namespaces.lazy import on_first_use

if TYPE_CHECKING:
    from tensorglass.api.platform.compat import (
        keep_v1_behavior as disable_v2_tensorshape,
        refuse_v2_behavior as enable_v2_tensorshape,
    )
    from tensorglass.graph.shapes import (
        Dimension as Dimension,
        TensorShape as TensorShape,
        dimension_at_index as dimension_at_index,
        dimension_value as dimension_value,
    )

__getattr__, __dir__ = on_first_use(__name__)
