"""`tf.summary`: values for TensorBoard, and the writer of its event files."""
