"""Arithmetic, comparisons, reductions and matrix products."""
