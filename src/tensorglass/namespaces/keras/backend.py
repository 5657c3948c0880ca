"""`tf.keras.backend`."""

from typing import TYPE_CHECKING

from tensorglass.namespaces.lazy import on_first_use

if TYPE_CHECKING:
    from tensorglass.api.layers.activations import (
        elu as elu,
        hard_sigmoid as hard_sigmoid,
        relu as relu,
        sigmoid as sigmoid,
        softmax as softmax,
        softplus as softplus,
        softsign as softsign,
        tanh as tanh,
    )
    from tensorglass.graph.defaults import name_scope as name_scope

__getattr__, __dir__ = on_first_use(__name__)
