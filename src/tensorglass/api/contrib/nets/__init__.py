"""`tf.contrib.slim.nets`: image classifiers, with the variable names of their published checkpoints."""
