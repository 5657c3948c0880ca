"""`tf.contrib.slim.checkpoint_utils`."""

from typing import TYPE_CHECKING

from tensorglass.namespaces.lazy import on_first_use

if TYPE_CHECKING:
    from tensorglass.api.saving.reading import (
        list_variables as list_variables,
        load_checkpoint as load_checkpoint,
        load_variable as load_variable,
    )
    from tensorglass.api.saving.warm_start import init_from_checkpoint as init_from_checkpoint

__getattr__, __dir__ = on_first_use(__name__)
