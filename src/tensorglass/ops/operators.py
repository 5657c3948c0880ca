"""Python's operators on tensors and variables."""
