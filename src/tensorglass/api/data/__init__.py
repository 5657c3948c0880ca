"""`tf.data`: input pipelines, built from the ops in `ops/data`."""
