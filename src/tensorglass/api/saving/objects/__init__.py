"""`tf.train.Checkpoint`: values keyed by the way from a root object to each variable, not by its name."""
