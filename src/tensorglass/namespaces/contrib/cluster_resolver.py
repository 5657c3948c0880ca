"""`tf.contrib.cluster_resolver`."""

from typing import TYPE_CHECKING

from tensorglass.namespaces.lazy import on_first_use

if TYPE_CHECKING:
    from tensorglass.api.estimator.tpu import TPUClusterResolver as TPUClusterResolver

__getattr__, __dir__ = on_first_use(__name__)
