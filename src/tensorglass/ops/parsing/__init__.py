"""From bytes to tensors: Examples, CSV, raw numbers and serialized tensors."""
