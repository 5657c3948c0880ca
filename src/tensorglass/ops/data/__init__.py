"""The ops behind `tf.data`. A dataset is a recipe for a Python iterator, passed along in a `variant`."""
