"""`tf.contrib.graph_editor`."""

from typing import TYPE_CHECKING

from tensorglass.namespaces.lazy import on_first_use

if TYPE_CHECKING:
    from tensorglass.api.contrib.walks import get_backward_walk_ops as get_backward_walk_ops

__getattr__, __dir__ = on_first_use(__name__)
