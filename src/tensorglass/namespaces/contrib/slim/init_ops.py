"""`tf.contrib.slim.init_ops`."""

from typing import TYPE_CHECKING

from tensorglass.namespaces.lazy import on_first_use

if TYPE_CHECKING:
    from tensorglass.api.variables.initializers import (
        Constant as Constant,
        Constant as constant_initializer,
        GlorotNormal as GlorotNormal,
        GlorotNormal as glorot_normal_initializer,
        GlorotUniform as GlorotUniform,
        GlorotUniform as glorot_uniform_initializer,
        Identity as Identity,
        Identity as identity_initializer,
        Initializer as Initializer,
        Ones as Ones,
        Ones as ones_initializer,
        Orthogonal as Orthogonal,
        Orthogonal as orthogonal_initializer,
        RandomNormal as RandomNormal,
        RandomNormal as random_normal_initializer,
        RandomUniform as RandomUniform,
        RandomUniform as random_uniform_initializer,
        TruncatedNormal as TruncatedNormal,
        TruncatedNormal as truncated_normal_initializer,
        UniformUnitScaling as UniformUnitScaling,
        UniformUnitScaling as uniform_unit_scaling_initializer,
        VarianceScaling as VarianceScaling,
        VarianceScaling as variance_scaling_initializer,
        Zeros as Zeros,
        Zeros as zeros_initializer,
        he_normal as he_normal,
        he_uniform as he_uniform,
        lecun_normal as lecun_normal,
        lecun_uniform as lecun_uniform,
    )

__getattr__, __dir__ = on_first_use(__name__)
