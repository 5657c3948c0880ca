"""`tf.contrib.slim.ops`."""

from typing import TYPE_CHECKING

from tensorglass.namespaces.lazy import on_first_use

if TYPE_CHECKING:
    from tensorglass.api.eager.mode import (
        disable_eager_execution as disable_eager_execution,
        enable_eager_execution as enable_eager_execution,
    )
    from tensorglass.api.platform.compat import (
        keep_v1_behavior as disable_tensor_equality,
        refuse_v2_behavior as enable_tensor_equality,
    )
    from tensorglass.graph.composite import (
        IndexedSlices as IndexedSlices,
        convert_to_tensor_or_indexed_slices as convert_to_tensor_or_indexed_slices,
    )
    from tensorglass.graph.conversion import (
        convert_to_tensor as convert_to_tensor,
        register_tensor_conversion_function as register_tensor_conversion_function,
    )
    from tensorglass.graph.defaults import (
        add_to_collection as add_to_collection,
        add_to_collections as add_to_collections,
        container as container,
        control_dependencies as control_dependencies,
        device as device,
        get_collection as get_collection,
        get_collection_ref as get_collection_ref,
        get_default_graph as get_default_graph,
        get_default_session as get_default_session,
        init_scope as init_scope,
        name_scope as name_scope,
        op_scope as op_scope,
        reset_default_graph as reset_default_graph,
    )
    from tensorglass.graph.graph import Graph as Graph
    from tensorglass.graph.keys import GraphKeys as GraphKeys
    from tensorglass.graph.operation import Operation as Operation
    from tensorglass.graph.registry import (
        NotDifferentiable as NoGradient,
        NotDifferentiable as NotDifferentiable,
        NotDifferentiable as no_gradient,
        RegisterGradient as RegisterGradient,
    )
    from tensorglass.graph.tensor import Tensor as Tensor

__getattr__, __dir__ = on_first_use(__name__)
