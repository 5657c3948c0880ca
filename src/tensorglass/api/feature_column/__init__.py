"""`tf.feature_column`: descriptions of how raw features become a model's input."""
