"""`tf.contrib.slim.array_ops`."""

from typing import TYPE_CHECKING

from tensorglass.namespaces.lazy import on_first_use

if TYPE_CHECKING:
    from tensorglass.ops.core import (
        identity as identity,
        identity_n as identity_n,
        placeholder as placeholder,
        placeholder_with_default as placeholder_with_default,
        stop_gradient as stop_gradient,
    )

__getattr__, __dir__ = on_first_use(__name__)
