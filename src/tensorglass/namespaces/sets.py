"""`tf.sets`."""

from typing import TYPE_CHECKING

from tensorglass.namespaces.lazy import on_first_use

if TYPE_CHECKING:
    from tensorglass.ops.sparse.sets import (
        set_difference as difference,
        set_difference as set_difference,
        set_intersection as intersection,
        set_intersection as set_intersection,
        set_size as set_size,
        set_size as size,
        set_union as set_union,
        set_union as union,
    )

__getattr__, __dir__ = on_first_use(__name__)
