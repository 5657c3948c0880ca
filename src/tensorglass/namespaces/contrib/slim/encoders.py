"""`tf.contrib.slim.encoders`."""

from typing import TYPE_CHECKING

from tensorglass.namespaces.lazy import on_first_use

if TYPE_CHECKING:
    from tensorglass.api.contrib.layers import embed_sequence as embed_sequence

__getattr__, __dir__ = on_first_use(__name__)
