"""Ops that read and write files, print, and make summaries for TensorBoard."""
