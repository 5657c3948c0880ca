"""`tf.contrib.slim.metric_ops`."""

from typing import TYPE_CHECKING

from tensorglass.namespaces.lazy import on_first_use

if TYPE_CHECKING:
    from tensorglass.api.distributions.real_line import Normal as Normal

__getattr__, __dir__ = on_first_use(__name__)
