"""`tf.contrib.slim.array_ops`."""

from typing import TYPE_CHECKING

from tensorglass.namespaces.lazy import on_first_use

if TYPE_CHECKING:
    from tensorglass.ops.array.blocks import (
        batch_to_space as batch_to_space,
        batch_to_space_nd as batch_to_space_nd,
        depth_to_space as depth_to_space,
        required_space_to_batch_paddings as required_space_to_batch_paddings,
        space_to_batch as space_to_batch,
        space_to_batch_nd as space_to_batch_nd,
        space_to_depth as space_to_depth,
    )
    from tensorglass.ops.array.filling import (
        fill as fill,
        meshgrid as meshgrid,
        one_hot as one_hot,
        ones as ones,
        ones_like as ones_like,
        sequence_mask as sequence_mask,
        zeros as zeros,
        zeros_like as zeros_like,
    )
    from tensorglass.ops.array.gathering import (
        batch_gather as batch_gather,
        boolean_mask as boolean_mask,
        gather as gather,
        gather_nd as gather_nd,
    )
    from tensorglass.ops.array.joining import (
        concat as concat,
        parallel_stack as parallel_stack,
        repeat as repeat,
        split as split,
        stack as stack,
        tile as tile,
        unstack as unstack,
    )
    from tensorglass.ops.array.padding import pad as pad
    from tensorglass.ops.array.scattering import (
        scatter_nd as scatter_nd,
        tensor_scatter_add as tensor_scatter_add,
        tensor_scatter_sub as tensor_scatter_sub,
        tensor_scatter_update as tensor_scatter_update,
    )
    from tensorglass.ops.array.searching import (
        searchsorted as searchsorted,
        setdiff1d as setdiff1d,
        unique as unique,
        unique_with_counts as unique_with_counts,
        unravel_index as unravel_index,
        where as where,
        where_v2 as where_v2,
    )
    from tensorglass.ops.array.shaping import (
        bitcast as bitcast,
        broadcast_dynamic_shape as broadcast_dynamic_shape,
        broadcast_static_shape as broadcast_static_shape,
        broadcast_to as broadcast_to,
        expand_dims as expand_dims,
        guarantee_const as guarantee_const,
        invert_permutation as invert_permutation,
        matrix_transpose as matrix_transpose,
        rank as rank,
        reshape as reshape,
        shape as shape,
        shape_n as shape_n,
        size as size,
        squeeze as squeeze,
        transpose as transpose,
    )
    from tensorglass.ops.array.slicing import (
        reverse as reverse,
        reverse as reverse_v2,
        reverse_sequence as reverse_sequence,
        slice as slice,
        strided_slice as strided_slice,
    )
    from tensorglass.ops.checks import check_numerics as check_numerics
    from tensorglass.ops.core import (
        identity as identity,
        identity_n as identity_n,
        placeholder as placeholder,
        placeholder_with_default as placeholder_with_default,
        stop_gradient as stop_gradient,
    )
    from tensorglass.ops.image.crops import (
        extract_image_patches as extract_image_patches,
        extract_patches as extract_image_patches_v2,
        extract_volume_patches as extract_volume_patches,
    )
    from tensorglass.ops.linalg.diagonals import (
        diag as diag,
        diag_part as diag_part,
        matrix_band_part as matrix_band_part,
        matrix_diag as matrix_diag,
        matrix_diag_part as matrix_diag_part,
        matrix_set_diag as matrix_set_diag,
    )
    from tensorglass.ops.quantized.conversions import (
        dequantize as dequantize,
        quantize as quantize,
        quantize_v2 as quantize_v2,
    )
    from tensorglass.ops.quantized.fake import (
        fake_quant_with_min_max_args as fake_quant_with_min_max_args,
        fake_quant_with_min_max_args_gradient as fake_quant_with_min_max_args_gradient,
        fake_quant_with_min_max_vars as fake_quant_with_min_max_vars,
        fake_quant_with_min_max_vars_gradient as fake_quant_with_min_max_vars_gradient,
        fake_quant_with_min_max_vars_per_channel as fake_quant_with_min_max_vars_per_channel,
        fake_quant_with_min_max_vars_per_channel_gradient as fake_quant_with_min_max_vars_per_channel_gradient,
        quantize_and_dequantize as quantize_and_dequantize,
    )
    from tensorglass.ops.quantized.layers import quantized_concat as quantized_concat
    from tensorglass.ops.sparse.construction import (
        sparse_mask as sparse_mask,
        sparse_placeholder as sparse_placeholder,
    )
    from tensorglass.ops.sparse.sets import edit_distance as edit_distance
    from tensorglass.ops.strings.hashing import fingerprint as fingerprint

__getattr__, __dir__ = on_first_use(__name__)
