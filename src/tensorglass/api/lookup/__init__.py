"""Lookup tables as Python objects: `tf.lookup` and `tf.contrib.lookup`."""
