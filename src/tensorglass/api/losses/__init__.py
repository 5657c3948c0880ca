"""`tf.losses`: weighted losses, which gather in a collection."""
