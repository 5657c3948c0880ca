"""`tf.math`."""

from typing import TYPE_CHECKING

from tensorglass.namespaces.lazy import on_first_use

if TYPE_CHECKING:
    from tensorglass.ops.array.shaping import invert_permutation as invert_permutation

__getattr__, __dir__ = on_first_use(__name__)
