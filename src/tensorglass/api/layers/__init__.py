"""Layers, each written once for tf.keras, tf.layers and tf.contrib.layers."""
