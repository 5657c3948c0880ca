"""Checkpoints, records and event files: bytes to arrays and back.

In TensorFlow: core/util, core/lib/io
"""
