"""Seeing and changing what runs: where, patch, explain, and the command line."""
