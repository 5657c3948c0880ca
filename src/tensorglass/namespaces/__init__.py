"""TensorFlow's public modules, as lists of re-exports."""
