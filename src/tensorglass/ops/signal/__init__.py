"""Signal processing: Fourier and cosine transforms, frames, windows and spectrograms."""
