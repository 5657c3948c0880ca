"""Dtypes, shapes, graphs, the op registry and eager dispatch."""
