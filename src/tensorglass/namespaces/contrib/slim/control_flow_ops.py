"""`tf.contrib.slim.control_flow_ops`."""

from typing import TYPE_CHECKING

from tensorglass.namespaces.lazy import on_first_use

if TYPE_CHECKING:
    from tensorglass.ops.core import gated_tuple as tuple, group as group, no_op as no_op

__getattr__, __dir__ = on_first_use(__name__)
