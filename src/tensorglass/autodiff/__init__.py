"""Gradients of graphs and of eager code."""
