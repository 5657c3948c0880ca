"""`tf.contrib.stateless`."""

from typing import TYPE_CHECKING

from tensorglass.namespaces.lazy import on_first_use

if TYPE_CHECKING:
    from tensorglass.ops.random.stateless import (
        stateless_multinomial as stateless_multinomial,
        stateless_normal as stateless_random_normal,
        stateless_truncated_normal as stateless_truncated_normal,
        stateless_uniform as stateless_random_uniform,
    )

__getattr__, __dir__ = on_first_use(__name__)
