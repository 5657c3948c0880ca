"""Files from Python, outside any graph: `tf.gfile`, `tf.io.gfile` and `tf.python_io`."""
