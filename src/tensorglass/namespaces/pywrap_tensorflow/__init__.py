"""`tf.pywrap_tensorflow`."""

from typing import TYPE_CHECKING

from tensorglass.namespaces.lazy import on_first_use

if TYPE_CHECKING:
    from tensorglass.api.saving.reading import NewCheckpointReader as NewCheckpointReader
    from tensorglass.api.summary.writer import EventsWriter as EventsWriter
    from tensorglass.namespaces.pywrap_tensorflow import deprecation as deprecation

__getattr__, __dir__ = on_first_use(__name__)
