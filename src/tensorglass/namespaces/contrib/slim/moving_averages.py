"""`tf.contrib.slim.moving_averages`."""

from typing import TYPE_CHECKING

from tensorglass.namespaces.lazy import on_first_use

if TYPE_CHECKING:
    from tensorglass.api.train.averages import ExponentialMovingAverage as ExponentialMovingAverage

__getattr__, __dir__ = on_first_use(__name__)
