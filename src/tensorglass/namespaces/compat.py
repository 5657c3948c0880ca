"""`tf.compat`."""

from typing import TYPE_CHECKING

from tensorglass.namespaces.lazy import on_first_use

if TYPE_CHECKING:
    from tensorglass.graph.shapes import (
        dimension_at_index as dimension_at_index,
        dimension_value as dimension_value,
    )

__getattr__, __dir__ = on_first_use(__name__)
