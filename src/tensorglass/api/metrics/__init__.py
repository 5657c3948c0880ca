"""`tf.metrics`: each metric is a value, and an op that adds one more batch to it."""
