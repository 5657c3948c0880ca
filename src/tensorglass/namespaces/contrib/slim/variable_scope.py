"""`tf.contrib.slim.variable_scope`."""

from typing import TYPE_CHECKING

from tensorglass.namespaces.lazy import on_first_use

if TYPE_CHECKING:
    from tensorglass.api.variables.scopes import (
        VariableScope as VariableScope,
        get_local_variable as get_local_variable,
        get_variable as get_variable,
        get_variable_scope as get_variable_scope,
        no_regularizer as no_regularizer,
        variable_op_scope as variable_op_scope,
        variable_scope as variable_scope,
    )
    from tensorglass.ops.state.variables import (
        Variable as variable,
        VariableAggregation as VariableAggregation,
        VariableSynchronization as VariableSynchronization,
        disable_resource_variables as disable_resource_variables,
        enable_resource_variables as enable_resource_variables,
        resource_variables_enabled as resource_variables_enabled,
        variable_creator_scope as variable_creator_scope_v1,
    )

__getattr__, __dir__ = on_first_use(__name__)
