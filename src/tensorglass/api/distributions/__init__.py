"""`tf.distributions`: batches of probability distributions, to sample from and to evaluate."""
