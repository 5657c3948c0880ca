"""`tf.keras.optimizers`."""

from typing import TYPE_CHECKING

from tensorglass.namespaces.lazy import on_first_use

if TYPE_CHECKING:
    from tensorglass.api.keras.optimizers.rules import Adam as Adam
    from tensorglass.namespaces.keras.optimizers import schedules as schedules

__getattr__, __dir__ = on_first_use(__name__)
