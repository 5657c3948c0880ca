"""`tf.contrib.eager`."""

from typing import TYPE_CHECKING

from tensorglass.namespaces.lazy import on_first_use

if TYPE_CHECKING:
    from tensorglass.graph.defaults import (
        executing_eagerly as executing_eagerly,
        executing_eagerly as in_eager_mode,
    )
    from tensorglass.graph.eager import enable_eager_execution as enable_eager_execution

__getattr__, __dir__ = on_first_use(__name__)
