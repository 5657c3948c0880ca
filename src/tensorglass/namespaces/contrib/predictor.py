"""`tf.contrib.predictor`."""

from typing import TYPE_CHECKING

from tensorglass.namespaces.lazy import on_first_use

if TYPE_CHECKING:
    from tensorglass.api.estimator.predictor import (
        from_estimator as from_estimator,
        from_saved_model as from_saved_model,
    )

__getattr__, __dir__ = on_first_use(__name__)
