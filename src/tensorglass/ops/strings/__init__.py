"""Ops on strings, which kernels see as arrays of `bytes` objects."""
