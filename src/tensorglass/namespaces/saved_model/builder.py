"""`tf.saved_model.builder`."""

from typing import TYPE_CHECKING

from tensorglass.namespaces.lazy import on_first_use

if TYPE_CHECKING:
    from tensorglass.api.saving.saved_model.builder import SavedModelBuilder as SavedModelBuilder

__getattr__, __dir__ = on_first_use(__name__)
