"""Traces a NumPy kernel into an expression tree.

In TensorFlow: Eigen
"""
