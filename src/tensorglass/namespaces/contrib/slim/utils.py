"""`tf.contrib.slim.utils`."""

from typing import TYPE_CHECKING

from tensorglass.namespaces.lazy import on_first_use

if TYPE_CHECKING:
    from tensorglass.api.contrib.layer_scopes import (
        collect_named_outputs as collect_named_outputs,
        convert_collection_to_dict as convert_collection_to_dict,
        get_tensor_aliases as get_tensor_aliases,
        get_variable_collections as get_variable_collections,
        last_dimension as last_dimension,
    )

__getattr__, __dir__ = on_first_use(__name__)
