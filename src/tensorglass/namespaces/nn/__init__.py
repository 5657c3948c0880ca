"""`tf.nn`."""

from typing import TYPE_CHECKING

from tensorglass.namespaces.lazy import on_first_use

if TYPE_CHECKING:
    from tensorglass.api.rnn.bidirectional import (
        bidirectional_dynamic_rnn as bidirectional_dynamic_rnn,
        static_bidirectional_rnn as static_bidirectional_rnn,
    )
    from tensorglass.api.rnn.loops import (
        dynamic_rnn as dynamic_rnn,
        raw_rnn as raw_rnn,
        static_rnn as static_rnn,
        static_state_saving_rnn as static_state_saving_rnn,
    )
    from tensorglass.namespaces.nn import rnn_cell as rnn_cell
    from tensorglass.ops.array.blocks import (
        depth_to_space as depth_to_space,
        space_to_batch as space_to_batch,
        space_to_depth as space_to_depth,
    )
    from tensorglass.ops.math.transcendental import sigmoid as sigmoid, tanh as tanh
    from tensorglass.ops.nn.activations import (
        crelu as crelu,
        elu as elu,
        leaky_relu as leaky_relu,
        relu as relu,
        relu6 as relu6,
        selu as selu,
        softplus as softplus,
        softsign as softsign,
        swish as swish,
    )
    from tensorglass.ops.nn.batch_norm import fused_batch_norm as fused_batch_norm
    from tensorglass.ops.nn.bias import bias_add as bias_add, relu_layer as relu_layer, xw_plus_b as xw_plus_b
    from tensorglass.ops.nn.convolution import (
        conv3d_backprop_filter as conv3d_backprop_filter,
        conv3d_backprop_filter as conv3d_backprop_filter_v2,
    )
    from tensorglass.ops.nn.ctc_decoding import (
        ctc_beam_search_decoder as ctc_beam_search_decoder,
        ctc_beam_search_decoder_v2 as ctc_beam_search_decoder_v2,
        ctc_greedy_decoder as ctc_greedy_decoder,
    )
    from tensorglass.ops.nn.ctc_loss import (
        collapse_repeated as collapse_repeated,
        ctc_loss as ctc_loss,
        ctc_loss_v2 as ctc_loss_v2,
        ctc_unique_labels as ctc_unique_labels,
    )
    from tensorglass.ops.nn.depthwise import (
        depthwise_conv2d_backprop_filter as depthwise_conv2d_backprop_filter,
        depthwise_conv2d_backprop_filter as depthwise_conv2d_native_backprop_filter,
        depthwise_conv2d_backprop_input as depthwise_conv2d_backprop_input,
        depthwise_conv2d_backprop_input as depthwise_conv2d_native_backprop_input,
        depthwise_conv2d_native as depthwise_conv2d_native,
    )
    from tensorglass.ops.nn.dilation import with_space_to_batch as with_space_to_batch
    from tensorglass.ops.nn.dropout import dropout as dropout
    from tensorglass.ops.nn.embeddings import (
        embedding_lookup as embedding_lookup,
        embedding_lookup_sparse as embedding_lookup_sparse,
        safe_embedding_lookup_sparse as safe_embedding_lookup_sparse,
    )
    from tensorglass.ops.nn.filtering import (
        atrous_conv2d as atrous_conv2d,
        atrous_conv2d_transpose as atrous_conv2d_transpose,
        conv1d as conv1d,
        conv1d_transpose as conv1d_transpose,
        conv2d as conv2d,
        conv2d_backprop_filter as conv2d_backprop_filter,
        conv2d_backprop_input as conv2d_backprop_input,
        conv2d_transpose as conv2d_transpose,
        conv3d as conv3d,
        conv3d_transpose as conv3d_transpose,
        conv_transpose as conv_transpose,
        convolution as convolution,
        depthwise_conv2d as depthwise_conv2d,
        separable_conv2d as separable_conv2d,
    )
    from tensorglass.ops.nn.fractional import (
        fractional_avg_pool as fractional_avg_pool,
        fractional_max_pool as fractional_max_pool,
    )
    from tensorglass.ops.nn.local_response import lrn as local_response_normalization, lrn as lrn
    from tensorglass.ops.nn.losses import (
        compute_average_loss as compute_average_loss,
        l2_loss as l2_loss,
        log_poisson_loss as log_poisson_loss,
        scale_regularization_loss as scale_regularization_loss,
        sigmoid_cross_entropy_with_logits as sigmoid_cross_entropy_with_logits,
        weighted_cross_entropy_with_logits as weighted_cross_entropy_with_logits,
    )
    from tensorglass.ops.nn.morphology import dilation2d as dilation2d, erosion2d as erosion2d
    from tensorglass.ops.nn.normalization import (
        batch_norm_with_global_normalization as batch_norm_with_global_normalization,
        batch_normalization as batch_normalization,
        l2_normalize as l2_normalize,
        moments as moments,
        normalize_moments as normalize_moments,
        sufficient_statistics as sufficient_statistics,
        weighted_moments as weighted_moments,
        zero_fraction as zero_fraction,
    )
    from tensorglass.ops.nn.pooling import (
        avg_pool as avg_pool,
        avg_pool as avg_pool2d,
        avg_pool1d as avg_pool1d,
        avg_pool3d as avg_pool3d,
        avg_pool_v2 as avg_pool_v2,
        max_pool as max_pool,
        max_pool1d as max_pool1d,
        max_pool2d as max_pool2d,
        max_pool3d as max_pool3d,
        max_pool_v2 as max_pool_v2,
        max_pool_with_argmax as max_pool_with_argmax,
        pool as pool,
    )
    from tensorglass.ops.nn.ranking import in_top_k as in_top_k, top_k as top_k
    from tensorglass.ops.nn.sampled_losses import (
        nce_loss as nce_loss,
        sampled_softmax_loss as sampled_softmax_loss,
    )
    from tensorglass.ops.nn.samplers import (
        all_candidate_sampler as all_candidate_sampler,
        compute_accidental_hits as compute_accidental_hits,
        fixed_unigram_candidate_sampler as fixed_unigram_candidate_sampler,
        learned_unigram_candidate_sampler as learned_unigram_candidate_sampler,
        log_uniform_candidate_sampler as log_uniform_candidate_sampler,
        uniform_candidate_sampler as uniform_candidate_sampler,
    )
    from tensorglass.ops.nn.softmax import (
        log_softmax as log_softmax,
        softmax as softmax,
        softmax_cross_entropy_with_logits as softmax_cross_entropy_with_logits,
        softmax_cross_entropy_with_logits_v2 as softmax_cross_entropy_with_logits_v2,
        sparse_softmax_cross_entropy_with_logits as sparse_softmax_cross_entropy_with_logits,
    )
    from tensorglass.ops.quantized.layers import (
        quantized_avg_pool as quantized_avg_pool,
        quantized_conv2d as quantized_conv2d,
        quantized_max_pool as quantized_max_pool,
        quantized_relu_x as quantized_relu_x,
    )

__getattr__, __dir__ = on_first_use(__name__)
