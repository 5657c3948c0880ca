"""`tf.keras.models`."""

from typing import TYPE_CHECKING

from tensorglass.namespaces.lazy import on_first_use

if TYPE_CHECKING:
    from tensorglass.api.keras.models.model import Model as Model
    from tensorglass.api.keras.models.saving import (
        clone_model as clone_model,
        load_model as load_model,
        model_from_config as model_from_config,
        model_from_json as model_from_json,
        save_model as save_model,
    )
    from tensorglass.api.keras.models.sequential import Sequential as Sequential

__getattr__, __dir__ = on_first_use(__name__)
