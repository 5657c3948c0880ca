"""`tf.contrib.slim.random_ops`."""

from typing import TYPE_CHECKING

from tensorglass.namespaces.lazy import on_first_use

if TYPE_CHECKING:
    from tensorglass.ops.image.geometry import random_crop as random_crop
    from tensorglass.ops.random.rejection import (
        random_gamma as random_gamma,
        random_poisson as random_poisson,
    )
    from tensorglass.ops.random.sampling import (
        categorical as categorical,
        multinomial as multinomial,
        random_normal as random_normal,
        random_shuffle as random_shuffle,
        random_uniform as random_uniform,
        truncated_normal as truncated_normal,
    )

__getattr__, __dir__ = on_first_use(__name__)
