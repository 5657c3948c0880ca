"""`tf.contrib.slim.model_analyzer`."""

from typing import TYPE_CHECKING

from tensorglass.namespaces.lazy import on_first_use

if TYPE_CHECKING:
    from tensorglass.api.contrib.variables import analyze_vars as analyze_vars

__getattr__, __dir__ = on_first_use(__name__)
