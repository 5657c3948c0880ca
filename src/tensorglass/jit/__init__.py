"""Expression trees and tuned kernels, turned into machine code.

In TensorFlow: nvcc, XLA, core/lib/core/threadpool.cc
"""
