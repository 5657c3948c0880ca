"""Eight-bit ops, fake quantization, and the audio front end of keyword spotters."""

import numpy as np

from oracle.observe import ramp, values_only


def _levels(tf, tensors):
    """Quantized outputs as plain integers."""
    plain = {
        "quint8": tf.uint8,
        "qint8": tf.int8,
        "quint16": tf.uint16,
        "qint16": tf.int16,
        "qint32": tf.int32,
    }
    return [tf.bitcast(t, plain[t.dtype.name]) if t.dtype.is_quantized else t for t in tensors]


def _eight_bit(tf, *shape, low=-1.5, high=1.7):
    return tf.quantization.quantize(ramp(*shape), low, high, tf.quint8, "MIN_FIRST")


@values_only
def quantize_and_back(tf):
    results = []
    for mode in "MIN_COMBINED", "MIN_FIRST", "SCALED":
        for dtype, low, high in (
            (tf.quint8, -1.0, 1.3),
            (tf.qint8, -1.2, 0.7),
            (tf.quint16, 0.2, 1.0),
            (tf.quint8, 0, 0),
        ):
            quantized = tf.quantization.quantize(ramp(7), low, high, dtype, mode)
            results += [_levels(tf, quantized), tf.quantization.dequantize(*quantized, mode=mode)]
    return results, tf.quantize_v2([1.0], 1.0, 0.0, tf.quint8).output_min


@values_only
def layers(tf):
    ops = tf.raw_ops
    image, filters, bias = (
        _eight_bit(tf, 1, 3, 3, 2),
        _eight_bit(tf, 2, 2, 2, 2, high=2),
        _eight_bit(tf, 2, low=-3),
    )
    ranged = {"input": image[0], "min_input": image[1], "max_input": image[2]}
    pair = {
        "x": image[0],
        "min_x": image[1],
        "max_x": image[2],
        "y": bias[0],
        "min_y": bias[1],
        "max_y": bias[2],
    }
    features = {"features": image[0], "min_features": -3.0, "max_features": 9.0}
    wide = tf.nn.quantized_conv2d(image[0], filters[0], *image[1:], *filters[1:], [1, 2, 2, 1], "SAME")
    source = {"input": wide[0], "input_min": wide[1], "input_max": wide[2]}
    low, high = ops.RequantizationRange(**source)
    rows = ops.QuantizedReshape(tensor=image[0], shape=[3, 6], input_min=image[1], input_max=image[2])
    square = {"a": rows[0], "min_a": rows[1], "max_a": rows[2], "b": rows[0], "min_b": 0.0, "max_b": 1.0}
    exact = [
        wide,
        ops.Requantize(requested_output_min=low, requested_output_max=high, out_type=tf.quint8, **source),
        ops.QuantizeDownAndShrinkRange(out_type=tf.quint8, **source),
        ops.QuantizedMatMul(transpose_b=True, **square),
        ops.QuantizedMul(**pair),
        ops.QuantizedRelu(**features),
        ops.QuantizedRelu6(**features),
        tf.nn.quantized_max_pool(*image, [1, 2, 2, 1], [1, 2, 2, 1], "SAME"),
        tf.nn.quantized_avg_pool(*image, [1, 2, 2, 1], [1, 2, 2, 1], "SAME"),
        tf.quantized_concat(0, *map(list, zip(bias, _eight_bit(tf, 3, high=4)))),
    ]
    biased = ops.QuantizedBiasAdd(
        bias=bias[0], min_bias=bias[1], max_bias=bias[2], out_type=tf.qint32, **ranged
    )
    sums = [
        (tf.cast(_levels(tf, s)[0], tf.float32) / 2**24, *s[1:]) for s in (biased, ops.QuantizedAdd(**pair))
    ]
    return [_levels(tf, outputs) for outputs in exact], sums


def fake_quantization(tf):
    x, ranges = tf.constant(ramp(3, 2)), [tf.constant([-1.0, 0.1]), tf.constant([0.7, 1.0])]
    low, high, zero = tf.constant(-0.9), tf.constant(1.0), tf.constant(0.0)
    fakes = [
        (tf.fake_quant_with_min_max_args(x, -1, 0.8, 3), [x]),
        (tf.fake_quant_with_min_max_vars(x, low, high, 4, narrow_range=True), [x, low, high]),
        (tf.fake_quant_with_min_max_vars(x, zero, zero), [x, zero]),
        (tf.fake_quant_with_min_max_vars_per_channel(x, *ranges, num_bits=2), [x, *ranges]),
        (tf.quantization.quantize_and_dequantize(x, 0, 0, num_bits=3), [x]),
        (
            tf.quantization.quantize_and_dequantize(x, -1, 0.5, True, 4, True, "HALF_UP", narrow_range=True),
            [x],
        ),
        (tf.quantization.quantize_and_dequantize(x, 0, 1, False, 2, True), [x]),
    ]
    return [(fake, tf.gradients(fake, wrt, x)) for fake, wrt in fakes]


def audio(tf):
    wav = tf.audio.encode_wav(ramp(40, 2), 8000)
    sound, rate = tf.audio.decode_wav(wav)
    power = tf.raw_ops.AudioSpectrogram(input=sound[:, :1], window_size=24, stride=10, magnitude_squared=True)
    return [
        wav,
        tf.audio.decode_wav(tf.audio.encode_wav(ramp(2, 1) / 2, 100), 2, 3),
        tf.raw_ops.AudioSpectrogram(input=ramp(7, 1) + 1, window_size=4, stride=2),
        tf.raw_ops.AudioSpectrogram(input=ramp(3, 1), window_size=4, stride=2),
        tf.raw_ops.Mfcc(
            spectrogram=power, sample_rate=rate, filterbank_channel_count=5, dct_coefficient_count=3
        ),
        tf.audio.decode_wav(np.array(b"RIFF", object)).audio,
    ]
