"""`tf.contrib.eager`."""

from typing import TYPE_CHECKING

from tensorglass.namespaces.lazy import on_first_use

if TYPE_CHECKING:
    from tensorglass.api.contrib.eager_variable import EagerVariable as Variable
    from tensorglass.api.data.iterators import EagerIterator as Iterator
    from tensorglass.api.data.specs import TensorSpec as TensorSpec
    from tensorglass.api.eager.differentiation import (
        gradients_function as gradients_function,
        implicit_gradients as implicit_gradients,
        implicit_value_and_gradients as implicit_value_and_gradients,
        value_and_gradients_function as value_and_gradients_function,
    )
    from tensorglass.api.eager.mode import (
        enable_eager_execution as enable_eager_execution,
        function as function,
    )
    from tensorglass.api.eager.py_function import py_function as py_func
    from tensorglass.api.platform.config import experimental_list_devices as list_devices
    from tensorglass.api.saving.objects.checkpoint import Checkpoint as Checkpoint
    from tensorglass.autodiff.custom import custom_gradient as custom_gradient
    from tensorglass.autodiff.tape import GradientTape as GradientTape
    from tensorglass.graph.defaults import (
        executing_eagerly as executing_eagerly,
        executing_eagerly as in_eager_mode,
    )

__getattr__, __dir__ = on_first_use(__name__)
