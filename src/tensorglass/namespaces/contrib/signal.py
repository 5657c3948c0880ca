"""`tf.contrib.signal`."""

from typing import TYPE_CHECKING

from tensorglass.namespaces.lazy import on_first_use

if TYPE_CHECKING:
    from tensorglass.ops.signal.frames import (
        frame as frame,
        hamming_window as hamming_window,
        hann_window as hann_window,
        overlap_and_add as overlap_and_add,
    )
    from tensorglass.ops.signal.spectra import (
        inverse_stft as inverse_stft,
        inverse_stft_window_fn as inverse_stft_window_fn,
        linear_to_mel_weight_matrix as linear_to_mel_weight_matrix,
        mfccs_from_log_mel_spectrograms as mfccs_from_log_mel_spectrograms,
        stft as stft,
    )

__getattr__, __dir__ = on_first_use(__name__)
