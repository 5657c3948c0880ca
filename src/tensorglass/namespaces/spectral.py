"""`tf.spectral`."""

from typing import TYPE_CHECKING

from tensorglass.namespaces.lazy import on_first_use

if TYPE_CHECKING:
    from tensorglass.ops.signal.fourier import (
        fft as fft,
        fft2d as fft2d,
        fft3d as fft3d,
        ifft as ifft,
        ifft2d as ifft2d,
        ifft3d as ifft3d,
        irfft as irfft,
        irfft2d as irfft2d,
        irfft3d as irfft3d,
        rfft as rfft,
        rfft2d as rfft2d,
        rfft3d as rfft3d,
    )
    from tensorglass.ops.signal.spectra import dct as dct, idct as idct

__getattr__, __dir__ = on_first_use(__name__)
