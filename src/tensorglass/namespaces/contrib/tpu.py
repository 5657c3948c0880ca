"""`tf.contrib.tpu`."""

from typing import TYPE_CHECKING

from tensorglass.namespaces.lazy import on_first_use

if TYPE_CHECKING:
    from tensorglass.api.estimator.tpu import (
        CrossShardOptimizer as CrossShardOptimizer,
        InputPipelineConfig as InputPipelineConfig,
        RunConfig as RunConfig,
        TPUConfig as TPUConfig,
        TPUEstimator as TPUEstimator,
        TPUEstimatorSpec as TPUEstimatorSpec,
    )

__getattr__, __dir__ = on_first_use(__name__)
