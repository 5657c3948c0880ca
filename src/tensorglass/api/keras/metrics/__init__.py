"""Metrics: layers that accumulate a statistic over batches."""

from tensorglass.api.keras import losses
from tensorglass.api.keras.metrics import accuracies, confusion, means
from tensorglass.api.keras.metrics.base import Metric as Metric, copy_of as copy_of
from tensorglass.api.keras.metrics.means import Mean as Mean, MeanMetricWrapper as MeanMetricWrapper
from tensorglass.api.layers.serialization import Catalog

_MEMBERS = vars(means) | vars(accuracies) | vars(confusion)
_CLASSES = [one for one in _MEMBERS.values() if hasattr(one, "update_state")]
_ACCURACIES = {name: one for name, one in vars(accuracies).items() if name.endswith("accuracy")}
_CATALOG = Catalog("metric function", *_CLASSES, **losses.FUNCTIONS, **_ACCURACIES)
get, deserialize = _CATALOG.get, _CATALOG.deserialize
