"""`tf.contrib.slim.variables`."""

from typing import TYPE_CHECKING

from tensorglass.namespaces.lazy import on_first_use

if TYPE_CHECKING:
    from tensorglass.ops.state.variables import (
        Variable as VariableV1,
        VariableAggregation as VariableAggregation,
        VariableSynchronization as VariableSynchronization,
        is_variable_initialized as is_variable_initialized,
    )

__getattr__, __dir__ = on_first_use(__name__)
