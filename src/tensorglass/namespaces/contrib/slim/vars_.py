"""`tf.contrib.slim.vars_`."""

from typing import TYPE_CHECKING

from tensorglass.namespaces.lazy import on_first_use

if TYPE_CHECKING:
    from tensorglass.api.variables.collections import (
        assert_variables_initialized as assert_variables_initialized,
        global_variables as all_variables,
        global_variables as global_variables,
        global_variables_initializer as global_variables_initializer,
        global_variables_initializer as initialize_all_variables,
        local_variables as local_variables,
        local_variables_initializer as initialize_local_variables,
        local_variables_initializer as local_variables_initializer,
        model_variables as model_variables,
        moving_average_variables as moving_average_variables,
        report_uninitialized_variables as report_uninitialized_variables,
        trainable_variables as trainable_variables,
        variables_initializer as initialize_variables,
        variables_initializer as variables_initializer,
    )
    from tensorglass.ops.state.variables import (
        Variable as VariableV1,
        VariableAggregation as VariableAggregation,
        VariableSynchronization as VariableSynchronization,
        is_variable_initialized as is_variable_initialized,
    )

__getattr__, __dir__ = on_first_use(__name__)
