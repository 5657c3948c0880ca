"""`tf.initializers`."""

from typing import TYPE_CHECKING

from tensorglass.namespaces.lazy import on_first_use

if TYPE_CHECKING:
    from tensorglass.api.lookup.initializers import tables_initializer as tables_initializer
    from tensorglass.api.variables.collections import (
        global_variables_initializer as global_variables,
        local_variables_initializer as local_variables,
        variables_initializer as variables,
    )
    from tensorglass.api.variables.initializers import (
        Constant as constant,
        GlorotNormal as glorot_normal,
        GlorotUniform as glorot_uniform,
        Identity as identity,
        Ones as ones,
        Orthogonal as orthogonal,
        RandomNormal as random_normal,
        RandomUniform as random_uniform,
        TruncatedNormal as truncated_normal,
        UniformUnitScaling as uniform_unit_scaling,
        VarianceScaling as variance_scaling,
        Zeros as zeros,
        he_normal as he_normal,
        he_uniform as he_uniform,
        lecun_normal as lecun_normal,
        lecun_uniform as lecun_uniform,
    )

__getattr__, __dir__ = on_first_use(__name__)
