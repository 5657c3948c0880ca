"""What is built from ops: training, layers, input pipelines, model files."""
