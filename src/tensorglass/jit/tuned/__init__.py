"""Hand-tuned kernels for the heavy ops. Each names the op whose reference kernel it replaces."""
