"""Ops on variables."""
