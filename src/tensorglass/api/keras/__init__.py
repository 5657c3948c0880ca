"""tf.keras: models, their training loop and their files. The layers themselves are in `api/layers`."""
