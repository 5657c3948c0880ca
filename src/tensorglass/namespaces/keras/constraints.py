"""`tf.keras.constraints`."""

from typing import TYPE_CHECKING

from tensorglass.namespaces.lazy import on_first_use

if TYPE_CHECKING:
    from tensorglass.api.layers.constraints import (
        Constraint as Constraint,
        MaxNorm as MaxNorm,
        MaxNorm as max_norm,
        MinMaxNorm as MinMaxNorm,
        MinMaxNorm as min_max_norm,
        NonNeg as NonNeg,
        NonNeg as non_neg,
        UnitNorm as UnitNorm,
        UnitNorm as unit_norm,
        deserialize as deserialize,
        get as get,
    )
    from tensorglass.api.layers.serialization import serialize_keras_object as serialize

__getattr__, __dir__ = on_first_use(__name__)
