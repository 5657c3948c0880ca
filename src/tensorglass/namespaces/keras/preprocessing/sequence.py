"""`tf.keras.preprocessing.sequence`."""

from typing import TYPE_CHECKING

from tensorglass.namespaces.lazy import on_first_use

if TYPE_CHECKING:
    from tensorglass.api.keras.utils import pad_sequences as pad_sequences

__getattr__, __dir__ = on_first_use(__name__)
