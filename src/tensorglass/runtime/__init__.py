"""Session: prune, rewrite, place, partition, schedule, run."""
