"""`tf.contrib.slim`."""

from typing import TYPE_CHECKING

from tensorglass.namespaces.lazy import on_first_use

if TYPE_CHECKING:
    from tensorglass.namespaces.contrib.slim import (
        array_ops as array_ops,
        checkpoint_utils as checkpoint_utils,
        clip_ops as clip_ops,
        contrib_framework as contrib_framework,
        control_flow_ops as control_flow_ops,
        dtypes as dtypes,
        evaluation as evaluation,
        init_ops as init_ops,
        logging as logging,
        lookup as lookup,
        math_ops as math_ops,
        metrics as metrics,
        moving_averages as moving_averages,
        nest as nest,
        nn as nn,
        nn_ops as nn_ops,
        ops as ops,
        optimizer_ as optimizer_,
        parsing_ops as parsing_ops,
        random_ops as random_ops,
        sparse_ops as sparse_ops,
        sparse_tensor as sparse_tensor,
        sparse_tensor_py as sparse_tensor_py,
        string_ops as string_ops,
        summary as summary,
        tensor_shape as tensor_shape,
        train as train,
        variable_scope as variable_scope,
        variables as variables,
        vars_ as vars_,
        vs as vs,
    )

__getattr__, __dir__ = on_first_use(__name__)
