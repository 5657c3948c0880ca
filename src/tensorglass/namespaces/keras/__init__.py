"""`tf.keras`."""

from typing import TYPE_CHECKING

from tensorglass.namespaces.lazy import on_first_use

if TYPE_CHECKING:
    from tensorglass.api.keras.layers.inputs import Input as Input
    from tensorglass.api.keras.models.model import Model as Model
    from tensorglass.api.keras.models.sequential import Sequential as Sequential
    from tensorglass.namespaces.keras import (
        activations as activations,
        backend as backend,
        callbacks as callbacks,
        constraints as constraints,
        datasets as datasets,
        experimental as experimental,
        initializers as initializers,
        layers as layers,
        losses as losses,
        metrics as metrics,
        models as models,
        optimizers as optimizers,
        preprocessing as preprocessing,
        regularizers as regularizers,
        utils as utils,
    )

__getattr__, __dir__ = on_first_use(__name__)
