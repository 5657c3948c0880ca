"""`tf.contrib.learn.datasets.base`."""

from typing import TYPE_CHECKING

from tensorglass.namespaces.lazy import on_first_use

if TYPE_CHECKING:
    from tensorglass.api.datasets.mnist import Datasets as Datasets

__getattr__, __dir__ = on_first_use(__name__)
