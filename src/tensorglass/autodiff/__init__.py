"""Gradients of graphs and of eager code.

In TensorFlow: python/ops/gradients_util.py, python/eager/backprop.py
"""
