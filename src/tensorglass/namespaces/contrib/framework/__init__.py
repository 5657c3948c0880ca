"""`tf.contrib.framework`."""

from typing import TYPE_CHECKING

from tensorglass.namespaces.lazy import on_first_use

if TYPE_CHECKING:
    from tensorglass.api.saving.reading import (
        list_variables as list_variables,
        load_checkpoint as load_checkpoint,
        load_variable as load_variable,
    )
    from tensorglass.api.saving.warm_start import init_from_checkpoint as init_from_checkpoint
    from tensorglass.graph.composite import (
        convert_to_tensor_or_sparse_tensor as convert_to_tensor_or_sparse_tensor,
    )
    from tensorglass.graph.conversion import is_tensor as is_tensor
    from tensorglass.namespaces.contrib.framework import nest as nest
    from tensorglass.ops.array.sorting import argsort as argsort, sort as sort
    from tensorglass.ops.checks import (
        assert_same_float_dtype as assert_same_float_dtype,
        assert_scalar as assert_scalar,
    )
    from tensorglass.ops.control.cond import (
        smart_case as smart_case,
        smart_cond as smart_cond,
        smart_constant_value as smart_constant_value,
    )

__getattr__, __dir__ = on_first_use(__name__)
