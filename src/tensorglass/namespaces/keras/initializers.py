"""`tf.keras.initializers`."""

from typing import TYPE_CHECKING

from tensorglass.namespaces.lazy import on_first_use

if TYPE_CHECKING:
    from tensorglass.api.layers.initializers import (
        RandomNormal as RandomNormal,
        RandomNormal as normal,
        RandomNormal as random_normal,
        RandomUniform as RandomUniform,
        RandomUniform as random_uniform,
        RandomUniform as uniform,
        TruncatedNormal as TruncatedNormal,
        TruncatedNormal as truncated_normal,
        deserialize as deserialize,
        get as get,
    )
    from tensorglass.api.layers.serialization import serialize_keras_object as serialize
    from tensorglass.api.variables.initializers import (
        Constant as Constant,
        Constant as constant,
        GlorotNormal as glorot_normal,
        GlorotUniform as glorot_uniform,
        Identity as Identity,
        Identity as identity,
        Initializer as Initializer,
        Ones as Ones,
        Ones as ones,
        Orthogonal as Orthogonal,
        Orthogonal as orthogonal,
        VarianceScaling as VarianceScaling,
        Zeros as Zeros,
        Zeros as zeros,
        he_normal as he_normal,
        he_uniform as he_uniform,
        lecun_normal as lecun_normal,
        lecun_uniform as lecun_uniform,
    )

__getattr__, __dir__ = on_first_use(__name__)
