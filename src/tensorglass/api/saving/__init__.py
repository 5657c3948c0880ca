"""Saving and loading models: checkpoints, meta graphs, SavedModels and frozen graphs."""
