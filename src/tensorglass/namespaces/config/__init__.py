"""`tf.config`."""

from typing import TYPE_CHECKING

from tensorglass.namespaces.lazy import on_first_use

if TYPE_CHECKING:
    from tensorglass.api.platform.config import (
        experimental_list_devices as experimental_list_devices,
        get_soft_device_placement as get_soft_device_placement,
        set_soft_device_placement as set_soft_device_placement,
    )
    from tensorglass.namespaces.config import (
        experimental as experimental,
        optimizer as optimizer,
        threading as threading,
    )

__getattr__, __dir__ = on_first_use(__name__)
