"""Collective operations on MPI.

In TensorFlow: core/distributed_runtime, and Horovod
"""
