"""Dtypes, shapes, graphs, the op registry and eager dispatch.

In TensorFlow: core/framework, python/framework
"""
