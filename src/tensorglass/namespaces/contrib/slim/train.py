"""`tf.contrib.slim.train`."""

from typing import TYPE_CHECKING

from tensorglass.namespaces.lazy import on_first_use

if TYPE_CHECKING:
    from tensorglass.api.saving.graph_util import write_graph as write_graph
    from tensorglass.api.saving.management import (
        checkpoint_exists as checkpoint_exists,
        generate_checkpoint_state_proto as generate_checkpoint_state_proto,
        get_checkpoint_mtimes as get_checkpoint_mtimes,
        get_checkpoint_state as get_checkpoint_state,
        latest_checkpoint as latest_checkpoint,
        update_checkpoint_state as update_checkpoint_state,
    )
    from tensorglass.api.saving.meta_graph import export_meta_graph as export_meta_graph
    from tensorglass.api.saving.reading import (
        NewCheckpointReader as NewCheckpointReader,
        list_variables as list_variables,
        load_checkpoint as load_checkpoint,
        load_variable as load_variable,
    )
    from tensorglass.api.saving.saver import Saver as Saver, import_meta_graph as import_meta_graph
    from tensorglass.api.saving.warm_start import (
        VocabInfo as VocabInfo,
        init_from_checkpoint as init_from_checkpoint,
        warm_start as warm_start,
    )
    from tensorglass.api.summary.writer import summary_iterator as summary_iterator

__getattr__, __dir__ = on_first_use(__name__)
