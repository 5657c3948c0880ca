"""`tf.keras.regularizers`."""

from typing import TYPE_CHECKING

from tensorglass.namespaces.lazy import on_first_use

if TYPE_CHECKING:
    from tensorglass.api.layers.regularizers import (
        L1L2 as L1L2,
        Regularizer as Regularizer,
        deserialize as deserialize,
        get as get,
        l1 as l1,
        l1_l2 as l1_l2,
        l2 as l2,
    )
    from tensorglass.api.layers.serialization import serialize_keras_object as serialize

__getattr__, __dir__ = on_first_use(__name__)
