"""What is built from ops: training, layers, input pipelines, model files.

In TensorFlow: python/training, python/layers, python/keras, python/data, contrib
"""
