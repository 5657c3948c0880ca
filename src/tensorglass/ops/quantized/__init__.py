"""Integers that stand for real numbers: the ops of eight-bit graphs, and those that train for them."""
