"""`tf.keras.backend`."""

from typing import TYPE_CHECKING

from tensorglass.namespaces.lazy import on_first_use

if TYPE_CHECKING:
    from tensorglass.graph.defaults import name_scope as name_scope

__getattr__, __dir__ = on_first_use(__name__)
