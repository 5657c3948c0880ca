"""`tf.config.optimizer`."""

from typing import TYPE_CHECKING

from tensorglass.namespaces.lazy import on_first_use

if TYPE_CHECKING:
    from tensorglass.api.platform.config import (
        get_experimental_options as get_experimental_options,
        get_jit as get_jit,
        set_experimental_options as set_experimental_options,
        set_jit as set_jit,
    )

__getattr__, __dir__ = on_first_use(__name__)
