"""Branches, loops, calls, and the containers that loops use."""
