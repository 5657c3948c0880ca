"""`tf.linalg`."""

from typing import TYPE_CHECKING

from tensorglass.namespaces.lazy import on_first_use

if TYPE_CHECKING:
    from tensorglass.ops.array.shaping import (
        matrix_transpose as matrix_transpose,
        matrix_transpose as transpose,
    )
    from tensorglass.ops.math.clipping import global_norm as global_norm
    from tensorglass.ops.math.matmul import (
        cross as cross,
        matmul as matmul,
        matvec as matvec,
        tensordot as tensordot,
    )

__getattr__, __dir__ = on_first_use(__name__)
