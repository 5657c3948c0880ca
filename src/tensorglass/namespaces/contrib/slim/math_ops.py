"""`tf.contrib.slim.math_ops`."""

from typing import TYPE_CHECKING

from tensorglass.namespaces.lazy import on_first_use

if TYPE_CHECKING:
    from tensorglass.ops.array.filling import linspace as lin_space, linspace as linspace, range as range

__getattr__, __dir__ = on_first_use(__name__)
