"""`tf.contrib.slim.control_flow_ops`."""

from typing import TYPE_CHECKING

from tensorglass.namespaces.lazy import on_first_use

if TYPE_CHECKING:
    from tensorglass.ops.checks import assert_that as Assert
    from tensorglass.ops.control.cond import case as case, cond as cond, switch_case as switch_case
    from tensorglass.ops.control.loops import while_loop as while_loop
    from tensorglass.ops.core import gated_tuple as tuple, group as group, no_op as no_op

__getattr__, __dir__ = on_first_use(__name__)
