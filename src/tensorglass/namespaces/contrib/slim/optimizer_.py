"""`tf.contrib.slim.optimizer_`."""

from typing import TYPE_CHECKING

from tensorglass.namespaces.lazy import on_first_use

if TYPE_CHECKING:
    from tensorglass.api.train.optimizer import Optimizer as Optimizer

__getattr__, __dir__ = on_first_use(__name__)
