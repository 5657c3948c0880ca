"""`tf.config.experimental`."""

from typing import TYPE_CHECKING

from tensorglass.namespaces.lazy import on_first_use

if TYPE_CHECKING:
    from tensorglass.api.platform.config import (
        get_memory_growth as get_memory_growth,
        get_visible_devices as get_visible_devices,
        list_logical_devices as list_logical_devices,
        list_physical_devices as list_physical_devices,
        set_memory_growth as set_memory_growth,
        set_visible_devices as set_visible_devices,
    )

__getattr__, __dir__ = on_first_use(__name__)
