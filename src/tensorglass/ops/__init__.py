"""The ops, by family: function, signature, shape rule, kernel and gradient side by side.

In TensorFlow: python/ops, core/ops, core/kernels
"""
