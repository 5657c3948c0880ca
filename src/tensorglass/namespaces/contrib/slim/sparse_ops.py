"""`tf.contrib.slim.sparse_ops`."""

from typing import TYPE_CHECKING

from tensorglass.namespaces.lazy import on_first_use

if TYPE_CHECKING:
    from tensorglass.ops.math.special import bessel_i1e as unary_op
    from tensorglass.ops.sparse.arithmetic import (
        sparse_add as sparse_add,
        sparse_maximum as sparse_maximum,
        sparse_minimum as sparse_minimum,
        sparse_reduce_max as sparse_reduce_max,
        sparse_reduce_max_sparse as sparse_reduce_max_sparse,
        sparse_reduce_sum as sparse_reduce_sum,
        sparse_reduce_sum_sparse as sparse_reduce_sum_sparse,
        sparse_softmax as sparse_softmax,
        sparse_tensor_dense_matmul as sparse_tensor_dense_matmul,
    )
    from tensorglass.ops.sparse.construction import (
        from_dense as from_dense,
        sparse_eye as sparse_eye,
        sparse_merge as sparse_merge,
        sparse_tensor_to_dense as sparse_tensor_to_dense,
        sparse_to_dense as sparse_to_dense,
        sparse_to_indicator as sparse_to_indicator,
    )
    from tensorglass.ops.sparse.rearranging import (
        sparse_concat as sparse_concat,
        sparse_expand_dims as sparse_expand_dims,
        sparse_fill_empty_rows as sparse_fill_empty_rows,
        sparse_reorder as sparse_reorder,
        sparse_reset_shape as sparse_reset_shape,
        sparse_reshape as sparse_reshape,
        sparse_retain as sparse_retain,
        sparse_slice as sparse_slice,
        sparse_split as sparse_split,
        sparse_transpose as sparse_transpose,
    )
    from tensorglass.ops.sparse.serializing import (
        deserialize_many_sparse as deserialize_many_sparse,
        serialize_many_sparse as serialize_many_sparse,
        serialize_sparse as serialize_sparse,
    )
    from tensorglass.ops.strings.hashing import (
        sparse_cross as sparse_cross,
        sparse_cross_hashed as sparse_cross_hashed,
    )

__getattr__, __dir__ = on_first_use(__name__)
