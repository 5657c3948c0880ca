"""`tf.contrib.nn`."""

from typing import TYPE_CHECKING

from tensorglass.namespaces.lazy import on_first_use

if TYPE_CHECKING:
    from tensorglass.ops.nn.filtering import conv1d_transpose as conv1d_transpose

__getattr__, __dir__ = on_first_use(__name__)
