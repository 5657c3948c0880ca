"""TensorFlow's public modules, as lists of re-exports.

In TensorFlow: the generated _api/v1
"""
