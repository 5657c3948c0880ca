"""`tf.manip`."""

from typing import TYPE_CHECKING

from tensorglass.namespaces.lazy import on_first_use

if TYPE_CHECKING:
    from tensorglass.ops.array.blocks import (
        batch_to_space_nd as batch_to_space_nd,
        space_to_batch_nd as space_to_batch_nd,
    )
    from tensorglass.ops.array.gathering import gather_nd as gather_nd
    from tensorglass.ops.array.joining import tile as tile
    from tensorglass.ops.array.scattering import scatter_nd as scatter_nd
    from tensorglass.ops.array.shaping import reshape as reshape
    from tensorglass.ops.array.slicing import reverse as reverse, roll as roll

__getattr__, __dir__ = on_first_use(__name__)
