"""`tf.keras.utils`."""

from typing import TYPE_CHECKING

from tensorglass.namespaces.lazy import on_first_use

if TYPE_CHECKING:
    from tensorglass.api.keras.utils import (
        Progbar as Progbar,
        Sequence as Sequence,
        normalize as normalize,
        to_categorical as to_categorical,
    )

__getattr__, __dir__ = on_first_use(__name__)
