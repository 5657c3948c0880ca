"""`tf.keras.backend`."""

from typing import TYPE_CHECKING

from tensorglass.namespaces.lazy import on_first_use

if TYPE_CHECKING:
    from tensorglass.api.keras.backend.entropy import (
        binary_crossentropy as binary_crossentropy,
        categorical_crossentropy as categorical_crossentropy,
        sparse_categorical_crossentropy as sparse_categorical_crossentropy,
    )
    from tensorglass.api.keras.backend.images import (
        batch_normalization as batch_normalization,
        conv1d as conv1d,
        conv2d as conv2d,
        conv3d as conv3d,
        pool2d as pool2d,
        pool3d as pool3d,
        resize_images as resize_images,
        spatial_2d_padding as spatial_2d_padding,
        temporal_padding as temporal_padding,
    )
    from tensorglass.api.keras.backend.options import (
        backend as backend,
        cast_to_floatx as cast_to_floatx,
        epsilon as epsilon,
        floatx as floatx,
        image_data_format as image_data_format,
        manual_variable_initialization as manual_variable_initialization,
        set_epsilon as set_epsilon,
        set_floatx as set_floatx,
        set_image_data_format as set_image_data_format,
    )
    from tensorglass.api.keras.backend.randomness import (
        dropout as dropout,
        random_binomial as random_binomial,
        random_normal as random_normal,
        random_uniform as random_uniform,
        truncated_normal as truncated_normal,
    )
    from tensorglass.api.keras.backend.stepping import rnn as rnn
    from tensorglass.api.keras.backend.tensors import (
        all as all,
        any as any,
        arange as arange,
        argmax as argmax,
        argmin as argmin,
        batch_dot as batch_dot,
        batch_flatten as batch_flatten,
        bias_add as bias_add,
        clip as clip,
        concatenate as concatenate,
        constant as constant,
        count_params as count_params,
        dot as dot,
        dtype as dtype,
        expand_dims as expand_dims,
        flatten as flatten,
        gradients as gradients,
        in_test_phase as in_test_phase,
        in_train_phase as in_train_phase,
        int_shape as int_shape,
        is_sparse as is_sparse,
        l2_normalize as l2_normalize,
        max as max,
        mean as mean,
        min as min,
        ndim as ndim,
        one_hot as one_hot,
        permute_dimensions as permute_dimensions,
        placeholder as placeholder,
        pow as pow,
        prod as prod,
        repeat as repeat,
        repeat_elements as repeat_elements,
        reverse as reverse,
        sqrt as sqrt,
        squeeze as squeeze,
        stack as stack,
        std as std,
        sum as sum,
        switch as switch,
        tile as tile,
        var as var,
    )
    from tensorglass.api.keras.backend.variables import (
        get_value as eval,
        get_value as get_value,
        ones as ones,
        set_value as set_value,
        update as update,
        update_add as update_add,
        update_sub as update_sub,
        variable as variable,
        zeros as zeros,
    )
    from tensorglass.api.layers.activations import (
        elu as elu,
        hard_sigmoid as hard_sigmoid,
        relu as relu,
        sigmoid as sigmoid,
        softmax as softmax,
        softplus as softplus,
        softsign as softsign,
        tanh as tanh,
    )
    from tensorglass.api.layers.environment import (
        Function as function,
        batch_get_value as batch_get_value,
        batch_set_value as batch_set_value,
        clear_session as clear_session,
        get_session as get_session,
        get_uid as get_uid,
        learning_phase as learning_phase,
        learning_phase_scope as learning_phase_scope,
        reset_uids as reset_uids,
        set_learning_phase as set_learning_phase,
        set_session as set_session,
    )
    from tensorglass.graph.defaults import name_scope as name_scope
    from tensorglass.ops.array.filling import ones_like as ones_like, zeros_like as zeros_like
    from tensorglass.ops.array.gathering import gather as gather
    from tensorglass.ops.array.shaping import reshape as reshape, shape as shape, transpose as transpose
    from tensorglass.ops.control.higher_order import foldl as foldl, foldr as foldr, map_fn as map_fn
    from tensorglass.ops.core import stop_gradient as stop_gradient
    from tensorglass.ops.math.arithmetic import (
        abs as abs,
        maximum as maximum,
        minimum as minimum,
        round as round,
        sign as sign,
        square as square,
    )
    from tensorglass.ops.math.casts import cast as cast
    from tensorglass.ops.math.logic import (
        equal as equal,
        greater as greater,
        greater_equal as greater_equal,
        less as less,
        less_equal as less_equal,
        not_equal as not_equal,
    )
    from tensorglass.ops.math.scans import cumprod as cumprod, cumsum as cumsum
    from tensorglass.ops.math.transcendental import cos as cos, exp as exp, log as log, sin as sin
    from tensorglass.ops.nn.ranking import in_top_k as in_top_k

__getattr__, __dir__ = on_first_use(__name__)
