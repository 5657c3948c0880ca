"""`tf.contrib.slim.sparse_tensor_py`."""

from typing import TYPE_CHECKING

from tensorglass.namespaces.lazy import on_first_use

if TYPE_CHECKING:
    from tensorglass.api.data.specs import SparseTensorSpec as SparseTensorSpec
    from tensorglass.graph.composite import (
        SparseTensor as SparseTensor,
        SparseTensorValue as SparseTensorValue,
        convert_to_tensor_or_sparse_tensor as convert_to_tensor_or_sparse_tensor,
    )

__getattr__, __dir__ = on_first_use(__name__)
