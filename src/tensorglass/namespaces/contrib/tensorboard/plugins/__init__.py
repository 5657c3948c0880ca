"""`tf.contrib.tensorboard.plugins`."""

from typing import TYPE_CHECKING

from tensorglass.namespaces.lazy import on_first_use

if TYPE_CHECKING:
    from tensorglass.namespaces.contrib.tensorboard.plugins import projector as projector

__getattr__, __dir__ = on_first_use(__name__)
