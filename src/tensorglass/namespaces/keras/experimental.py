"""`tf.keras.experimental`."""

from typing import TYPE_CHECKING

from tensorglass.namespaces.lazy import on_first_use

if TYPE_CHECKING:
    from tensorglass.api.feature_column.layers import SequenceFeatures as SequenceFeatures
    from tensorglass.api.train.schedules import (
        CosineDecay as CosineDecay,
        CosineDecayRestarts as CosineDecayRestarts,
        LinearCosineDecay as LinearCosineDecay,
        NoisyLinearCosineDecay as NoisyLinearCosineDecay,
    )

__getattr__, __dir__ = on_first_use(__name__)
