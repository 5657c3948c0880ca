"""`tf.keras.utils`."""

from typing import TYPE_CHECKING

from tensorglass.namespaces.lazy import on_first_use

if TYPE_CHECKING:
    from tensorglass.api.keras.models.topology import get_source_inputs as get_source_inputs
    from tensorglass.api.keras.utils import (
        Progbar as Progbar,
        Sequence as Sequence,
        normalize as normalize,
        to_categorical as to_categorical,
    )
    from tensorglass.api.layers.serialization import (
        custom_object_scope as CustomObjectScope,
        custom_object_scope as custom_object_scope,
        deserialize_keras_object as deserialize_keras_object,
        get_custom_objects as get_custom_objects,
        serialize_keras_object as serialize_keras_object,
    )

__getattr__, __dir__ = on_first_use(__name__)
