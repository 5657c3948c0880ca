"""`tf.contrib.layers`."""

from typing import TYPE_CHECKING

from tensorglass.namespaces.lazy import on_first_use

if TYPE_CHECKING:
    from tensorglass.api.contrib.helpers import (
        dense_to_sparse as dense_to_sparse,
        embedding_lookup_unique as embedding_lookup_unique,
        safe_embedding_lookup_sparse as safe_embedding_lookup_sparse,
    )
    from tensorglass.api.contrib.layers import (
        avg_pool2d as avg_pool2d,
        avg_pool3d as avg_pool3d,
        bias_add as bias_add,
        convolution as convolution,
        convolution1d as conv1d,
        convolution1d as convolution1d,
        convolution2d as conv2d,
        convolution2d as convolution2d,
        convolution2d_in_plane as conv2d_in_plane,
        convolution2d_in_plane as convolution2d_in_plane,
        convolution2d_transpose as conv2d_transpose,
        convolution2d_transpose as convolution2d_transpose,
        convolution3d as conv3d,
        convolution3d as convolution3d,
        convolution3d_transpose as conv3d_transpose,
        convolution3d_transpose as convolution3d_transpose,
        dropout as dropout,
        embed_sequence as embed_sequence,
        flatten as flatten,
        fully_connected as fully_connected,
        linear as linear,
        max_pool2d as max_pool2d,
        max_pool3d as max_pool3d,
        maxout as maxout,
        one_hot_encoding as one_hot_encoding,
        relu as relu,
        relu6 as relu6,
        repeat as repeat,
        separable_convolution2d as separable_conv2d,
        separable_convolution2d as separable_convolution2d,
        softmax as softmax,
        stack as stack,
        unit_norm as unit_norm,
    )
    from tensorglass.api.contrib.normalizers import (
        batch_norm as batch_norm,
        group_norm as group_norm,
        instance_norm as instance_norm,
        layer_norm as layer_norm,
    )
    from tensorglass.api.contrib.summaries import (
        summarize_activation as summarize_activation,
        summarize_activations as summarize_activations,
        summarize_collection as summarize_collection,
        summarize_tensor as summarize_tensor,
        summarize_tensors as summarize_tensors,
    )
    from tensorglass.api.contrib.train_ops import (
        OPTIMIZER_CLS_NAMES as OPTIMIZER_CLS_NAMES,
        OPTIMIZER_SUMMARIES as OPTIMIZER_SUMMARIES,
        optimize_loss as optimize_loss,
    )
    from tensorglass.api.contrib.weights import (
        apply_regularization as apply_regularization,
        l1_l2_regularizer as l1_l2_regularizer,
        l1_regularizer as l1_regularizer,
        l2_regularizer as l2_regularizer,
        sum_regularizer as sum_regularizer,
        variance_scaling_initializer as variance_scaling_initializer,
        xavier_initializer as xavier_initializer,
        xavier_initializer as xavier_initializer_conv2d,
    )

__getattr__, __dir__ = on_first_use(__name__)
