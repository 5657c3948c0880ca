"""`tf.keras.optimizers.schedules`."""

from typing import TYPE_CHECKING

from tensorglass.namespaces.lazy import on_first_use

if TYPE_CHECKING:
    from tensorglass.api.keras.optimizers.base import deserialize_schedule as deserialize
    from tensorglass.api.layers.serialization import serialize_keras_object as serialize
    from tensorglass.api.train.schedules import (
        ExponentialDecay as ExponentialDecay,
        InverseTimeDecay as InverseTimeDecay,
        LearningRateSchedule as LearningRateSchedule,
        PiecewiseConstantDecay as PiecewiseConstantDecay,
        PolynomialDecay as PolynomialDecay,
    )

__getattr__, __dir__ = on_first_use(__name__)
