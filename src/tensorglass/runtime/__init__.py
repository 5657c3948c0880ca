"""Session: prune, rewrite, place, partition, schedule, run.

In TensorFlow: core/common_runtime, core/grappler
"""
