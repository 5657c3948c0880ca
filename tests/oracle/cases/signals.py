"""tf.signal."""

from oracle.observe import ramp, values_only


def _with_gradient(tf, y, x):
    weights = tf.cast(ramp(*y.shape.as_list()), y.dtype)
    return [y, tf.gradients(y, x, weights)[0] + tf.zeros_like(x)]


@values_only
def fourier_transforms(tf):
    signal, x = tf.signal, tf.constant(ramp(2, 1, 4))
    z = tf.complex(x, x[::-1])
    return [
        [
            _with_gradient(tf, f(z), z)
            for f in (signal.fft, signal.fft2d, signal.fft3d, signal.ifft, signal.ifft2d, signal.ifft3d)
        ],
        [signal.rfft(x), signal.rfft(x, [5]), signal.rfft2d(x, [2, 3]), signal.rfft3d(x)],
        [signal.irfft(z), signal.irfft(z, [9]), signal.irfft2d(z), signal.irfft3d(z, [2, 1, 3])],
        [signal.fftshift(ramp(2, 3)), signal.ifftshift(ramp(2, 3), 1)],
    ]


@values_only
def frames_and_windows(tf):
    signal, x = tf.signal, tf.constant(ramp(2, 5))
    return [
        [
            signal.frame(x, 3, 2),
            signal.frame(x, 3, 2, True, 9.0),
            signal.frame(x, 2, 1, axis=0),
            signal.frame(x, 6, 1),
        ],
        [signal.overlap_and_add(x, 2), signal.overlap_and_add(ramp(2, 2, 2), 3)],
        [
            f(length, periodic)
            for f in (signal.hann_window, signal.hamming_window)
            for length, periodic in [(1, True), (4, True), (4, False), (5, True)]
        ],
    ]


@values_only
def spectra(tf):
    signal, x = tf.signal, tf.constant(ramp(9))
    spectrum = signal.stft(x, 6, 3)
    return [
        [spectrum, signal.stft(x, 4, 4, 4, None, True), tf.gradients(tf.abs(spectrum), x)[0] + x],
        signal.inverse_stft(spectrum, 6, 3, window_fn=signal.inverse_stft_window_fn(3)),
        [signal.linear_to_mel_weight_matrix(2, 9), signal.mfccs_from_log_mel_spectrograms(ramp(2, 3))],
        [
            signal.dct(x[:4], kind, norm=norm)
            for kind, norm in [(1, None), (2, None), (3, None), (2, "ortho"), (3, "ortho")]
        ],
        [signal.dct(x, n=3), signal.idct(x[:4], norm="ortho"), lambda: signal.dct(x, 4)],
    ]
