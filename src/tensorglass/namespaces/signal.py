"""`tf.signal`."""

from typing import TYPE_CHECKING

from tensorglass.namespaces.lazy import on_first_use

if TYPE_CHECKING:
    from tensorglass.ops.signal.fourier import (
        fft as fft,
        fft2d as fft2d,
        fft3d as fft3d,
        fftshift as fftshift,
        ifft as ifft,
        ifft2d as ifft2d,
        ifft3d as ifft3d,
        ifftshift as ifftshift,
        irfft as irfft,
        irfft2d as irfft2d,
        irfft3d as irfft3d,
        rfft as rfft,
        rfft2d as rfft2d,
        rfft3d as rfft3d,
    )
    from tensorglass.ops.signal.frames import (
        frame as frame,
        hamming_window as hamming_window,
        hann_window as hann_window,
        overlap_and_add as overlap_and_add,
    )
    from tensorglass.ops.signal.spectra import (
        dct as dct,
        idct as idct,
        inverse_stft as inverse_stft,
        inverse_stft_window_fn as inverse_stft_window_fn,
        linear_to_mel_weight_matrix as linear_to_mel_weight_matrix,
        mfccs_from_log_mel_spectrograms as mfccs_from_log_mel_spectrograms,
        stft as stft,
    )

__getattr__, __dir__ = on_first_use(__name__)
