"""`tf.contrib.learn.datasets`."""

from typing import TYPE_CHECKING

from tensorglass.namespaces.lazy import on_first_use

if TYPE_CHECKING:
    from tensorglass.namespaces.contrib.learn.datasets import base as base, mnist as mnist

__getattr__, __dir__ = on_first_use(__name__)
