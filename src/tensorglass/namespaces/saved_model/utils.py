"""`tf.saved_model.utils`."""

from typing import TYPE_CHECKING

from tensorglass.namespaces.lazy import on_first_use

if TYPE_CHECKING:
    from tensorglass.api.saving.saved_model.signatures import (
        build_tensor_info as build_tensor_info,
        get_tensor_from_tensor_info as get_tensor_from_tensor_info,
    )

__getattr__, __dir__ = on_first_use(__name__)
