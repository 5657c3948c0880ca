"""`tf.keras.datasets.mnist`."""

from typing import TYPE_CHECKING

from tensorglass.namespaces.lazy import on_first_use

if TYPE_CHECKING:
    from tensorglass.api.keras.datasets import load_mnist as load_data

__getattr__, __dir__ = on_first_use(__name__)
