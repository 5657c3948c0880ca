"""`tf.graph_util`."""

from typing import TYPE_CHECKING

from tensorglass.namespaces.lazy import on_first_use

if TYPE_CHECKING:
    from tensorglass.graph.importer import import_graph_def as import_graph_def

__getattr__, __dir__ = on_first_use(__name__)
