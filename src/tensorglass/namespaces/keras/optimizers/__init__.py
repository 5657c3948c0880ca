"""`tf.keras.optimizers`."""

from typing import TYPE_CHECKING

from tensorglass.namespaces.lazy import on_first_use

if TYPE_CHECKING:
    from tensorglass.api.keras.optimizers import deserialize as deserialize, get as get
    from tensorglass.api.keras.optimizers.base import Optimizer as Optimizer
    from tensorglass.api.keras.optimizers.rules import (
        SGD as SGD,
        Adadelta as Adadelta,
        Adagrad as Adagrad,
        Adam as Adam,
        Adamax as Adamax,
        Ftrl as Ftrl,
        Nadam as Nadam,
        RMSprop as RMSprop,
    )
    from tensorglass.api.layers.serialization import serialize_keras_object as serialize
    from tensorglass.namespaces.keras.optimizers import schedules as schedules

__getattr__, __dir__ = on_first_use(__name__)
