"""`tf.keras.activations`."""

from typing import TYPE_CHECKING

from tensorglass.namespaces.lazy import on_first_use

if TYPE_CHECKING:
    from tensorglass.api.layers.activations import (
        deserialize as deserialize,
        elu as elu,
        exponential as exponential,
        get as get,
        hard_sigmoid as hard_sigmoid,
        linear as linear,
        relu as relu,
        selu as selu,
        sigmoid as sigmoid,
        softmax as softmax,
        softplus as softplus,
        softsign as softsign,
        tanh as tanh,
    )
    from tensorglass.api.layers.serialization import serialize_keras_object as serialize

__getattr__, __dir__ = on_first_use(__name__)
