"""`tf.contrib.tensorboard`."""

from typing import TYPE_CHECKING

from tensorglass.namespaces.lazy import on_first_use

if TYPE_CHECKING:
    from tensorglass.namespaces.contrib.tensorboard import plugins as plugins

__getattr__, __dir__ = on_first_use(__name__)
