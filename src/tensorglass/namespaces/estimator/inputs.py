"""`tf.estimator.inputs`."""

from typing import TYPE_CHECKING

from tensorglass.namespaces.lazy import on_first_use

if TYPE_CHECKING:
    from tensorglass.api.estimator.inputs import (
        numpy_input_fn as numpy_input_fn,
        pandas_input_fn as pandas_input_fn,
    )

__getattr__, __dir__ = on_first_use(__name__)
