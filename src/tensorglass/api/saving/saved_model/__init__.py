"""`tf.saved_model`: a folder with a graph, its variables, its assets and the signatures to call it by."""
