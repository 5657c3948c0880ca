"""`tf.app`."""

from typing import TYPE_CHECKING

from tensorglass.namespaces.lazy import on_first_use

if TYPE_CHECKING:
    from tensorglass.api.platform.flags import run as run
    from tensorglass.namespaces import flags as flags

__getattr__, __dir__ = on_first_use(__name__)
