"""The layers that only Keras has. Those that it shares with tf.layers are in `api/layers`."""
