"""`tf.keras.regularizers`."""

from typing import TYPE_CHECKING

from tensorglass.namespaces.lazy import on_first_use

if TYPE_CHECKING:
    from tensorglass.api.layers.serialization import serialize_keras_object as serialize

__getattr__, __dir__ = on_first_use(__name__)
