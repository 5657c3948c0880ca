"""`tf.saved_model.main_op`."""

from typing import TYPE_CHECKING

from tensorglass.namespaces.lazy import on_first_use

if TYPE_CHECKING:
    from tensorglass.api.saving.saved_model.builder import (
        main_op as main_op,
        main_op_with_restore as main_op_with_restore,
    )

__getattr__, __dir__ = on_first_use(__name__)
