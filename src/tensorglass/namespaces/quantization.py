"""`tf.quantization`."""

from typing import TYPE_CHECKING

from tensorglass.namespaces.lazy import on_first_use

if TYPE_CHECKING:
    from tensorglass.ops.quantized.conversions import dequantize as dequantize, quantize as quantize
    from tensorglass.ops.quantized.fake import (
        fake_quant_with_min_max_args as fake_quant_with_min_max_args,
        fake_quant_with_min_max_args_gradient as fake_quant_with_min_max_args_gradient,
        fake_quant_with_min_max_vars as fake_quant_with_min_max_vars,
        fake_quant_with_min_max_vars_gradient as fake_quant_with_min_max_vars_gradient,
        fake_quant_with_min_max_vars_per_channel as fake_quant_with_min_max_vars_per_channel,
        fake_quant_with_min_max_vars_per_channel_gradient as fake_quant_with_min_max_vars_per_channel_gradient,  # noqa: E501
        quantize_and_dequantize as quantize_and_dequantize,
    )
    from tensorglass.ops.quantized.layers import quantized_concat as quantized_concat

__getattr__, __dir__ = on_first_use(__name__)
