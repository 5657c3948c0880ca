"""`tf.saved_model.loader`."""

from typing import TYPE_CHECKING

from tensorglass.namespaces.lazy import on_first_use

if TYPE_CHECKING:
    from tensorglass.api.saving.saved_model.loader import (
        load as load,
        maybe_saved_model_directory as maybe_saved_model_directory,
    )

__getattr__, __dir__ = on_first_use(__name__)
