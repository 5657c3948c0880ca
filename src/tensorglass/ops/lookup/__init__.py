"""Lookup tables, and the ops that fill and read them."""
