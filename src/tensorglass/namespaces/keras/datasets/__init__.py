"""`tf.keras.datasets`."""

from typing import TYPE_CHECKING

from tensorglass.namespaces.lazy import on_first_use

if TYPE_CHECKING:
    from tensorglass.namespaces.keras.datasets import mnist as mnist

__getattr__, __dir__ = on_first_use(__name__)
