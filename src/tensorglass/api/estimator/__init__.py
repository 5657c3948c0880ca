"""`tf.estimator`: training, evaluation, prediction and export around one model function."""
