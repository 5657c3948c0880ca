"""`tf.contrib.framework`."""

from typing import TYPE_CHECKING

from tensorglass.namespaces.lazy import on_first_use

if TYPE_CHECKING:
    from tensorglass.api.contrib.arg_scopes import (
        add_arg_scope as add_arg_scope,
        arg_scope as arg_scope,
        arg_scoped_arguments as arg_scoped_arguments,
        current_arg_scope as current_arg_scope,
        has_arg_scope as has_arg_scope,
    )
    from tensorglass.api.contrib.checkpoints import (
        list_variables as list_variables,
        load_checkpoint as load_checkpoint,
        load_variable as load_variable,
    )
    from tensorglass.api.contrib.helpers import get_name_scope as get_name_scope
    from tensorglass.api.contrib.variables import (
        add_model_variable as add_model_variable,
        assign_from_checkpoint as assign_from_checkpoint,
        assign_from_checkpoint_fn as assign_from_checkpoint_fn,
        assign_from_values as assign_from_values,
        assign_from_values_fn as assign_from_values_fn,
        filter_variables as filter_variables,
        get_local_variables as get_local_variables,
        get_model_variables as get_model_variables,
        get_trainable_variables as get_trainable_variables,
        get_unique_variable as get_unique_variable,
        get_variable_full_name as get_variable_full_name,
        get_variables as get_variables,
        get_variables_by_name as get_variables_by_name,
        get_variables_by_suffix as get_variables_by_suffix,
        get_variables_to_restore as get_variables_to_restore,
        global_variable as global_variable,
        local_variable as local_variable,
        model_variable as model_variable,
        variable as variable,
    )
    from tensorglass.api.data.specs import TensorSpec as TensorSpec
    from tensorglass.api.platform.internals import (
        deprecated as deprecated,
        deprecated_arg_values as deprecated_arg_values,
        deprecated_args as deprecated_args,
        prepend_name_scope as prepend_name_scope,
        strip_name_scope as strip_name_scope,
    )
    from tensorglass.api.saving.warm_start import init_from_checkpoint as init_from_checkpoint
    from tensorglass.api.train.global_step import (
        assert_global_step as assert_global_step,
        create_global_step as create_global_step,
        get_global_step as get_global_step,
        get_or_create_global_step as get_or_create_global_step,
    )
    from tensorglass.graph.composite import (
        convert_to_tensor_or_sparse_tensor as convert_to_tensor_or_sparse_tensor,
    )
    from tensorglass.graph.conversion import is_tensor as is_tensor
    from tensorglass.namespaces.contrib.framework import nest as nest
    from tensorglass.ops.array.sorting import argsort as argsort, sort as sort
    from tensorglass.ops.checks import (
        assert_same_float_dtype as assert_same_float_dtype,
        assert_scalar as assert_scalar,
    )
    from tensorglass.ops.control.cond import (
        smart_case as smart_case,
        smart_cond as smart_cond,
        smart_constant_value as smart_constant_value,
    )

__getattr__, __dir__ = on_first_use(__name__)
