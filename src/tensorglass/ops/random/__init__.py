"""Random numbers, from TensorFlow's streams."""
