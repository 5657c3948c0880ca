"""Collective operations on MPI."""
