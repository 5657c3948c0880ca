"""`tf.sparse`."""

from typing import TYPE_CHECKING

from tensorglass.namespaces.lazy import on_first_use

if TYPE_CHECKING:
    from tensorglass.graph.composite import SparseTensor as SparseTensor
    from tensorglass.ops.math.sparse_segments import (
        sparse_segment_mean as segment_mean,
        sparse_segment_sqrt_n as segment_sqrt_n,
        sparse_segment_sum as segment_sum,
    )
    from tensorglass.ops.queues.accumulators import (
        SparseConditionalAccumulator as SparseConditionalAccumulator,
    )
    from tensorglass.ops.sparse.arithmetic import (
        sparse_add as add,
        sparse_maximum as maximum,
        sparse_minimum as minimum,
        sparse_reduce_max as reduce_max,
        sparse_reduce_max_sparse as reduce_max_sparse,
        sparse_reduce_sum as reduce_sum,
        sparse_reduce_sum_sparse as reduce_sum_sparse,
        sparse_softmax as softmax,
        sparse_tensor_dense_matmul as matmul,
        sparse_tensor_dense_matmul as sparse_dense_matmul,
    )
    from tensorglass.ops.sparse.construction import (
        from_dense as from_dense,
        sparse_eye as eye,
        sparse_mask as mask,
        sparse_merge as merge,
        sparse_placeholder as placeholder,
        sparse_tensor_to_dense as to_dense,
        sparse_to_indicator as to_indicator,
    )
    from tensorglass.ops.sparse.rearranging import (
        sparse_concat as concat,
        sparse_expand_dims as expand_dims,
        sparse_fill_empty_rows as fill_empty_rows,
        sparse_reorder as reorder,
        sparse_reset_shape as reset_shape,
        sparse_reshape as reshape,
        sparse_retain as retain,
        sparse_slice as slice,
        sparse_split as split,
        sparse_transpose as transpose,
    )
    from tensorglass.ops.strings.hashing import sparse_cross as cross, sparse_cross_hashed as cross_hashed

__getattr__, __dir__ = on_first_use(__name__)
