"""Checkpoints, records and event files: bytes to arrays and back."""
