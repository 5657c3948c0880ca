"""`tf.contrib.slim.nn_ops`."""

from typing import TYPE_CHECKING

from tensorglass.namespaces.lazy import on_first_use

if TYPE_CHECKING:
    from tensorglass.ops.nn.activations import (
        crelu as crelu,
        elu as elu,
        leaky_relu as leaky_relu,
        relu as relu,
        relu6 as relu6,
        selu as selu,
        softplus as softplus,
        softsign as softsign,
    )
    from tensorglass.ops.nn.bias import bias_add as bias_add, xw_plus_b as xw_plus_b
    from tensorglass.ops.nn.dilation import with_space_to_batch as with_space_to_batch
    from tensorglass.ops.nn.dropout import dropout as dropout
    from tensorglass.ops.nn.filtering import (
        atrous_conv2d as atrous_conv2d,
        atrous_conv2d_transpose as atrous_conv2d_transpose,
        conv1d as conv1d,
        conv1d_transpose as conv1d_transpose,
        conv2d as conv2d,
        conv2d_backprop_filter as conv2d_backprop_filter,
        conv2d_backprop_input as conv2d_backprop_input,
        conv2d_transpose as conv2d_transpose,
        conv3d as conv3d_v1,
        conv3d_transpose as conv3d_transpose,
        conv_transpose as conv_transpose,
        convolution as convolution,
    )
    from tensorglass.ops.nn.local_response import lrn as local_response_normalization, lrn as lrn
    from tensorglass.ops.nn.losses import l2_loss as l2_loss
    from tensorglass.ops.nn.morphology import dilation2d as dilation2d_v1, erosion2d as erosion2d
    from tensorglass.ops.nn.pooling import (
        avg_pool as avg_pool,
        avg_pool1d as avg_pool1d,
        avg_pool3d as avg_pool3d,
        avg_pool_v2 as avg_pool_v2,
        max_pool as max_pool,
        max_pool1d as max_pool1d,
        max_pool2d as max_pool2d,
        max_pool3d as max_pool3d,
        max_pool_v2 as max_pool_v2,
        max_pool_with_argmax as max_pool_with_argmax_v1,
        pool as pool,
    )
    from tensorglass.ops.nn.ranking import in_top_k as in_top_k, top_k as top_k
    from tensorglass.ops.nn.softmax import (
        log_softmax as log_softmax,
        softmax as softmax,
        softmax_cross_entropy_with_logits as softmax_cross_entropy_with_logits,
        softmax_cross_entropy_with_logits_v2 as softmax_cross_entropy_with_logits_v2_helper,
        sparse_softmax_cross_entropy_with_logits as sparse_softmax_cross_entropy_with_logits,
    )
    from tensorglass.ops.quantized.layers import (
        quantized_avg_pool as quantized_avg_pool,
        quantized_conv2d as quantized_conv2d,
        quantized_max_pool as quantized_max_pool,
    )

__getattr__, __dir__ = on_first_use(__name__)
