"""`tf.pywrap_tensorflow.deprecation`."""

from typing import TYPE_CHECKING

from tensorglass.namespaces.lazy import on_first_use

if TYPE_CHECKING:
    from tensorglass.namespaces.pywrap_tensorflow.deprecation import logging as logging

__getattr__, __dir__ = on_first_use(__name__)
