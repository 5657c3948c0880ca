"""`tf.graph_util`."""

from typing import TYPE_CHECKING

from tensorglass.namespaces.lazy import on_first_use

if TYPE_CHECKING:
    from tensorglass.api.saving.freezing import (
        convert_variables_to_constants as convert_variables_to_constants,
    )
    from tensorglass.api.saving.graph_util import (
        extract_sub_graph as extract_sub_graph,
        must_run_on_cpu as must_run_on_cpu,
        remove_training_nodes as remove_training_nodes,
        tensor_shape_from_node_def_name as tensor_shape_from_node_def_name,
    )
    from tensorglass.graph.importer import import_graph_def as import_graph_def

__getattr__, __dir__ = on_first_use(__name__)
