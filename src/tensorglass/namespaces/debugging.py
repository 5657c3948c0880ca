"""`tf.debugging`."""

from typing import TYPE_CHECKING

from tensorglass.namespaces.lazy import on_first_use

if TYPE_CHECKING:
    from tensorglass.ops.math.logic import is_finite as is_finite, is_inf as is_inf, is_nan as is_nan

__getattr__, __dir__ = on_first_use(__name__)
