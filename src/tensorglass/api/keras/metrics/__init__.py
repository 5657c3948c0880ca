"""Metrics: layers that accumulate a statistic over batches."""

from tensorglass.api.keras import losses
from tensorglass.api.keras.metrics import confusion, means
from tensorglass.api.keras.metrics.means import (
    Mean as Mean,
    MeanMetricWrapper as MeanMetricWrapper,
    Metric as Metric,
    copy_of as copy_of,
)
from tensorglass.api.layers.serialization import Catalog

_CLASSES = [one for one in (vars(means) | vars(confusion)).values() if hasattr(one, "update_state")]
_ACCURACIES = {name: one for name, one in vars(means).items() if name.endswith("accuracy")}
_CATALOG = Catalog("metric function", *_CLASSES, **losses.FUNCTIONS, **_ACCURACIES)
get, deserialize = _CATALOG.get, _CATALOG.deserialize
