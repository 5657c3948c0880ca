"""The ops that optimizers update variables with. Each formula is one element-wise kernel."""
