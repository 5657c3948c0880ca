"""For someone who has only a model file: find out what it is, run it, and freeze it."""
