"""`tf.keras.callbacks`."""

from typing import TYPE_CHECKING

from tensorglass.namespaces.lazy import on_first_use

if TYPE_CHECKING:
    from tensorglass.api.keras.callbacks import (
        Callback as Callback,
        CSVLogger as CSVLogger,
        EarlyStopping as EarlyStopping,
        History as History,
        LambdaCallback as LambdaCallback,
        LearningRateScheduler as LearningRateScheduler,
        ModelCheckpoint as ModelCheckpoint,
        ProgbarLogger as ProgbarLogger,
        ReduceLROnPlateau as ReduceLROnPlateau,
        TensorBoard as TensorBoard,
        TerminateOnNaN as TerminateOnNaN,
    )

__getattr__, __dir__ = on_first_use(__name__)
